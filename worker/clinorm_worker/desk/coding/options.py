"""Concepts as a coder sees them when choosing: with their place, their terms, and the words that differ."""

import re
from collections.abc import Sequence
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any

from clinorm.text.fold import fold
from clinorm_schemas.results import Candidate
from clinorm_worker.desk.refusals import Refused

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

Option = dict[str, Any]

CANDIDATES = 5
RESULTS = 20
PARENTS = 3
TERMS = 12
NEIGHBOURS = 30  # on either side of a concept that has no parent
# Two digits or more and at most one letter before them: "N18.2", "i 35,1", "38341003", but not "dm2".
_CODE = re.compile(r"[A-Za-z]? ?\d(?:\d\w*|\w(?=[.,]))(?: ?[.,] ?\w*)?")


def named(code: str, normalizer: "Normalizer") -> dict[str, Any]:
    """A code that the thesaurus has dropped has no display. One that it has renamed gets its new name."""
    concepts = normalizer.concepts
    if code not in concepts:
        code = concepts.current(code) or code
    return {"code": code, "display": concepts.coding(code)["display"] if code in concepts else None}


def code_in(text: str, normalizer: "Normalizer") -> str | None:
    """The code that has been typed, as the thesaurus writes it if it has it. None if the text is words."""
    return normalizer.concepts.find(text) or (text.upper() if _CODE.fullmatch(text) else None)


def candidates(
    text: str, offered: Sequence[Candidate], answer: Sequence[str], normalizer: "Normalizer"
) -> list[Option]:
    """The present answer, then the model's candidates, but for those that the thesaurus has since dropped."""
    best = {candidate["code"]: candidate for candidate in reversed(offered)}
    in_order = dict.fromkeys([*answer, *(candidate["code"] for candidate in offered)])
    codes = [code for code in in_order if code in normalizer.concepts][:CANDIDATES]
    return [_option(code, normalizer) | _evidence(best.get(code), text) for code in codes]


def search(text: str, normalizer: "Normalizer") -> dict[str, Any]:
    """`at` is the option that Enter takes. For a typed code that is the code itself, or none."""
    text, concepts = text.strip(), normalizer.concepts
    code = code_in(text, normalizer)
    if code and code in concepts:
        return {"options": [_option(c, normalizer) for c in [code, *concepts.children(code)]], "at": 0}
    # Search's scores only give the order, and beside the model's they would be taken for confidences.
    found: list[Option] = [
        _option(match["code"], normalizer)
        | _evidence(None if code else match, text)
        | {"score": None, "missing": []}
        for match in normalizer.search(text, RESULTS)
    ]
    if code is None:
        return {"options": found, "at": 0}
    beginnings = (concepts.find(text[:end]) for end in range(len(text) - 1, 1, -1))
    if not found and (nearest := next(filter(None, beginnings), None)):
        found = [_option(c, normalizer) for c in concepts.children(nearest) or [nearest]]
    return {"options": found, "at": None, "lacks_code": True}


def place(code: str, inside: bool, normalizer: "Normalizer") -> dict[str, Any]:
    """A concept among its siblings or, with `inside`, those under it. `place` is the way down to them."""
    concepts = normalizer.concepts
    if code not in concepts:
        raise Refused("no_such_code", code=code)
    path = [code]
    while above := [p for p in concepts.parents(path[0]) if p in concepts and p not in path]:
        path.insert(0, above[0])
    if not (inside and concepts.children(code)):
        path.pop()
    level = concepts.children(path[-1]) if path else _tops_around(code, normalizer)
    return {
        "place": [named(above, normalizer) for above in path],
        "options": [_option(each, normalizer) for each in level],
        "at": level.index(code) if code in level else 0,
    }


def _tops_around(code: str, normalizer: "Normalizer") -> list[str]:
    """The nearest other concepts without a parent. A list with no chapters has thousands of them."""
    concepts = normalizer.concepts
    codes = sorted(concepts.codes)
    at = codes.index(code)

    def tops(some: Sequence[str]) -> list[str]:
        found = (each for each in some if not any(parent in concepts for parent in concepts.parents(each)))
        return list(islice(found, NEIGHBOURS))

    return [*reversed(tops(codes[:at][::-1])), code, *tops(codes[at + 1 :])]


def _option(code: str, normalizer: "Normalizer") -> Option:
    concepts = normalizer.concepts
    parents = [parent for parent in concepts.parents(code) if parent in concepts][:PARENTS]
    return named(code, normalizer) | {
        "selectable": concepts.selectable(code),
        "parents": [named(parent, normalizer) for parent in parents],
        "children": len(concepts.children(code)),
        "terms": concepts.terms(code)[1 : TERMS + 1],
        "score": None,
        "matched": [],
    }


def _evidence(match: Candidate | None, text: str) -> Option:
    if match is None:
        return {}
    return {
        "score": match["score"],
        "origin": match.get("origin"),
        "matched": marked(match["matched"], text),
        "missing": [run for run, differs in marked(text, match["matched"]) if differs],
    }


def marked(text: str, other: str) -> list[tuple[str, bool]]:
    """`text` in runs of words, each with whether `other` lacks them."""
    shared = set(fold(other).split())
    runs = groupby(text.split(), lambda word: not shared.issuperset(fold(word).split()))
    return [(" ".join(words), differs) for differs, words in runs]
