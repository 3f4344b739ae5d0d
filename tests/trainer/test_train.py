import subprocess
import sys

import numpy as np
import orjson
import pytest
import xgboost

from clinorm.errors import ClinormError
from clinorm.match.features.columns import FEATURES
from clinorm.match.matcher import Matcher
from clinorm.normalizer import Normalizer
from clinorm.readers import read_history, read_thesaurus
from clinorm.readers.options import DEFAULTS
from clinorm.thesaurus import Concept
from clinorm_trainer.corpus.folds import Kind, make_folds
from clinorm_trainer.corpus.history import count_history
from clinorm_trainer.corpus.terms import Corpus
from clinorm_trainer.evaluate.quality import Outcomes, measure
from clinorm_trainer.learn.boosting import convert
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.train import train
from tests import sample


def clinorm(*arguments):
    command = [sys.executable, "-m", "clinorm", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_another_process_trains_the_same_model_and_reports_its_quality(tmp_path, normalizer):
    inputs = ["--thesaurus", sample.THESAURUS, "--history", sample.HISTORY, "--language", "es"]
    done = clinorm("train", *inputs, "--out", tmp_path / "model")
    assert "held-out history rows" in done.stdout, done.stderr
    ours, theirs = Matcher.load(tmp_path / "model").model, normalizer.matcher.model
    assert np.array_equal(ours.answers, theirs.answers)


def test_evaluate_counts_a_row_without_a_concept_against_precision_only(tmp_path, model_path):
    (tmp_path / "test.csv").write_text("text,code\nhta,I10\nasma,J44.9|J45.909\nepoc,\nobesidad,I10\n")
    figures = orjson.loads(clinorm("evaluate", "--model", model_path, "--json", tmp_path / "test.csv").stdout)
    assert (figures["accuracy"], figures["precision"]) == (pytest.approx(2 / 3, abs=1e-3), 0.5)


def test_a_language_name_is_refused_since_it_would_miss_negations(tmp_path):
    done = clinorm(
        "train", "--thesaurus", sample.THESAURUS, "--language", "spanish", "--out", tmp_path / "model"
    )
    assert done.returncode == 1
    assert "--language takes a code" in done.stderr


@pytest.mark.parametrize("size", [1, 3, None])
def test_one_term_a_concept_and_no_history_gives_a_cautious_usable_model(size):
    concepts = list(read_thesaurus([sample.THESAURUS], "es").values())[:size]
    thesaurus = {concept.code: Concept(concept.code, concept.terms[:1]) for concept in concepts}
    matcher = Normalizer(Matcher(train(thesaurus, [], TrainingOptions("es")))).matcher
    matches = matcher.match([concept.terms[0] for concept in concepts])
    assert [(match.candidates[0]["code"], match.reason) for match in matches] == [
        (code, None) for code in thesaurus
    ]
    first = concepts[0].terms[0]
    assert all(
        match.reason for match in matcher.match(["turno para el martes", f"{first} maligna del hurón"])
    )


def test_a_thesaurus_without_words_is_refused():
    with pytest.raises(ClinormError, match="no term"):
        train({"A": Concept("A", ["???"])}, [], TrainingOptions("es"))


def test_a_fold_holds_none_of_its_held_out_rows():
    thesaurus = read_thesaurus([sample.THESAURUS], "es")
    corpus = Corpus.of(thesaurus, count_history(read_history([sample.HISTORY], DEFAULTS, thesaurus), (), 0))
    held_out = 0
    for fold in make_folds(corpus, 0):
        rows = sum(query.rows for query in fold.queries if query.kind == Kind.HISTORY)
        assert rows + sum(term.uses for term in fold.terms) == corpus.history_rows
        terms = {query.wording for query in fold.queries if query.kind == Kind.THESAURUS}
        assert terms.isdisjoint(term.wording for term in fold.terms)
        held_out += rows
    assert held_out == corpus.history_rows


def test_served_trees_score_as_xgboost_does():
    random = np.random.default_rng(0)
    table = random.standard_normal((700, len(FEATURES))).round(1).astype(np.float32)
    data = xgboost.DMatrix(table, table[:, 0] * table[:, 1] + (table[:, 2] > 0))
    booster = xgboost.train({"max_depth": 7, "base_score": 0, "gamma": 2}, data, 30)
    assert np.allclose(convert(booster).score(table), booster.predict(data), atol=1e-5)


def test_quality_figures_follow_their_definitions():
    right, has_concept = np.array([1, 1, 0, 1, 0], bool), np.array([1, 1, 1, 1, 0], bool)
    confidence = np.array([0.99, 0.95, 0.6, 0.6, 0.1])
    figures = measure(Outcomes(right, has_concept, confidence, confidence >= 0.9, np.zeros(5, bool)))
    # The tied rows can only be coded together: 3 right of 4 coded, and of 4 with a concept.
    assert (figures["accuracy"], figures["f1"], figures["coverage"], figures["precision"]) == (
        0.75,
        0.75,
        0.4,
        1,
    )
    assert figures["calibration_error"] == pytest.approx((0.06 + 0.2 + 0.1) / 5)
