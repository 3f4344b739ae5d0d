from itertools import combinations
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm.languages.lexicon import Lexicon
from clinorm.text.vocabulary import Vocabulary
from clinorm_trainer.learn.differences import Differences
from clinorm_trainer.learn.synonyms import edge_threshold, find_classes, learned_edges
from clinorm_trainer.learn.words import Links
from clinorm_trainer.options import TrainingOptions

FRAMES = ["fractura", "quiste", "absceso", "herida"]


def never(*_):
    return False


def classes_of(*swaps, **rules):
    """The classes learned from four concepts for each swap, whose two terms differ by just that."""
    concepts = [
        [f"{frame} {'zk' * (number + 2)} {word}" for word in swap.split()]
        for number, swap in enumerate(swaps)
        for frame in FRAMES
    ]
    vocabulary = Vocabulary.of([term for terms in concepts for term in terms], Lexicon.of("es"))
    bags = [
        [frozenset(vocabulary.numbers[word] for word in reading.words) for reading in vocabulary.read(terms)]
        for terms in concepts
    ]
    links = Links(vocabulary, Differences.of(bags, Random(0)), TrainingOptions("es", **rules))
    typed = {vocabulary.forms[word]: word for swap in swaps for word in swap.split()}
    return [{typed[vocabulary.words[word]] for word in members} for members in links.classes]


def test_words_that_never_meet_share_a_class_through_a_third():
    assert classes_of("fallecimiento muerte", "deceso muerte") == [{"fallecimiento", "muerte", "deceso"}]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("hipertiroidea", "hipotiroidea"),
        ("izquierda", "derecha"),
        ("izq", "dcha"),
        ("derecha", "bilateral"),
        ("od", "oi"),
        ("1", "2"),
        ("ii", "iii"),
        ("primero", "2"),
        ("aguda", "cronica"),
    ],
)
def test_opposites_sides_and_numbers_never_share_a_class(first, second):
    if first != "od":  # an ambiguous short form brings its side as a second word, so it makes no swap
        assert len(classes_of(f"{first} comodin", f"{second} comodin")) == 1
    for swaps in ([f"{first} {second}"], [f"{first} comodin", f"{second} comodin"]):
        assert not any({first, second} <= found for found in classes_of(*swaps))


def test_a_veto_holds_through_a_third_word_and_a_forced_pair_needs_no_evidence():
    swaps = "tumor masa", "masa bulto", "cara rostro"
    assert {"tumor", "masa", "bulto"} in classes_of(*swaps)
    assert not any({"tumor", "bulto"} <= found for found in classes_of(*swaps, vetoed=[("Bultos", "tumor")]))
    assert len(classes_of(*swaps, forced=[("rostro", "masa")])) == 1


def clique(words):
    return dict.fromkeys(combinations(words, 2), 5)


def star(words):
    return {(words[0], word): 5 for word in words[1:]}


@pytest.mark.parametrize("shape", [clique, star])
@pytest.mark.parametrize("weight", [2, 1000])
def test_one_bad_link_does_not_merge_two_large_classes(shape, weight):
    edges = shape([0, 1, 2, 3]) | shape([4, 5, 6]) | {(0, 4): weight}
    for seed in range(5):
        assert find_classes(edges, [], never, seed) == [[0, 1, 2, 3], [4, 5, 6]]


def test_a_link_is_no_stronger_for_a_detour_through_another_class():
    edges = star([0, 1, 2, 3]) | star([4, 5, 6]) | {(0, 4): 1000}
    edges |= dict.fromkeys(combinations([7, 8, 9], 2), 50) | {(1, 7): 2, (5, 8): 2}
    for seed in range(5):
        assert find_classes(edges, [], never, seed) == [[0, 1, 2, 3], [4, 5, 6], [7, 8, 9]]


def test_an_ambiguous_word_does_not_merge_the_classes_of_its_meanings():
    edges = clique([0, 1, 2, 3]) | clique([4, 5, 6, 7]) | dict.fromkeys([(0, 8), (1, 8), (4, 8), (5, 8)], 2)
    for seed in range(5):
        assert [found[:4] for found in find_classes(edges, [], never, seed)] == [[0, 1, 2, 3], [4, 5, 6, 7]]


def test_an_edge_needs_two_concepts_and_more_kept_than_changed():
    differences = Differences()
    differences.swapped.update({(0, 1): 1, (2, 3): 2, (4, 5): 3})
    differences.swap_changed.update({(2, 3): 1, (4, 5): 3})
    assert learned_edges(differences) == {(2, 3): 2}
    assert [edge_threshold(pairs) for pairs in (0, 5_956_368)] == [2, 5]


PAIRS = st.tuples(st.integers(0, 11), st.integers(0, 11)).filter(lambda pair: pair[0] < pair[1])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.dictionaries(PAIRS, st.integers(2, 9), max_size=25),
    st.lists(PAIRS, max_size=3),
    st.sets(PAIRS, max_size=8),
)
def test_classes_are_disjoint_seeded_and_hold_no_words_that_must_stay_apart(edges, forced, barred):
    def apart(*pair):
        return tuple(sorted(pair)) in barred

    classes = find_classes(edges, forced, apart, 7)
    words = [word for found in classes for word in found]
    assert len(words) == len(set(words))
    assert not any(apart(*pair) for found in classes for pair in combinations(found, 2))
    assert classes == find_classes(edges, forced, apart, 7)
