"""The definition sets: a folder each, with two dictionaries and their training and test links."""

from pathlib import Path
from typing import NamedTuple

from clinorm_trainer.align.dictionary import Dictionary, read_dictionary
from clinorm_trainer.align.known import Pair, read_known


class DefinitionSet(NamedTuple):
    folder: Path
    specialised: Dictionary
    general: Dictionary

    def links(self, part: str) -> list[Pair]:
        return list(read_known(self.folder / f"links-{part}.tsv", self.specialised, self.general).same)


def read_sets(data: Path) -> list[DefinitionSet]:
    return [
        DefinitionSet(path.parent, read_dictionary(path), read_dictionary(path.with_name("general.tsv")))
        for path in sorted(data.glob("*/specialised.tsv"))
    ]
