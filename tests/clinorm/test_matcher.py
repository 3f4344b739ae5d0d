import subprocess
import sys
from random import Random

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm.match.matcher import Matcher
from clinorm.readers import read_history, read_thesaurus
from clinorm.readers.options import DEFAULTS
from clinorm.thesaurus import Concept, HistoryRow
from clinorm_trainer.corpus.noise import garbled, mistyped
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.train import train
from tests import sample

EXTRA = [
    Concept("X01", ["mielitis granulosa"]),
    Concept("X02", ["quiste de ovario derecho"]),
    Concept("X03", ["macroglosia congénita"]),
    Concept("X04", ["dolor de ojo derecho"]),
    Concept("X05", ["TOC"]),
    Concept("X06", ["toc"]),
    Concept("X07", ["sarcoidosis"], selectable=False),
    Concept("X08", ["brucelosis"]),
    Concept("X09", ["amiloidosis"]),
    Concept("X10", ["edema"]),
]
PAST = [
    *[HistoryRow("bulto raro", code) for code in ("X01", "X03")] * 5,
    *[HistoryRow("amiloidosis de Zoraida 48213377", "X09")] * 4,  # typed again at each visit
]


def train_with_extras():
    thesaurus = read_thesaurus([sample.THESAURUS], "es")
    history = read_history([sample.HISTORY], DEFAULTS, thesaurus)
    thesaurus |= {concept.code: concept for concept in EXTRA}
    return train(thesaurus, history + PAST, TrainingOptions("es", threshold=0.8, always_review=["X08"]))


@pytest.fixture(scope="module")
def matcher(cached_model):
    return Matcher.load(cached_model("extras", train_with_extras, __file__))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("pielitis granulosa", "similar_word"),
        ("hipoparatiroidismo", "similar_word"),
        ("enema", "similar_word"),
        ("quiste de ovario izquierdo", "different_side"),
        ("microglosia congénita", "opposite_meaning"),
        ("diabetes mellitus tipo 7", "different_number"),
        ("dolor od", "ambiguous_short_form"),
        ("bulto raro", "ambiguous_wording"),
        ("sarcoidosis", "not_a_valid_code"),
        ("brucelosis", "always_review"),
        ("turno para el martes", "no_match"),
        ("???", "no_match"),
    ],
)
def test_what_must_not_be_coded_gets_its_reason(matcher, text, reason):
    assert matcher.match([text])[0].reason == reason


def test_capitals_tell_a_short_form_from_a_word_where_the_thesaurus_does(matcher):
    assert [match.candidates[0]["code"] for match in matcher.match(["TOC", "toc", "Toc"])] == [
        "X05",
        "X06",
        "X06",
    ]


def test_another_patients_rare_words_are_not_shown(matcher):
    [other, same] = matcher.match(["amiloidosis de zoraida", PAST[-1].text])
    assert "48213377" not in other.candidates[0]["matched"]
    assert same.candidates[0]["matched"] == PAST[-1].text
    assert matcher.model.private.hide(PAST[-1].text, "amiloidosis") == "amiloidosis de … …"


def test_most_known_wordings_keep_their_code_through_a_typo(matcher):
    random = Random(1)
    texts = [text for text, _, _ in matcher.history() if len(text) >= 8]
    pairs = zip(matcher.match(texts), matcher.match([mistyped(text, random) for text in texts]), strict=True)
    kept = [clean.candidates[0]["code"] == noisy.candidates[0]["code"] for clean, noisy in pairs]
    assert sum(kept) >= 0.95 * len(kept)


def test_a_match_does_not_depend_on_its_batch(matcher):
    random = Random(2)
    texts = [garbled(wording, random) for wording in random.choices(matcher.model.wordings, k=700)]
    together = matcher.match(texts)
    assert together == matcher.match(texts[::-1])[::-1]
    assert together[::7] == [matcher.match([text])[0] for text in texts[::7]]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.text(max_size=12) | st.sampled_from(["de", "a", "2", "dolor", "od", "+", "x" * 90]), max_size=70
    )
)
def test_any_text_gets_falling_scores_and_is_coded_only_from_the_threshold(matcher, parts):
    [match] = matcher.match([" ".join(parts)])
    scores = [candidate["score"] for candidate in match.candidates]
    assert scores == sorted(scores, reverse=True)
    assert 0 <= match.confidence <= sum(scores) <= 1.0001
    assert match.reason or match.confidence >= 0.7999


def test_history_is_read_from_the_model(matcher):
    assert matcher.times_seen("Bulto RARO", "X01") == 5
    assert matcher.times_seen("bulto raro", "X02") == 0


def explain(model_path, *arguments):
    command = [sys.executable, "-m", "clinorm", "explain", "--model", model_path, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_explain_names_the_cue_the_repair_and_why_there_is_no_code(model_path):
    shown = explain(model_path, "niega hipertencion arterial")
    assert "'niega' is read as: negated" in shown
    assert "(1 repaired)" in shown
    assert "About I10" in shown


def test_explain_as_json_gives_each_candidates_features(model_path):
    found = orjson.loads(explain(model_path, "--json", "hipertensión arterial"))
    assert found["matches"][0]["features"]["I10"]["alignment"] == pytest.approx(1)
