"""Runs every model of section 4, and the shipped one, on one split and one list of candidates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from clinorm.errors import ClinormError
from clinorm_schemas.results import Result
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.paper import shipped
from clinorm_trainer.paper.classifiers import CLASSIFIERS
from clinorm_trainer.paper.features import FeatureSets
from clinorm_trainer.paper.measures import Answers, Curve
from clinorm_trainer.paper.pairs import Descriptions, Pairs, Retrieved
from clinorm_trainer.paper.split import Split

SETS = [f"S{number}" for number in range(1, 11)]
COMBINATIONS = {"MaxEnt": ("S1", "S8", "S10"), "XGBoost": ("S1", "S9", "S10")}
BASELINE, SHIPPED = "IR", "clinorm"
_RETRIEVED_ONLY, _SAME_CANDIDATES = ", retrieved pairs only", ", held to IR's candidates"


def name_of(classifier: str, sets: Sequence[str]) -> str:
    return f"{classifier} ({', '.join(sets)})"


@dataclass
class Experiments:
    split: Split
    retrieved: Retrieved
    has_concept: np.ndarray  # by test row
    judged: np.ndarray  # by retrieved pair: it counts in Tables 4 to 8
    sizes: dict[str, int]
    metrics: dict[str, np.ndarray]  # by training pair
    scores: dict[str, np.ndarray] = field(default_factory=dict)  # by model and retrieved pair
    answers: dict[str, Answers] = field(default_factory=dict)  # of the models of Table 9

    @classmethod
    def run(
        cls, split: Split, options: TrainingOptions, most_pairs: int, progress: Callable[[int, int], object]
    ) -> "Experiments":
        """The paper's models. Each learns from at most `most_pairs` pairs."""
        random, descriptions = np.random.default_rng(options.seed), Descriptions.of(split)
        among_training = descriptions.retrieved_pairs(most_pairs, random)
        pairs = descriptions.paper_pairs(among_training, most_pairs, random)
        retrieved = descriptions.test_pairs(split)
        judged = _judged(retrieved, descriptions)
        features = FeatureSets(descriptions, options)
        sizes = {
            "training descriptions": len(descriptions.concepts),
            "positive training pairs": int(pairs.same.sum()),
            "negative training pairs": int((~pairs.same).sum()),
            "synonym classes": len(features.classes),
            "test rows": len(split.test),
            "test pairs": int(judged.sum()),
            "positive test pairs": int(retrieved.pairs.same[judged].sum()),
        }
        has_concept = np.array([any(code in split.thesaurus for code in row.codes) for row in split.test])
        run = cls(split, retrieved, has_concept, judged, sizes, features.metrics(pairs))
        run._add(BASELINE, retrieved.cosines, ranked=True)
        plans: list[tuple[str, Sequence[str], Pairs, str]] = [
            (classifier, [name], pairs, "") for name, classifier in product(SETS, CLASSIFIERS)
        ]
        # Section 2's positives are mostly unlike each other and its negatives alike, which teaches a model
        # to distrust likeness. So the combinations also get a run on pairs like those that they will rank.
        kinds = [(pairs, ""), (among_training.sample(most_pairs, random), _RETRIEVED_ONLY)]
        plans += [(*combination, *kind) for kind, combination in product(kinds, COMBINATIONS.items())]
        progress(0, len(plans))
        for done, (classifier, sets, training, note) in enumerate(plans, 1):
            score = CLASSIFIERS[classifier](features.of(sets, training), training, options.seed)
            run._add(
                name_of(classifier, sets) + note, score(features.of(sets, retrieved.pairs)), len(sets) > 1
            )
            progress(done, len(plans))
        return run

    def add_shipped(self, results: Sequence[Result]) -> None:
        """`results` answer the test rows, from a model that was trained on the rest of the split."""
        self.scores[SHIPPED] = shipped.pair_scores(results, self.retrieved)
        self.answers[SHIPPED + _SAME_CANDIDATES] = shipped.answers(results, self.split.test, self.retrieved)
        self.answers[SHIPPED] = shipped.answers(results, self.split.test)

    def pair_curve(self, name: str) -> Curve:
        same = self.retrieved.pairs.same[self.judged]
        return Curve.of(self.scores[name][self.judged], same, same)

    def _add(self, name: str, scores: np.ndarray, ranked: bool) -> None:
        self.scores[name] = scores
        if ranked:
            self.answers[name] = Answers.of(self.retrieved, scores, len(self.split.test))


def _judged(retrieved: Retrieved, descriptions: Descriptions) -> np.ndarray:
    """As in the paper, the test pairs are those of distinct descriptions that training has not seen."""
    seen, new = set(descriptions.training), []
    for wording in descriptions.wordings[len(descriptions.concepts) :]:
        new.append(wording not in seen)
        seen.add(wording)
    judged = np.array(new, bool)[retrieved.rows]
    if not retrieved.pairs.same[judged].any():
        raise ClinormError(
            "nothing to measure on: no test row is a new wording that resembles a term of its concept"
        )
    return judged
