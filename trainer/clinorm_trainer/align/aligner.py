"""Our aligner: candidates, features, a choice among the candidates, then competition between the choices."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from clinorm.languages.pack import Pack
from clinorm.text.fold import fold
from clinorm_trainer.align.candidates import find_candidates
from clinorm_trainer.align.choice import Examples, bundled_weights, fit, score
from clinorm_trainer.align.corpus import Corpus, Encode
from clinorm_trainer.align.dictionary import Dictionary
from clinorm_trainer.align.features import Features, definition_features, habit_features
from clinorm_trainer.align.known import Pair
from clinorm_trainer.align.labels import Labels
from clinorm_trainer.align.rivals import blend, confidences

STIFFNESS = 15.0  # how firmly the bundled weights resist a site's links


class Alignment(NamedTuple):
    """For each general concept, its candidates and the confidence in each; -1 in unused places."""

    table: np.ndarray
    confidences: np.ndarray

    def links(self, least: float) -> Iterator[tuple[Pair, float]]:
        for general, place in zip(*np.nonzero(self.confidences >= least), strict=True):
            yield (int(self.table[general, place]), int(general)), float(self.confidences[general, place])

    def best(self, general: int) -> int | None:
        place = self.confidences[general].argmax()
        return int(self.table[general, place]) if self.confidences[general, place] >= 0 else None


class Aligner:
    """Does once all that does not depend on which links are known."""

    def __init__(
        self,
        specialised: Dictionary,
        general: Dictionary,
        language: str | Pack,
        encode: Encode | None = None,
        kept: Collection[Pair] = (),
    ) -> None:
        self.corpus = Corpus(specialised, general, language, encode)
        self.labels = Labels(self.corpus)
        self.candidates = find_candidates(self.corpus, [*kept, *self.labels.equal])
        self._features = definition_features(self.corpus, self.candidates)
        self._kind = "lexical" if encode is None else "encoder"

    def definition_features(self, links: Collection[Pair]) -> Features:
        return self._features | habit_features(self.corpus, self.candidates, links)

    def label_features(self, by_definition: np.ndarray) -> Features:
        equal = self.candidates.marked(self.labels.equal)
        return {"definitions": by_definition, **self.labels.features(self.candidates.table, equal)}

    def align(self, same: Collection[Pair] = (), different: Collection[Pair] = ()) -> Alignment:
        """Learns from the known links, and from pairs with equal labels where there is no known one."""
        table, marked = self.candidates.table, self.candidates.marked
        used = self.candidates.used & ~marked(different)
        taken = {general for _, general in same}
        seeds = [pair for pair in self.labels.seeds() if pair[1] not in taken and pair not in different]
        # Seeds teach the definitions' weights only: of labels, they would teach that only equality counts.
        links = [*same, *seeds]
        scores = self._scores(self._kind, self.definition_features(links), used, marked(links))
        if (labelled := self.labels.present(table)).any():
            features = self.label_features(scores)
            by_label = self._scores(f"{self._kind} labels", features, used & labelled, marked(same))
            used &= ~self.labels.opposed(table) | features["equal_terms"] | marked(same)
            scores = np.where(labelled, blend(scores, by_label, used & labelled, marked(same)), scores)
        # A known link is certain, and so pushes its rivals down.
        scores = np.where(marked(same), np.inf, np.where(used, scores, -np.inf))
        return Alignment(table, np.where(used, self._shared_by_twins(scores), -1))

    def _scores(self, stage: str, features: Features, used: np.ndarray, right: np.ndarray) -> np.ndarray:
        start = bundled_weights(stage, self.corpus.split)
        return score(features, fit(Examples.of(features, used, right), start, STIFFNESS))

    def _shared_by_twins(self, scores: np.ndarray) -> np.ndarray:
        """Confidences, where concepts with one definition and one label are no rivals: all get the link."""
        specialised, table = self.corpus.specialised, self.candidates.table
        numbers: dict[tuple[str, str], int] = defaultdict(lambda: len(numbers))
        twins = zip(specialised.labels, specialised.definitions, strict=True)
        groups = np.array([numbers[fold(label), fold(definition)] for label, definition in twins])[table]
        cells = (np.arange(len(table))[:, None] * len(numbers) + groups).ravel()
        order = np.lexsort((-scores.ravel(), cells))
        _, first, group_of = np.unique(cells[order], return_index=True, return_inverse=True)
        leader = np.empty(len(cells), int)
        leader[order] = order[first][group_of]
        leads = (leader == np.arange(len(cells))).reshape(table.shape)
        return confidences(groups, np.where(leads, scores, -np.inf)).ravel()[leader].reshape(table.shape)
