from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm_trainer.align.aligner import Aligner
from clinorm_trainer.align.candidates import CANDIDATES
from clinorm_trainer.align.rivals import confidences
from clinorm_trainer.align.vectors import Matrix, agreement, products
from tests.trainer.align.support import dictionary, invented

BONES = "loss of bone density that leads to fractures"
LENS = "clouding of the lens of the eye that dims vision"
HAIR = "loss of hair from the scalp"
KIDNEY = "hard stones that form in the kidney"


def linked(specialised, general, **known):
    return {pair for pair, _ in Aligner(specialised, general, "en").align(**known).links(0.3)}


def test_large_dictionaries_align_through_a_few_candidates():
    specialised, general, links = invented(400, 60)
    alignment = Aligner(specialised, general, "en", kept=links[:20]).align(links[:20])
    assert alignment.table.shape == (60, CANDIDATES)
    assert {pair for pair, _ in alignment.links(0.3)} == set(links)


def test_a_definition_gets_no_link_or_several():
    specialised = dictionary(BONES, LENS, HAIR, LENS, KIDNEY)
    general = dictionary(
        "a van that carries patients", "the lens of the eye clouds and vision dims", KIDNEY, KIDNEY
    )
    assert linked(specialised, general) == {(1, 1), (3, 1), (4, 2), (4, 3)}


def test_a_known_difference_is_never_proposed():
    both = dictionary(BONES, LENS, HAIR)
    assert linked(both, both, different=[(1, 1)]) == {(0, 0), (2, 2)}


def test_equal_labels_link_in_any_order_or_number_and_across_unlike_definitions():
    specialised = dictionary(("Kidney Stones", BONES), ("diabetes type II", LENS), ("gout", HAIR))
    general = dictionary(("type 2 diabetes", "too much sugar"), ("stone, renal", "painful grit"))
    assert linked(specialised, general) == {(1, 0), (0, 1)}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("hyperthyroidism", "hypothyroidism"),
        ("diabetes type 1", "diabetes type 2"),
        ("hepatitis A", "hepatitis B"),
        ("left heart failure", "right heart failure"),
    ],
)
def test_opposite_labels_never_link_however_alike_the_definitions(ours, theirs):
    specialised = dictionary((ours, KIDNEY), ("alopecia", HAIR))
    assert linked(specialised, dictionary((theirs, KIDNEY), ("baldness", HAIR))) == {(1, 1)}


def test_seeds_leave_out_homonyms():
    specialised = dictionary(("cold", BONES), ("gout", LENS))
    general = dictionary(("cold", HAIR), ("cold", KIDNEY), ("Gout", LENS))
    assert Aligner(specialised, general, "en").labels.seeds() == [(1, 2)]


def test_seeds_teach_what_links_would():
    specialised, general, links = invented(200, 80, shared=2)

    def confidence(specialised, general):
        found = dict(Aligner(specialised, general, "en").align().links(0))
        return np.mean([found.get(pair, 0) for pair in links[60:]])

    def labelled(side):
        return replace(side, terms=[[text.split()[0]] for text in general.definitions[:60]] + side.terms[60:])

    assert confidence(labelled(specialised), labelled(general)) > confidence(specialised, general) + 0.05


def test_an_encoder_finds_definitions_that_share_no_word():
    specialised, general, links = invented(300, 20, shared=0)
    points = np.random.default_rng(0).normal(size=(300, 64)).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    alignment = Aligner(specialised, general, "en", lambda texts: np.vstack([points, points[:20]])).align()
    assert [(alignment.best(place), place) for place in range(20)] == links


@settings(max_examples=25, deadline=None, derandomize=True)
@given(*[st.lists(st.tuples(st.text(max_size=6), st.text(max_size=20)), min_size=1, max_size=3)] * 2)
def test_any_texts_give_probabilities(ours, theirs):
    found = Aligner(dictionary(*ours), dictionary(*theirs), "de").align().confidences
    assert ((found == -1) | ((found >= 0) & (found <= 1))).all()


def test_a_general_concept_that_shares_nothing_with_a_large_dictionary_has_no_candidate():
    alignment = Aligner(invented(150, 1)[0], dictionary("???"), "en").align()
    assert list(alignment.links(0)) == []
    assert alignment.best(0) is None


def test_a_stronger_claim_on_a_candidate_moves_the_weaker_to_its_second_choice():
    found = confidences(np.array([[0, 1], [0, 1]]), np.array([[8.0, -5.0], [2.5, 2.0]]))
    assert found.argmax(1).tolist() == [0, 1]


def test_the_kernels_equal_plain_matrix_products():
    chance = np.random.default_rng(0)
    ours, theirs = (chance.random((rows, 9)) * (chance.random((rows, 9)) < 0.4) for rows in (6, 3))
    table, weights = np.array([[0, 5, 2], [1, 2, 3], [4, 0, 1]], np.int32), chance.random((3, 3))
    expected = np.take_along_axis(theirs @ ours.T, table, 1)
    assert products(Matrix(theirs), Matrix(ours), table) == pytest.approx(expected, abs=1e-5)
    among = np.einsum("rad,rbd->rab", ours[table], ours[table]) * (1 - np.eye(3))
    expected = np.einsum("rab,rb->ra", among, weights)
    assert agreement(Matrix(ours), table, weights) == pytest.approx(expected, abs=1e-5)
