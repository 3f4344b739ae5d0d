"""What one thesaurus reader gives back."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from clinorm.thesaurus import Concept, with_descendants


class Listing(NamedTuple):
    concepts: list[Concept]
    retired: Collection[str] = ()  # inactive codes, which another file must not bring back


def subtree(parents: Mapping[str, Iterable[str]], roots: Iterable[str] | None) -> Collection[str]:
    """The roots and their descendants; or every code, if no root is among them."""
    known = [root for root in roots or () if root in parents]
    return with_descendants(known, parents) if known else parents.keys()
