"""What one thesaurus reader gives back."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from clinorm.thesaurus import Concept


class Listing(NamedTuple):
    concepts: list[Concept]
    retired: Collection[str] = ()  # inactive codes, which another file must not bring back


def subtree(parents: Mapping[str, Iterable[str]], roots: Iterable[str] | None) -> Collection[str]:
    """The roots and their descendants; or every code, if no root is among them."""
    pending = [root for root in roots or () if root in parents]
    if not pending:
        return parents.keys()
    children = defaultdict(list)
    for code, own in parents.items():
        for parent in own:
            children[parent].append(code)
    found = set(pending)
    while pending:
        new = set(children[pending.pop()]) - found
        found |= new
        pending += new
    return found


def base_language(tag: str) -> str:
    """`es` for es-AR."""
    return tag.replace("_", "-").partition("-")[0].lower()
