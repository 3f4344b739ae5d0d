"""The real transformer: tuned, stored in a model file and run from it."""

import os
import subprocess
import sys

import numpy as np
import orjson
import pytest

from clinorm import Normalizer
from clinorm.encoder.pretrained import Encoder, EncoderUnavailable, open_network
from clinorm.model.parts import from_arrays, to_arrays
from clinorm_trainer.encoder.batches import TermBatch
from clinorm_trainer.encoder.rescoring import open_tuner
from tests import sample

pytestmark = pytest.mark.extras
SMALL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEXTS = ["dolor de cabeza", "cefalea", "x", "uña encarnada del primer dedo del pie", "头痛"]


def reopened(tuner):
    stored = tuner.stored()
    return open_network(from_arrays(type(stored), "network", to_arrays(stored, "network")))


def run(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment)


def test_the_stored_network_gives_the_vectors_of_the_original():
    assert reopened(open_tuner(MULTILINGUAL))(TEXTS) == pytest.approx(
        Encoder(MULTILINGUAL).encode(TEXTS), abs=2e-3
    )


def test_a_folder_that_pools_the_first_token_keeps_that_pooling(tmp_path):
    from sentence_transformers import SentenceTransformer, models

    SentenceTransformer(modules=[models.Transformer(SMALL), models.Pooling(384, "cls")]).save(str(tmp_path))
    expected = Encoder(str(tmp_path)).encode(TEXTS)
    assert reopened(open_tuner(str(tmp_path)))(TEXTS) == pytest.approx(expected, abs=2e-3)


def test_an_encoder_without_a_transformer_is_refused(tmp_path):
    from sentence_transformers import SentenceTransformer, models

    SentenceTransformer(modules=[models.BoW(["dolor", "tos"])]).save(str(tmp_path))
    with pytest.raises(EncoderUnavailable, match="BERT-like"):
        open_tuner(str(tmp_path))


def test_tuning_brings_synonyms_together_and_repeats_exactly():
    term_batch = TermBatch(["dolor de cabeza", "cefalea", "dolor de cadera", "coxalgia"], [0, 0, 1, 1])
    tuners = open_tuner(SMALL), open_tuner(SMALL)
    head, headache, hip, _ = tuners[0].encode(term_batch.wordings)
    assert head @ headache < head @ hip
    for tuner in tuners:
        tuner.tune([term_batch] * 10, lambda: None)
    head, headache, hip, _ = reopened(tuners[0])(term_batch.wordings)
    assert head @ headache > head @ hip
    assert np.array_equal(tuners[0].stored().weights, tuners[1].stored().weights)


def test_a_vector_does_not_depend_on_its_batch():
    encode, texts = reopened(open_tuner(SMALL)), [*TEXTS, "muy largo " * 500]
    assert np.array_equal(encode(texts), np.concatenate([encode([text]) for text in texts]))


def test_a_trained_model_runs_in_another_process_with_nothing_downloaded(tmp_path):
    model, entries = tmp_path / "model.clinorm", tmp_path / "entries.txt"
    inputs = ["--thesaurus", sample.THESAURUS, "--history", sample.HISTORY, "--language", "es"]
    run("-m", "clinorm", "train", *inputs, "--encoder", MULTILINGUAL, "--encoder-steps", 2, "--out", model)
    texts = ["hta", "me duele mucho la cabeza", "no puede dormir", "piedras en el riñón"]
    entries.write_text("\n".join(texts), "utf-8")
    empty = {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "2"}
    lines = run("-m", "clinorm", "normalize", "--model", model, entries, **empty).stdout.splitlines()
    normalizer = Normalizer.load(model)
    assert normalizer.manifest["encoder"]["steps"] == 2
    expected = [normalizer.normalize([text])[0]["findings"] for text in texts]
    assert [orjson.loads(line)["findings"] for line in lines] == expected


def test_a_model_without_an_encoder_imports_no_torch(model_path):
    program = (
        "import sys, clinorm, trainer.train; clinorm.Normalizer.load(sys.argv[1]).warm();"
        "print(sorted({'torch', 'transformers'} & set(sys.modules)))"
    )
    assert run("-c", program, model_path).stdout.strip() == "[]"
