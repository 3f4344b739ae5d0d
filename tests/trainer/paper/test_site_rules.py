"""From a site's files to a model's answers and to `clinorm synonyms`."""

from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest

from clinorm import Normalizer
from clinorm_trainer.inputs import TrainingInputs
from clinorm_trainer.paper.class_graph import class_graph
from clinorm_trainer.train import train
from tests import sample

PAIRS, REVIEWED = (Path(__file__).with_name(name) for name in ("word-pairs.csv", "always-review.csv"))


@pytest.fixture(scope="module")
def ruled_path(cached_model):
    inputs = TrainingInputs(
        "es", [sample.THESAURUS], [sample.HISTORY], always_review=[REVIEWED], word_pairs=[PAIRS]
    )
    return cached_model("ruled", lambda: train(*inputs.read()), PAIRS, REVIEWED)


@pytest.fixture(scope="module")
def ruled(ruled_path):
    return Normalizer.load(ruled_path)


def code(normalizer, text):
    about = normalizer.normalize([text])[0]["findings"][0]["about"]
    return about and about["code"]


@pytest.mark.parametrize(("text", "right"), [("soponcio", "R55"), ("HTAL", "I10")])
def test_a_forced_pair_codes_what_went_to_review(normalizer, ruled, text, right):
    assert (code(normalizer, text), code(ruled, text)) == (None, right)


def test_two_known_words_that_are_forced_explain_each_other(normalizer, ruled):
    before, after = (model.matcher.match(["crisis cardíaca"])[0] for model in (normalizer, ruled))
    assert after.candidates[0]["code"] == "I21.9"
    assert after.confidence > max(before.confidence, 0.5)


@pytest.mark.parametrize(("text", "before"), [("fallo mitral", "I34.0"), ("gastitis", "K29.70")])
def test_a_vetoed_pair_never_codes_an_entry(normalizer, ruled, text, before):
    assert (code(normalizer, text), code(ruled, text)) == (before, None)


def test_a_veto_leaves_the_terms_that_hold_its_words(ruled):
    assert code(ruled, "fallo cardíaco") == code(ruled, "insuficiencia cardíaca") == "I50.9"


def test_a_listed_code_goes_to_review_in_any_context(ruled):
    for result in ruled.normalize(["dm2", "diabetes mellitus tipo 2", "sospecha de dm2", "dm2 y asma"]):
        assert (result["status"], result["findings"][0]["reason"]) == ("review", "always_review")


def test_synonyms_lists_classes_with_evidence_and_short_forms(clinorm, ruled_path):
    lines = [" ".join(line.split()) for line in clinorm("synonyms", "--model", ruled_path).splitlines()]
    assert any("ataque = crisis: forced" in line for line in lines)
    assert any(" = " in line and ", changed 0" in line for line in lines)
    assert "soponcio sincope your files" in lines
    assert "hta hipertension arterial the language" in lines


def test_synonyms_finds_a_word_in_any_form_and_draws_its_class(clinorm, ruled_path, tmp_path):
    printed = clinorm("synonyms", "--model", ruled_path, "Ataques", "--graph", tmp_path / "class.svg")
    assert "ataque = crisis" in printed
    assert "hta" not in printed
    picture = ElementTree.parse(tmp_path / "class.svg")
    assert {"ataque", "crisis"} <= {text.text for text in picture.iterfind("*[@class='name']")}
    assert len(picture.findall("*[@class='forced']")) == 1


def test_synonyms_says_why_it_cannot_draw(clinorm, ruled_path, tmp_path):
    start = "synonyms", "--model", ruled_path
    assert "'zzz' is in no class" in clinorm(*start, "zzz", "--graph", tmp_path / "class.svg")
    assert "ends in .svg" in clinorm(*start, "ataque", "--graph", tmp_path / "class.png")
    assert not list(tmp_path.iterdir())


def test_a_large_class_is_drawn_with_no_word_over_another_and_words_stay_text():
    words = ["<script>", *(f"hipertransaminasemia{number}" for number in range(24))]
    edges = [(0, place, 3, 1) for place in range(1, 25)]
    picture = ElementTree.fromstring(class_graph({"words": words, "edges": edges, "forced": []}))
    assert [text.text for text in picture.iterfind("*[@class='name']")] == words
    boxes = [
        [float(box.get(k)) for k in ("x", "y", "width", "height")]
        for box in picture.iterfind("*[@class='word']")
    ]
    for (x, y, width, height), (u, v, other_width, _) in combinations(boxes, 2):
        assert x + width <= u or u + other_width <= x or abs(y - v) >= height
