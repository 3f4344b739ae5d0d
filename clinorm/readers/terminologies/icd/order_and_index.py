"""ICD-10-CM's order file and its alphabetic index."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from clinorm.errors import InvalidFile
from clinorm.readers.codes import SYSTEMS
from clinorm.readers.terminologies.listing import Listing
from clinorm.thesaurus import Concept

# The order's number, the code, whether it is valid, a title cut to 60 characters, and the whole title.
ORDER_LINE = re.compile(r"\d{5} ([A-Z]\w\w)([\w ]{4}) ([01]) .{60} (\S.*)")

_LINKS = "with|without|due|to|in|of|by|on|from|following|after|during|complicating|affecting|involving|and|as"
_STARTS_WITH_LINK = re.compile(rf"(?:{_LINKS}|complicated|associated|caused|resulting)\b")
_ENDS_WITH_LINK = re.compile(rf"\b(?:{_LINKS})$")
# These lines tell a coder where to go, and are not what anybody writes.
_DIRECTION = re.compile(r"\bspecified\b|\bmeaning\b|\bsee\b|\bcode\b|\b[A-Z]\d\d\b")
_OPTIONAL_WORD = re.compile(r"\(([a-z]{4,})\)(?!\w)")


class Index(NamedTuple):
    terms: list[tuple[str, str]]  # each with its code

    def add_to(self, listing: Listing) -> int:
        """Gives the number of terms whose code the list has."""
        concepts = {c.code: c for c in listing.concepts if c.system == SYSTEMS["icd10cm"]}
        known = [(term, concepts[code]) for term, code in self.terms if code in concepts]
        for term, concept in known:
            concept.terms.append(term)
        return len(known)


def read_order_file(lines: Iterable[str], where: str) -> Listing:
    year = re.search(r"(?<!\d)20\d\d(?!\d)", re.split(r"[/\\]", where)[-1])  # only its name gives the edition
    concepts = []
    for number, line in enumerate(lines, 1):
        if found := ORDER_LINE.match(line):
            code = f"{found[1]}.{found[2]}".rstrip(". ")
            version = year and year[0]
            concepts.append(
                Concept(code, [found[4]], SYSTEMS["icd10cm"], version, selectable=found[3] == "1")
            )
        elif line.strip():
            raise InvalidFile(f"{where}, line {number}: not in the fixed columns of an ICD-10-CM order file")
    return Listing(concepts)


def read_index(root: Element) -> Index:
    return Index([pair for main in root.iterfind("letter/mainTerm") for pair in _entries(main, [])])


def _entries(term: Element, above: list[str]) -> Iterator[tuple[str, str]]:
    title, optional = _title(term)
    if _DIRECTION.search(title):
        return
    path = above if title.startswith("Note") else [*above, title]
    code = (term.findtext("code") or "").strip().rstrip(".-")
    # With a manifestation, the line takes two codes, and neither alone is its answer.
    if code and path and all(path) and term.find("manif") is None and not _ENDS_WITH_LINK.search(title):
        wordings = dict.fromkeys(
            _wording([_forms(step)[at] for step in path], _forms(path[0])[0]) for at in (0, -1)
        )
        yield from ((wording, code) for wording in wordings)
        if len(path) < 3:
            yield from ((f"{word} {next(iter(wordings))}", code) for word in optional)
    for finer in term.iterfind("term"):
        yield from _entries(finer, path)


def _title(term: Element) -> tuple[str, list[str]]:
    """Without its words in brackets, which do not change the code; and those that may stand before it."""
    whole = "".join(next((title.itertext() for title in term.iterfind("title")), ()))
    optional = [word for word in _OPTIONAL_WORD.findall(whole) if not _STARTS_WITH_LINK.match(word)]
    bare = re.sub(r"\([^()]*\)(?=\w)", " ", whole)
    return " ".join(re.sub(r"\([^()]*\)|\bNEC\b|\bNOS\b", "", bare).split()).strip(" ,"), optional


def _forms(title: str) -> list[str]:
    """ "Femur, femoral" gives two forms of one word, but "Fracture, pathological" is one name."""
    forms = title.split(", ")
    same = all(form[:3].lower() == title[:3].lower() and " " not in form for form in forms)
    return forms if same else [title]


def _wording(path: list[str], main: str) -> str:
    """The index leads with the noun: Failure, heart, systolic. What follows "with" or "of" stays behind."""
    wording, behind = main, _ENDS_WITH_LINK.search(main) is not None
    for step in path[1:]:
        behind = behind or bool(_STARTS_WITH_LINK.match(step) or _ENDS_WITH_LINK.search(step))
        wording = f"{wording} {step}" if behind else f"{step} {wording}"
    return wording
