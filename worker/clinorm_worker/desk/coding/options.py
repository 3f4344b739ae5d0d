"""Concepts as a coder sees them when choosing: with their parents, and the words that differ."""

import heapq
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from clinorm.text.fold import fold
from clinorm_schemas.results import Candidate, Finding

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

Option = dict[str, Any]

CANDIDATES = 5
RESULTS = 12
PARENTS = 3


def named(code: str, normalizer: "Normalizer") -> dict[str, str]:
    concepts = normalizer.concepts
    return {"code": code, "display": concepts.coding(code)["display"] if code in concepts else "(retired)"}


def candidates(text: str, finding: Finding, answer: Sequence[str], normalizer: "Normalizer") -> list[Option]:
    """The present answer, then the model's candidates, but for those that the thesaurus has since dropped."""
    offered = {candidate["code"]: candidate for candidate in finding["candidates"]}
    codes = [code for code in dict.fromkeys([*answer, *offered]) if code in normalizer.concepts]
    return [_option(code, offered.get(code), text, normalizer) for code in codes[:CANDIDATES]]


def search(text: str, normalizer: "Normalizer") -> list[Option]:
    """Codes that begin with `text`, then concepts whose terms resemble it."""
    if not (text := text.strip()):
        return []
    found = {candidate["code"]: candidate for candidate in normalizer.search(text, RESULTS)}
    by_code = _beginning_with(text, normalizer.concepts.codes) if any(map(str.isdigit, text)) else []
    options = [_option(code, None, text, normalizer) for code in by_code]
    options += [
        _option(code, match, text, normalizer) for code, match in found.items() if code not in by_code
    ]
    return options[:RESULTS]


def _beginning_with(text: str, codes: Sequence[str]) -> list[str]:
    """In any case, and with or without dots. The shortest come first."""
    if " " in text:
        return []
    start = text.replace(".", "").upper()
    found = (code for code in codes if code.replace(".", "").upper().startswith(start))
    return sorted(heapq.nsmallest(RESULTS, found, key=lambda code: (len(code), code)))


def _option(code: str, match: Candidate | None, text: str, normalizer: "Normalizer") -> Option:
    concepts = normalizer.concepts
    parents = [parent for parent in concepts.parents(code) if parent in concepts][:PARENTS]
    return named(code, normalizer) | {
        "selectable": concepts.selectable(code),
        "parents": [named(parent, normalizer) for parent in parents],
        "score": match and match["score"],
        "matched": _marked(match["matched"], text) if match else [],
        "missing": [run for run, differs in _marked(text, match["matched"]) if differs] if match else [],
    }


def _marked(text: str, other: str) -> list[tuple[str, bool]]:
    """`text` in runs of words, each with whether `other` lacks them."""
    shared = set(fold(other).split())
    runs = groupby(text.split(), lambda word: not shared.issuperset(fold(word).split()))
    return [(" ".join(words), differs) for differs, words in runs]
