"""Fits the weights that `clinorm align` starts from, on training links only. Run it when a feature changes.

python -m benchmarks.alignment.weights DATA/definitions
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import typer

from benchmarks.alignment.sets import DefinitionSet, read_sets
from clinorm_trainer.align.aligner import Aligner
from clinorm_trainer.align.blocks import BLOCK, blocks_of
from clinorm_trainer.align.choice import BUNDLED, SIZES, Examples, Weights, fit, score
from clinorm_trainer.align.corpus import Encode, remembering_encoder
from clinorm_trainer.align.features import Features
from clinorm_trainer.align.known import Pair

STIFFNESS = 10.0
Task = tuple[Aligner, list[Pair]]


def main(data: Path, encoder: str = "sentence-transformers/all-MiniLM-L6-v2") -> None:
    sets = read_sets(data)
    weights: dict[str, dict[str, Weights]] = {}
    for kind, encode in (("lexical", None), ("encoder", remembering_encoder(encoder))):
        for size in SIZES:
            tasks = [task for one in sets for task in tasks_of(one, size, encode)]
            features = [aligner.definition_features(links) for aligner, links in tasks]
            plain = pooled_fit(tasks, features)
            labelled = [
                a.label_features(score(own, plain)) for (a, _), own in zip(tasks, features, strict=True)
            ]
            weights.setdefault(kind, {})[size] = plain
            weights.setdefault(f"{kind} labels", {})[size] = pooled_fit(tasks, labelled)
    BUNDLED.write_text(json.dumps(weights, indent=1) + "\n")


def tasks_of(one: DefinitionSet, size: str, encode: Encode | None) -> Iterator[Task]:
    links = one.links("train")
    if size == "large":
        yield Aligner(one.specialised, one.general, "en", encode), links
        return
    for block in blocks_of(links):
        if len(block.specialised) == BLOCK:
            # Half of the general concepts are left out, so that not every candidate has a claimant.
            for half in (slice(0, None, 2), slice(None)):
                dictionaries = one.specialised.only(block.specialised), one.general.only(block.general[half])
                pairs = [(int(s), int(g)) for g, s in np.argwhere(block.right[half])]
                yield Aligner(*dictionaries, "en", encode), pairs


def pooled_fit(tasks: Sequence[Task], features: Sequence[Features]) -> Weights:
    parts = [
        Examples.of(own, aligner.candidates.used, aligner.candidates.marked(links))
        for (aligner, links), own in zip(tasks, features, strict=True)
    ]
    names, values, used, right = zip(*parts, strict=True)
    examples = Examples(names[0], np.vstack(values), np.vstack(used), np.vstack(right))
    return {name: round(weight, 3) for name, weight in fit(examples, {}, STIFFNESS).items()}


if __name__ == "__main__":
    typer.run(main)
