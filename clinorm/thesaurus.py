"""What a model is trained from: concepts with their terms, and entries that were coded before."""

from dataclasses import dataclass, field
from typing import NamedTuple

from clinorm_schemas.results import Coding


@dataclass(slots=True)
class Concept:
    code: str
    terms: list[str]  # the first is the one to display
    system: str | None = None
    version: str | None = None
    parents: list[str] = field(default_factory=list)
    selectable: bool = True  # False for a category that is not itself a valid code
    mapped: list[Coding] = field(default_factory=list)  # the same concept in a second code system
    proposed_terms: list[str] = field(default_factory=list)  # unconfirmed: they only ever lead to review


Thesaurus = dict[str, Concept]  # by code


class HistoryRow(NamedTuple):
    text: str
    code: str
