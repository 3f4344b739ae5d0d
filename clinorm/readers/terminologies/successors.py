"""A publisher's account of retired codes: a table of old and new ones, or SNOMED CT's associations."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

from clinorm.errors import InvalidFile
from clinorm.icd.codes import standard
from clinorm.icd.finder import CodeFinder
from clinorm.model.successors import Successors
from clinorm.readers.codes import MANGLED, as_code, is_mangled
from clinorm.readers.options import ReadOptions
from clinorm.readers.report import Skipped, log
from clinorm.readers.tables.columns import Column
from clinorm.readers.tables.table import read_table
from clinorm.readers.terminologies.release import Release
from clinorm.readers.terminologies.rf2 import current, rows_of
from clinorm.thesaurus import Thesaurus

_COLUMNS = [
    Column(
        "old",
        (
            *("old code", "previous", "previous code", "previous code(s) assignment", "retired code"),
            *("anterior", "código anterior", "antiguo", "código antiguo"),
        ),
    ),
    Column(
        "new",
        (
            *("new code", "current", "current code", "current code assignment", "successor"),
            *("nuevo", "código nuevo", "actual", "código actual"),
        ),
    ),
]
_BETWEEN = re.compile(r"(?<!^[A-Z]\d\d),|,(?!\d)|[;&|\n]| (?:and|or|y) ")  # but "E11,9" is one code
_RANGE = re.compile(r"([A-Z]\w\w\.?\w*) ?[-\N{EN DASH}] ?([A-Z]\w\w\.?\w*)")
_NOTHING = {"", "-", "none", "n/a", "null", "nan"}
_MOST_IN_RANGE = 1000
_ASSOCIATIONS = r"der2_cRefset_Association"
# SAME AS and REPLACED BY name the successor. POSSIBLY EQUIVALENT TO, POSSIBLY REPLACED BY, PARTIALLY
# EQUIVALENT TO, ALTERNATIVE and WAS A only offer one.
_SURE = {"900000000000527005", "900000000000526001"}
_UNSURE = {"900000000000523009", "1186921001", "1186924009", "900000000000530003", "900000000000528000"}

Link = tuple[str, str, bool]  # the old code, a new one, and whether the publisher is sure of it


def read_successors(
    paths: Iterable[Path], thesaurus_paths: Iterable[Path], thesaurus: Thesaurus, options: ReadOptions
) -> Successors:
    """A SNOMED CT release among `thesaurus_paths` gives its own. A code that is still valid has none.

    A site's own terms for a retired code would keep it alive, so they move to its successors, in place.
    """
    releases = [Release(path) for path in thesaurus_paths if _is_release(path)]
    links = list(chain(_associations(releases), *(_links(path, options) for path in paths)))
    if not links:
        return Successors()
    find = CodeFinder(thesaurus)
    retired = {find(old) for old, new, _ in links if new and find(new) != find(old)}
    retired -= {find(old) for old, new, _ in links if find(new) == find(old)}
    revived = [
        thesaurus.pop(code)
        for code, concept in list(thesaurus.items())
        if code in retired and all(concept.origin(term) == "site" for term in concept.terms)
    ]
    successors = _resolved(links, thesaurus)
    for concept in revived:
        if not (codes := successors.of(concept.code)):
            log.warning(
                "left out the site's terms for %s, whose successors the thesaurus lacks", concept.code
            )
        for code in codes:
            for term in concept.terms:
                thesaurus[code].add(term, "site", proposed=bool(successors.among(concept.code)))
    return successors


def _resolved(links: list[Link], thesaurus: Thesaurus) -> Successors:
    """Follows each retired code through every later change, down to the thesaurus's final codes."""
    find, children = CodeFinder(thesaurus), defaultdict(list)
    for concept in thesaurus.values():
        for parent in concept.parents:
            children[parent].append(concept.code)
    after: dict[str, dict[str, bool]] = defaultdict(dict)
    for old, new, sure in links:
        if new:
            after[find(old) or standard(old) or old][find(new) or standard(new) or new] = sure

    def is_final(code: str) -> bool:
        return code in thesaurus and thesaurus[code].selectable

    def next_of(code: str) -> Mapping[str, bool]:
        return {} if is_final(code) else after.get(code) or dict.fromkeys(children.get(code, ()), False)

    successors = Successors()
    for old in sorted(code for code in after if not is_final(code)):
        reached, ends, all_sure = [old], [], True
        for code in reached:
            following = next_of(code)
            all_sure &= all(following.values())
            reached += [new for new in following if new not in reached]
            ends += [] if following else [code]
        # A successor that the thesaurus lacks still counts: the others do not stand for all of the old code.
        final = sorted(filter(is_final, ends))
        if final and all_sure and len(ends) == 1:
            successors.renamed[old] = final[0]
        elif final:
            successors.split[old] = final
    return successors


def _is_release(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip" or bool(re.match(r"x?(sct2|der2)_", path.name))


def _links(path: Path, options: ReadOptions) -> list[Link]:
    path.stat()  # a missing file is reported as missing, whatever its name suggests
    links = list(_associations([Release(path)]) if _is_release(path) else _table(path, options))
    if not links:
        raise InvalidFile(
            f"{path} gives no old code with a new one. Give a table as a file of its own, "
            "or a SNOMED CT release that has its association refset"
        )
    return links


def _associations(releases: list[Release]) -> Iterator[Link]:
    columns = ["refsetId", "referencedComponentId", "targetComponentId"]
    for _, member in current(rows_of(releases, _ASSOCIATIONS, columns)):
        if member and member[0] in _SURE | _UNSURE:
            yield member[1], member[2], member[0] in _SURE


def _table(path: Path, options: ReadOptions) -> Iterator[Link]:
    skipped = Skipped(path)
    for row in read_table(path, _COLUMNS, options):
        if any(is_mangled(cell.strip()) for cell in row.values):
            skipped.add(row.number, MANGLED)
            continue
        (olds, vague), (news, unsure) = map(_codes, row.values)
        if vague or unsure:
            skipped.add(row.number, "words or a whole category in place of a code")
        yield from ((old, new, not unsure) for old in olds for new in news or [""])
    skipped.report()


def _codes(cell: str) -> tuple[list[str], bool]:
    """The codes of "T83.51XA; H02.101-H02.106", and whether the cell also holds what is no code."""
    parts = (as_code(part) for part in _BETWEEN.split(cell.strip()))
    found = [_expanded(part) for part in parts if part.lower() not in _NOTHING]
    return list(chain.from_iterable(found)), not all(found)


def _expanded(part: str) -> list[str]:
    """A range counts through the digits in which its ends differ."""
    if not ((found := _RANGE.fullmatch(part)) and all(map(standard, found.groups()))):
        return [] if part.endswith("-") or (" " in part and not standard(part)) else [part]
    first, last = found.groups()
    differing = [at for at, (one, other) in enumerate(zip(first, last, strict=False)) if one != other]
    if len(first) != len(last) or not differing:
        return []
    start, end = differing[0], len(first) if first[-1].isdigit() else differing[-1] + 1
    low, high = first[start:end], last[start:end]
    if not (low + high).isdecimal() or int(high) - int(low) >= _MOST_IN_RANGE:
        return []
    return [f"{first[:start]}{n:0{len(low)}}{first[end:]}" for n in range(int(low), int(high) + 1)]
