"""Measures the paper's three models and our aligner on links that none of them has seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clinorm.intervals import wilson
from clinorm_trainer.align.aligner import Aligner
from clinorm_trainer.align.blocks import Block, Measure, best_threshold, block_f, blocks_of, flat
from clinorm_trainer.align.corpus import Encode
from clinorm_trainer.align.dictionary import Dictionary
from clinorm_trainer.align.known import Pair
from clinorm_trainer.align.paper import MEASURES, Svm, pair_features
from clinorm_trainer.align.tagger import Level, Tag, Tagged, bag


class Split(NamedTuple):
    specialised: Dictionary
    general: Dictionary
    train: list[Pair]
    test: list[Pair]

    def without_terms(self) -> "Split":
        return self._replace(
            specialised=self.specialised.without_terms(), general=self.general.without_terms()
        )


class PaperResult(NamedTuple):
    level: Level
    model: str
    measure: str  # chosen on the training links
    block_f: Measure


class WholeResult(NamedTuple):
    top_1: Measure
    precision: float
    recall: float
    proposed: int


def paper_results(split: Split, tag: Tag) -> list[PaperResult]:
    """uS1, sS1 and sS5 at each level."""
    train, test = blocks_of(split.train), blocks_of(split.test)

    def tagged(dictionary: Dictionary, side: int) -> dict[int, Tagged]:
        places = sorted({link[side] for link in split.train + split.test})
        return dict(zip(places, tag([dictionary.definitions[place] for place in places]), strict=True))

    specialised, general = tagged(split.specialised, 0), tagged(split.general, 1)
    results = []
    for level in Level:
        ours, theirs = (
            {p: bag(words, level) for p, words in side.items()} for side in (specialised, general)
        )
        seen, unseen = (
            [pair_features([(ours[s], theirs[g]) for g in b.general for s in b.specialised]) for b in blocks]
            for blocks in (train, test)
        )
        results += [PaperResult(level, *model) for model in _three_models(train, seen, test, unseen)]
    return results


def _three_models(
    train: Sequence[Block], seen: Sequence[np.ndarray], test: Sequence[Block], unseen: Sequence[np.ndarray]
) -> list[tuple[str, str, Measure]]:
    def nearest(blocks: Sequence[Block], features: Sequence[np.ndarray], measure: int) -> Measure:
        rows = [own[:, measure].reshape(b.right.shape) for b, own in zip(blocks, features, strict=True)]
        return block_f(blocks, [np.eye(len(own.T), dtype=bool)[own.argmax(1)] for own in rows])

    def tested(svm: Svm, columns: slice) -> Measure:
        chosen = [svm.decisions(own[:, columns]) >= svm.threshold for own in unseen]
        return block_f(test, [own.reshape(b.right.shape) for b, own in zip(test, chosen, strict=True)])

    points, right, measures = np.vstack(seen), flat([block.right for block in train]), range(len(MEASURES))
    unsupervised = max(measures, key=lambda measure: nearest(train, seen, measure).value)
    singles = [Svm.fit(points[:, [measure]], right) for measure in measures]
    single = max(measures, key=lambda measure: singles[measure].validated_f)
    return [
        ("uS1", MEASURES[unsupervised], nearest(test, unseen, unsupervised)),
        ("sS1", MEASURES[single], tested(singles[single], slice(single, single + 1))),
        ("sS5", "all", tested(Svm.fit(points, right), slice(None))),
    ]


def our_block_f(split: Split, language: str, encode: Encode | None) -> Measure:
    """Aligns each block as two small dictionaries. The training blocks choose the threshold."""

    def confidences(block: Block) -> np.ndarray:
        small = split.specialised.only(block.specialised), split.general.only(block.general)
        return Aligner(*small, language, encode).align().confidences  # so few that all are candidates

    train, test = blocks_of(split.train), blocks_of(split.test)
    _, threshold = best_threshold(flat(list(map(confidences, train))), flat([b.right for b in train]))
    return block_f(test, [confidences(block) >= threshold for block in test])


def our_whole_result(split: Split, language: str, encode: Encode | None, least: float) -> WholeResult:
    """Known links are never complete, so precision judges the proposals with an end in a test link."""
    alignment = Aligner(split.specialised, split.general, language, encode, split.train).align(split.train)
    test = set(split.test)
    subjects, objects = map(set, zip(*test, strict=True))
    first = sum((alignment.best(general), general) in test for general in objects)
    proposed = {pair for pair, _ in alignment.links(least)} - set(split.train)
    judged = [pair for pair in proposed if pair[0] in subjects or pair[1] in objects]
    found = len(proposed & test)
    top_1 = Measure(first / len(objects), *wilson(first, len(objects)))
    return WholeResult(top_1, found / max(len(judged), 1), found / len(test), len(proposed))
