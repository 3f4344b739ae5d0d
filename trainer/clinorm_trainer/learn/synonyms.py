"""Synonym, abbreviation and typo classes, after section 3.5 of Castaño et al. 2016."""

from collections.abc import Callable, Collection, Mapping
from math import sqrt
from random import Random
from threading import Lock

import igraph

from clinorm_trainer.learn.differences import Differences, Pair

# The paper kept edges seen 20 times among 5,956,368 pairs of terms. Chance agreements grow about as the
# square root of the pairs. Our counts are of concepts, each of which repeats an edge some four times.
_PAPER_THRESHOLD = 20 / 4
_PAPER_PAIRS = 5_956_368
_LARGE_CLASS = 3
_SEEDING = Lock()  # igraph has one generator of random numbers for all threads


def edge_threshold(pairs: int) -> int:
    return max(2, round(_PAPER_THRESHOLD * sqrt(pairs / _PAPER_PAIRS)))


def learned_edges(differences: Differences) -> dict[Pair, int]:
    """Swaps that were seen often enough, and that kept the concept more often than they changed it."""
    threshold = edge_threshold(differences.pairs)
    return {
        pair: count
        for pair, count in sorted(differences.swapped.items())
        if count >= threshold and count > differences.swap_changed[pair]
    }


def find_classes(
    edges: Mapping[Pair, int], forced: Collection[Pair], apart: Callable[[int, int], bool], seed: int
) -> list[list[int]]:
    """Groups words by their edges. No class holds two words that must stay `apart`, even through a third."""
    allowed = {pair: weight for pair, weight in edges.items() if not apart(*pair)}
    inside = sorted(_within_communities(allowed, seed), key=lambda pair: -allowed[pair])
    class_of: dict[int, list[int]] = {}
    for first, second in [*forced, *inside]:
        ours, theirs = class_of.setdefault(first, [first]), class_of.setdefault(second, [second])
        if ours is not theirs and not any(apart(word, other) for word in ours for other in theirs):
            ours += theirs
            class_of |= dict.fromkeys(theirs, ours)
    return [
        sorted(words) for word, words in sorted(class_of.items()) if word == min(words) and len(words) > 1
    ]


def _within_communities(edges: Mapping[Pair, int], seed: int) -> list[Pair]:
    graph = igraph.Graph.TupleList(((*pair, weight) for pair, weight in edges.items()), weights=True)
    kept: list[Pair] = []
    for component in graph.connected_components().subgraphs():
        _cut_lone_links(component)
        with _SEEDING:
            igraph.set_random_number_generator(Random(seed))
            communities = component.community_label_propagation(weights="weight")
        for community in communities.subgraphs():
            _cut_lone_links(community)  # a link's detours may have run through other communities
            words = community.vs["name"]
            kept += [(min(words[a], words[b]), max(words[a], words[b])) for a, b in community.get_edgelist()]
    return sorted(kept)


def _cut_lone_links(graph: igraph.Graph) -> None:
    graph.delete_edges([edge for edge in graph.bridges() if _joins_large_parts(graph, edge)])


def _joins_large_parts(component: igraph.Graph, bridge: int) -> bool:
    """One link, however often it was seen, is too little to merge two classes."""
    if min(component.degree(component.es[bridge].tuple)) == 1:
        return False
    parted = component.copy()
    parted.delete_edges([bridge])
    return all(len(parted.subcomponent(end)) >= _LARGE_CLASS for end in component.es[bridge].tuple)
