"""The batches that tune an encoder: terms with a synonym each, and look-alikes of other concepts."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from clinorm_trainer.corpus.terms import Term, by_concept

_ANCHORS = 32  # in a batch; each brings a rival, and each of the two a synonym
_EPOCHS = 2
_HISTORY_SHARE = 1 / 3  # the least of the anchors, so that a large thesaurus does not drown the history
_MOST_REPEATS = 6  # of one history wording to reach that share


class TermBatch(NamedTuple):
    wordings: list[str]
    concepts: list[int]


def make_batches(terms: Sequence[Term], most_steps: int, seed: int) -> list[TermBatch]:
    """`terms` are sorted by concept. Without synonyms there is nothing to learn, and no batch."""
    random = Random(seed)
    synonyms = {group[0].concept: group for group in by_concept(terms)}
    holders: dict[str, list[Term]] = defaultdict(list)
    for term in terms:
        for word in dict.fromkeys(term.wording.split()):
            holders[word].append(term)
    shared = {word: held for word, held in holders.items() if held[0].concept != held[-1].concept}

    def rival(anchor: Term) -> Term:
        """A term of another concept, with one of the anchor's rarer words if there is any."""
        pools = [shared[word] for word in anchor.wording.split() if word in shared]
        for pool in random.choices(pools, [1 / len(pool) for pool in pools], k=5) if pools else ():
            if (term := random.choice(pool)).concept != anchor.concept:
                return term
        return random.choice(terms)

    def synonym(term: Term) -> Term:
        group = synonyms[term.concept]
        return next((other for other in random.sample(group, min(len(group), 2)) if other != term), term)

    anchors = _anchors([term for term in terms if len(synonyms[term.concept]) > 1], most_steps, random)
    batches = []
    for start in range(0, len(anchors), _ANCHORS):
        chosen = anchors[start : start + _ANCHORS]
        chosen += map(rival, list(chosen))
        batch = dict.fromkeys([*chosen, *map(synonym, chosen)])
        batches.append(TermBatch([term.wording for term in batch], [term.concept for term in batch]))
    return batches


def _anchors(terms: list[Term], most_steps: int, random: Random) -> list[Term]:
    room, used = most_steps * _ANCHORS, [term for term in terms if term.uses]
    if len(terms) * _EPOCHS <= room:
        return random.sample(terms * _EPOCHS, len(terms) * _EPOCHS)
    repeated = used * _MOST_REPEATS
    anchors = random.sample(repeated, min(len(repeated), int(room * _HISTORY_SHARE)))
    anchors += random.sample(terms * _EPOCHS, room - len(anchors))
    return random.sample(anchors, room)
