"""The feature kernels against their plain definitions."""

from random import Random

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from clinorm.errors import ClinormError
from clinorm.kernels.compile import inner_kernel
from clinorm.kernels.rows import SYMBOLS, symbol_rows
from clinorm.languages.lexicon import Lexicon
from clinorm.match.features.columns import COMPARED, FEATURES, as_matrix
from clinorm.match.features.describe import add_leads
from clinorm.match.features.guards import look_alike
from clinorm.match.features.letters import abbreviates, note_positions, string_metrics
from clinorm.match.features.words import spelling_similarity
from tests.clinorm.kernels import definitions
from tests.clinorm.kernels.world import LEXICON, World, shapes_and_poles

quick = settings(derandomize=True, deadline=None, max_examples=200)
TEXT = st.text("abc 1ñ", min_size=1, max_size=64)
POSITIONS = np.empty(SYMBOLS, np.uint64)
WORD = st.text("abc", min_size=1, max_size=10)


@inner_kernel
def compare(shapes):
    return spelling_similarity(shapes[0], shapes[1]), look_alike(shapes[0], shapes[1])


@inner_kernel
def spells(shapes, letters, positions, words):
    note_positions(letters, positions)
    return abbreviates(shapes[0], positions, words)


def s1(ours, theirs):
    return string_metrics(symbol_rows([ours]), symbol_rows([theirs]), np.array([0.25]))[0]


@settings(quick, max_examples=60)
@given(st.integers())
def test_every_candidate_has_the_features_that_their_definitions_give(seed):
    world = World(Random(seed))
    for entry, rows, matched in zip(world.entries, *world.described(), strict=True):
        comparison = definitions.Comparison(world, entry)
        for row, number in zip(rows, matched, strict=True):
            expected = comparison.features(world.terms[number])
            assert comparison.aligned(world.terms[number])[2] == pytest.approx(row["alignment"], abs=1e-4)
            assert {name: row[name] for name in expected} == pytest.approx(
                {name: float(value) for name, value in expected.items()}, abs=1e-4
            )
        for uses, share in (("bag_uses", "bag_share"), ("wording_uses", "wording_share")):
            assert rows[share] * rows[uses].sum() == pytest.approx(rows[uses], abs=1e-4)
        assert rows["bag_rivals"] == pytest.approx(rows["bag_uses"].sum() - rows["bag_uses"], abs=1e-4)


@quick
@given(TEXT, TEXT)
def test_string_metrics_are_the_papers(ours, theirs):
    assert s1(ours, theirs) == pytest.approx(definitions.string_metrics(ours, theirs, 0.25), abs=1e-6)


@quick
@given(TEXT, TEXT)
def test_long_texts_never_seem_more_alike_than_they_are(ours, theirs):
    assert (
        s1(ours * 3, theirs * 3) <= np.add(definitions.string_metrics(ours * 3, theirs * 3, 0.25), 1e-6)
    ).all()
    assert s1(ours * 3, ours * 3) == pytest.approx(definitions.string_metrics(ours * 3, ours * 3, 0.25))


@quick
@given(WORD, st.integers(0, 9), st.integers(0, 2), st.text("abc", max_size=3))
def test_words_a_few_letters_apart_are_compared_as_defined(ours, place, removed, added):
    theirs = ours[:place] + added + ours[place + removed :]
    assume(theirs != ours and 0 < len(theirs) <= 10)
    similarity, alike = compare(shapes_and_poles([ours, theirs])[0])
    assert similarity == pytest.approx(definitions.spelling_similarity(ours, theirs))
    assert alike == definitions.look_alike(ours, theirs)


@quick
@given(st.lists(WORD, min_size=2, max_size=6))
def test_a_texts_initials_abbreviate_it_and_other_letters_do_not(words):
    letters = symbol_rows([" ".join(words)]).values
    shapes = shapes_and_poles(["".join(word[0] for word in words), "xyz"])[0]
    assert spells(shapes[:1], letters, POSITIONS, len(words)) == 1
    assert spells(shapes[1:], letters, POSITIONS, len(words)) == 0


def test_an_abbreviations_inner_letters_count_for_less():
    shapes, letters = shapes_and_poles(["hta"])[0], symbol_rows(["hipertension arterial"]).values
    assert spells(shapes, letters, POSITIONS, 2) == pytest.approx((2 + 0.7) / 3)


@settings(quick, max_examples=20)
@given(st.lists(st.integers(2, 8), min_size=1, max_size=4))
def test_a_lead_is_the_distance_to_the_best_rival(sizes):
    starts = np.cumsum([0, *sizes])
    features = np.zeros(starts[-1], FEATURES)
    as_matrix(features)[:] = np.random.default_rng(sizes).integers(-3, 4, as_matrix(features).shape)
    add_leads(features, starts)
    for rivals in np.split(features, starts[1:-1]):
        for name in COMPARED:
            leads = [value - np.delete(rivals[name], row).max() for row, value in enumerate(rivals[name])]
            assert rivals[f"{name}_lead"].tolist() == leads


def test_hundreds_of_sets_of_opposites_stay_apart_and_a_word_may_be_in_several():
    words = [f"{pole}{number}" for number in range(0, 300, 4) for pole in ("up", "down")]
    words += ["nephritis", "od", "left", "acute", "chronic", "subacute"]
    opposed = {(a, b) for place, a in enumerate(words) for b in words[place:] if LEXICON.opposed(a, b)}
    listed = {(f"up{number}", f"down{number}") for number in range(0, 300, 4)}
    assert opposed == listed | {("od", "left"), ("acute", "chronic"), ("acute", "subacute")}


def test_opposites_need_no_prefix_and_too_many_qualifiers_are_refused():
    assert Lexicon(opposites=[["up", "down"]]).opposed("up", "down")
    with pytest.raises(ClinormError, match="40 sets"):
        Lexicon(qualifiers=["a"] * 41)
