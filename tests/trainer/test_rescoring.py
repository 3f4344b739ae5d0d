"""Models with an encoder. A stand-in that knows a few lay words takes the transformer's place."""

import sys
from zlib import crc32

import numpy as np
import pytest
from typer.testing import CliRunner

from benchmarks.cluster import wait_for
from clinorm import Normalizer
from clinorm.cli.models import app
from clinorm.encoder.pretrained import EncoderUnavailable, StoredNetwork
from clinorm.match.matcher import Matcher
from clinorm.match.rescorer import FAST_PATH_WEIGHTS, Blend
from clinorm.readers import read_history, read_thesaurus
from clinorm.readers.options import DEFAULTS
from clinorm.stream.registry import Follower, Registry
from clinorm_trainer.corpus.enrich import enriched
from clinorm_trainer.corpus.folds import make_folds
from clinorm_trainer.corpus.history import count_history
from clinorm_trainer.corpus.terms import Corpus
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.train import train
from clinorm_trainer.upgrade.rebuild import rebuilt
from tests import sample

MEANS = {"pitidos en el pecho": "asma"}


def encode(texts):
    """Counts of hashed trigrams."""
    vectors = np.zeros((len(texts), 256), np.float32)
    for row, text in enumerate(texts):
        padded = f" {MEANS.get(text, text)} "
        for start in range(len(padded) - 2):
            vectors[row, crc32(padded[start : start + 3].encode()) % 256] += 1
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class StandIn:
    encode = staticmethod(encode)

    def tune(self, batches, done):
        self.batches = batches

    def stored(self):
        return StoredNetwork({}, "", False, {}, np.zeros(1, np.float16))


@pytest.fixture(scope="module")
def trained():
    thesaurus, tuner = read_thesaurus([sample.THESAURUS], "es"), StandIn()
    history = read_history([sample.HISTORY], DEFAULTS, thesaurus)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("clinorm_trainer.train.open_tuner", lambda name: tuner)
        patch.setattr("clinorm.match.rescorer.open_network", lambda stored: encode)
        file = train(thesaurus, history, TrainingOptions("es", encoder="stand-in"))
    return file, tuner, Corpus.of(enriched(thesaurus, TrainingOptions("es")), count_history(history, (), 0))


@pytest.fixture
def encoded():
    return []


@pytest.fixture
def matcher(trained, encoded, monkeypatch):
    monkeypatch.setattr(
        "clinorm.match.rescorer.open_network", lambda _: lambda ts: encoded.extend(ts) or encode(ts)
    )
    return Matcher.load(trained[0].to_bytes())


def trust_blindly(matcher):
    """The fast path is always unsure, and the encoder's nearest concept wins with a confidence near 1."""
    matcher.model.ranker.confidence = lambda ranking, _: np.full(len(ranking.entries), 0.5)
    weights = dict.fromkeys(FAST_PATH_WEIGHTS, 0) | {"one": 20, "term_cosine": 30, "best_cosine": -30}
    matcher.model.rescorer.blend = Blend(np.array([*weights.values()], float), np.array([1.0, 10.0]))


def test_tuning_never_sees_the_entries_that_it_is_judged_on(trained):
    file, tuner, corpus = trained
    fold = next(make_folds(corpus, 0))
    new = {query.wording for query in fold.queries} - {term.wording for term in fold.terms}
    assert new & {term.wording for term in corpus.terms}
    assert new.isdisjoint(wording for term_batch in tuner.batches for wording in term_batch.wordings)
    assert file.manifest["encoder"]["steps"] == len(tuner.batches) > 0
    assert file.manifest["encoder"]["unsure_entries"] > 0


def test_only_unsure_new_wordings_are_encoded_or_changed(matcher, encoded, normalizer):
    texts = ["hta", "ira", "hipertension arterail", "diabetes melitus tipo 2", "dolor raro", *MEANS]
    fast, ours = normalizer.matcher.match(texts), matcher.match(texts)
    unsure = [
        text for text, match in zip(texts, fast, strict=True) if not match.known and match.confidence < 0.9
    ]
    assert encoded == unsure and 0 < len(unsure) < 4
    assert [text for text, a, b in zip(texts, fast, ours, strict=True) if a != b] == unsure


def test_an_entry_gets_the_same_findings_in_any_batch(matcher):
    texts = [f"{line} raro" for line in sample.ENTRIES.read_text("utf-8").splitlines()[:40]] + ["¿?", "qwxz"]
    normalize = Normalizer(matcher).normalize
    alone = [normalize([text])[0]["findings"] for text in texts]
    assert [result["findings"] for result in normalize(texts)] == alone
    assert [result["findings"] for result in normalize(texts[::-1])] == alone[::-1]


def test_a_concept_that_only_the_encoder_finds_is_proposed_but_never_coded(matcher, normalizer):
    trust_blindly(matcher)
    [fast], [ours] = normalizer.matcher.match(list(MEANS)), matcher.match(list(MEANS))
    assert "J45.909" not in [candidate["code"] for candidate in fast.candidates]
    assert (ours.candidates[0]["code"], ours.candidates[0]["matched"].lower()) == ("J45.909", "asma")
    assert ours.reason and ours.confidence < 0.9


def test_the_encoder_can_settle_an_unsure_entry(matcher, encoded):
    trust_blindly(matcher)
    [ours] = matcher.match(["bronquial asma"])
    assert encoded == ["bronquial asma"]
    assert (ours.candidates[0]["code"], ours.reason) == ("J45.909", None)


def test_the_encoder_cannot_settle_an_entry_with_an_unread_word(matcher):
    trust_blindly(matcher)
    assert matcher.match(["asma rarisima"])[0].reason == "unread_words"


@pytest.mark.parametrize(
    ("text", "means", "reason"),
    [
        ("diabetes mellitus tipo 7", "diabetes mellitus tipo 1", "different_number"),
        ("hiperacusia", "hipoacusia", "opposite_meaning"),
    ],
)
def test_guards_overrule_a_sure_encoder(matcher, encoded, monkeypatch, text, means, reason):
    trust_blindly(matcher)
    monkeypatch.setitem(MEANS, text, means)
    [match] = matcher.match([text])
    assert encoded == [text] and match.confidence > 0.9
    assert match.reason == reason


@pytest.mark.parametrize("text", ["hipoacusia 7", "no hipoacusia"])
def test_the_encoder_cannot_code_away_a_number_or_a_negation(matcher, monkeypatch, text):
    trust_blindly(matcher)
    monkeypatch.setitem(MEANS, text, "hipoacusia")
    [match] = matcher.match([text])
    assert match.candidates[0]["code"] == "H91.90"
    assert match.reason is not None


def test_a_thesaurus_of_one_term_can_have_an_encoder(tmp_path, monkeypatch):
    monkeypatch.setattr("clinorm_trainer.train.open_tuner", lambda name: StandIn())
    monkeypatch.setattr("clinorm.match.rescorer.open_network", lambda stored: encode)
    (tmp_path / "one.tsv").write_text("code\tterm\nJ45\tasma\n")
    file = train(
        read_thesaurus([tmp_path / "one.tsv"], "es"), [], TrainingOptions("es", encoder=str(tmp_path))
    )
    assert (file.manifest["encoder"]["name"], file.manifest["encoder"]["steps"]) == (tmp_path.name, 0)
    known, other = Matcher(file).match(["asma", "plasma bajo"])
    assert known.candidates[0]["code"] == "J45" and other.reason is not None


def test_without_the_extra_a_worker_keeps_its_model_and_says_why(trained, model_path, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "clinorm.encoder.network", None)
    with pytest.raises(EncoderUnavailable, match=r"has an encoder.*pip install '\.\[encoder\]'"):
        Normalizer.load(trained[0].to_bytes())
    registry = Registry(tmp_path, None)
    old = registry.deploy(model_path.read_bytes())
    follower = Follower(registry, role="worker").start()
    try:
        assert follower.wait(120)
        registry.deploy(trained[0].to_bytes())
        wait_for(lambda: follower.error)
        assert "`encoder` extra" in follower.error
        assert follower.normalizer.id == old.model
    finally:
        follower.stop()


def test_without_the_extra_deploy_leaves_the_active_model(trained, model_path, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "clinorm.encoder.network", None)
    registry = Registry(tmp_path / "models", None)
    old = registry.deploy(model_path.read_bytes())
    trained[0].save(tmp_path / "new.clinorm")
    arguments = ["deploy", str(tmp_path / "new.clinorm"), "--models", str(tmp_path / "models")]
    assert isinstance(CliRunner().invoke(app, arguments).exception, EncoderUnavailable)
    assert registry.active() == old


def test_an_upgrade_keeps_the_tuned_network_and_opens_no_other(trained, matcher, monkeypatch):
    monkeypatch.setattr("clinorm_trainer.encoder.rescoring.open_network", lambda stored: encode)
    old, new = trained[0], rebuilt(trained[0])
    assert new.manifest["encoder"] == old.manifest["encoder"]
    assert [name for name, array in old.arrays.items() if array.tobytes() != new.arrays[name].tobytes()] == []
