"""A dictionary: concepts, each with an id, a definition and any number of terms."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from clinorm.errors import InvalidFile
from clinorm.readers import Column, ReadOptions, read_table
from clinorm.readers.codes import MANGLED, is_mangled
from clinorm.readers.options import DEFAULTS
from clinorm.readers.report import Skipped
from clinorm.readers.tables.columns import CODE

MAX_CONCEPTS = 200_000
COMPARED_CHARACTERS = 2000  # an encyclopaedia article defines its subject at the start
MAX_HOMONYMS = 20  # a term that more concepts share is a placeholder, such as "n/a"

ID = Column(
    "id",
    aliases=("code", "identifier", "identifiant", "identificador"),
    hints=CODE.aliases,
    flag="--id-column",
)
TERM = Column(
    "term",
    aliases=("label", "término", "terme", "libellé", "headword"),
    hints=("name", "nombre", "nom", "title"),
    required=False,
    flag="--term-column",
)
DEFINITION = Column(
    "definition",
    aliases=("definición", "gloss"),
    hints=("description", "descripción", "text", "texto", "texte"),
    flag="--definition-column",
)


@dataclass(frozen=True)
class Dictionary:
    ids: list[str]
    terms: list[list[str]]  # the first is the label; a concept may have none
    definitions: list[str]

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def places(self) -> dict[str, int]:
        return {id_: place for place, id_ in enumerate(self.ids)}

    @cached_property
    def labels(self) -> list[str]:
        return [terms[0] if terms else "" for terms in self.terms]

    def without_terms(self) -> "Dictionary":
        return replace(self, terms=[[] for _ in self.ids])

    def only(self, places: Sequence[int]) -> "Dictionary":
        return Dictionary(
            [self.ids[p] for p in places],
            [self.terms[p] for p in places],
            [self.definitions[p] for p in places],
        )


def read_dictionary(
    path: Path,
    options: ReadOptions = DEFAULTS,
    definition_column: Sequence[str] | None = None,
    need_definitions: bool = True,
) -> Dictionary:
    """Rows that repeat an id add terms to one concept. Terms stand in for a missing definition."""
    columns = [
        ID.or_named(options.id_column),
        TERM.or_named(options.term_column),
        replace(DEFINITION, required=need_definitions).or_named(definition_column),
    ]
    terms: dict[str, dict[str, None]] = {}
    definitions: dict[str, dict[str, None]] = {}
    skipped = Skipped(path)
    for row in read_table(path, columns, options):
        id_, term, definition = (" ".join(value.split()) for value in row.values)
        if not id_:
            skipped.add(row.number, "no id")
        elif is_mangled(id_):
            skipped.add(row.number, MANGLED)
        elif not term and not definition:
            skipped.add(row.number, "neither a term nor a definition")
        else:
            terms.setdefault(id_, {})[term] = None
            definitions.setdefault(id_, {})[definition] = None
        if len(terms) > MAX_CONCEPTS:
            raise InvalidFile(f"{path}: over the limit of {MAX_CONCEPTS:,} concepts; align it in parts")
    skipped.report()
    if not terms:
        raise InvalidFile(f"{path}: holds no definitions")
    uses = Counter(term for own in terms.values() for term in own)
    return Dictionary(
        list(terms),
        [[t for t in own if t and t != id_ and uses[t] <= MAX_HOMONYMS] for id_, own in terms.items()],
        [(" ".join(definitions[id_]).strip() or " ".join(terms[id_]))[:COMPARED_CHARACTERS] for id_ in terms],
    )
