"""Combines thesaurus files into one set of concepts."""

from collections.abc import Iterable
from pathlib import Path

from clinorm.errors import InvalidFile
from clinorm.readers.codes import system_uri
from clinorm.readers.options import DEFAULTS, ReadOptions
from clinorm.readers.term_table import read_term_table
from clinorm.thesaurus import Thesaurus


def read_thesaurus(paths: Iterable[Path | str], language: str, options: ReadOptions = DEFAULTS) -> Thesaurus:
    """The active concepts of all the files."""
    thesaurus: Thesaurus = {}
    for path in map(Path, paths):
        for concept in read_term_table(path, options):
            if (known := thesaurus.setdefault(concept.code, concept)) is not concept:
                known.terms += concept.terms
    for concept in thesaurus.values():
        concept.terms = list(dict.fromkeys(concept.terms))
        concept.system = concept.system or system_uri(options.system)
        concept.version = concept.version or options.system_version
    if not thesaurus:
        raise InvalidFile("the thesaurus has no concepts")
    return thesaurus
