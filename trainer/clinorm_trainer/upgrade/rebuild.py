"""From a model file of any format to one of this release, and an account of what that changed."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import orjson

from clinorm.encoder.stored import StoredNetwork
from clinorm.match.matcher import Matcher
from clinorm.match.rescorer import Blend
from clinorm.model.file import ModelFile
from clinorm.model.parts import from_arrays
from clinorm.model.sources import SOURCES, Sources
from clinorm.thesaurus import HistoryRow
from clinorm_trainer.encoder.rescoring import Tuned
from clinorm_trainer.progress import Progress
from clinorm_trainer.train import train_from
from clinorm_trainer.upgrade import format_1


class Kept(NamedTuple):
    """Counts of the history wordings that the old model coded."""

    coded: int
    same_first: int
    now_review: int


def rebuilt(
    old: ModelFile, progress: Progress = lambda *_: None, decided: Collection[HistoryRow] = ()
) -> ModelFile:
    """`decided` are coders' decisions, which format 1 did not tell from its other history rows."""
    is_first = old.manifest["format"] == 1
    sources = format_1.sources_of(old, decided) if is_first else Sources.from_array(old.arrays[SOURCES])
    tuned, name = None, "model.scorer.rescorer" if is_first else "model.rescorer"
    if "encoder" in old.manifest:
        network = from_arrays(StoredNetwork, f"{name}.network", old.arrays)
        tuned = Tuned(network, from_arrays(Blend, f"{name}.blend", old.arrays), old.manifest["encoder"])
    return train_from(sources, progress, tuned)


def answers_kept(old: ModelFile, new: Matcher) -> Kept:
    """Reads the answers that the old model worked out in training, so nothing has to score with it."""

    def array(ending: str) -> np.ndarray:
        return next(found for name, found in old.arrays.items() if name.endswith(ending))

    terms, answers = array(".terms.records"), array("model.answers")
    codes, wordings = (orjson.loads(array(name).data) for name in (".concepts.codes", "model.wordings"))
    rows = [
        row for row in np.unique(array("model.wording_of")[terms["uses"] > 0]) if not answers["reason"][row]
    ]
    matches = new.match([wordings[row] for row in rows])
    firsts = (new.concepts.find(codes[terms["concept"][answers["terms"][row, 0]]]) for row in rows)
    same = sum(
        bool(match.candidates) and match.candidates[0]["code"] == first
        for match, first in zip(matches, firsts, strict=True)
    )
    return Kept(len(rows), same, sum(match.reason is not None for match in matches))
