import sys

import numpy as np
import pytest

from clinorm.encoder.pretrained import Encoder, EncoderUnavailable


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(EncoderUnavailable, match=r"pip install '\.\[encoder\]'"):
        Encoder("any")


@pytest.mark.extras
@pytest.mark.parametrize("reduced_precision", [False, True])
def test_texts_become_unit_vectors_that_follow_meaning(reduced_precision):
    encoder = Encoder("sentence-transformers/all-MiniLM-L6-v2", reduced_precision)
    vectors = encoder.encode(["heart attack", "myocardial infarction", "sprained ankle"])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    assert encoder.encode([]).shape == (0, vectors.shape[1])


@pytest.mark.extras
def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(EncoderUnavailable, match=tmp_path.name):
        Encoder(str(tmp_path))
