"""The ICD-10-CM tabular list, in XML."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from clinorm.icd.codes import ICD10CM
from clinorm.readers.terminologies.listing import Listing
from clinorm.thesaurus import Concept

# A note that points at other codes is an instruction, not a name for this one.
_INSTRUCTION = re.compile(r"\b[A-Z]\d\d\b[-.)]|\b(?:classifi\w+|categor(?:y|ies)|conditions? in|codes?)\b")
# The list says only in prose that a death from brain injury has no later encounter and no sequela.
_NOT_A_CODE = re.compile(r"S06\...[78][DS]")
_RANGE = re.compile(r"\((\w{3}(?:-\w{3})?)\)$")


def read_icd10cm(root: Element) -> Listing:
    """Chapters, blocks, categories and codes. Only a code with nothing below it is selectable."""
    concepts = []
    for chapter in root.iterfind("chapter"):
        title = _text(chapter, "desc")
        chapter_code = found[1] if (found := _RANGE.search(title)) else _text(chapter, "name")
        concepts.append(Concept(chapter_code, [title], selectable=False))
        for section in chapter.iterfind("section"):
            block = section.get("id", "")
            if "-" not in block or block == chapter_code:  # a block of one category has that category's code
                block = chapter_code
            else:
                title = _text(section, "desc")
                concepts.append(Concept(block, [title], parents=[chapter_code], selectable=False))
            for category in section.iterfind("diag"):
                concepts += _codes(category, block, None)
    version = _text(root, "version") or None
    for concept in concepts:
        concept.system, concept.version = ICD10CM, version
    return Listing([concept for concept in concepts if concept.code])


def _codes(diag: Element, parent: str, seventh: Element | None) -> Iterator[Concept]:
    code, title = _text(diag, "name"), _text(diag, "desc")
    if (own := diag.find("sevenChrDef")) is not None:
        seventh = own
    notes = [
        note.text or "" for tag in ("inclusionTerm", "includes") for note in diag.iterfind(f"{tag}/note")
    ]
    terms = [title, *(note for note in notes if not _INSTRUCTION.search(note))]
    children = diag.findall("diag")
    yield Concept(code, terms, parents=[parent], selectable=not children and seventh is None)
    for child in children:
        yield from _codes(child, code, seventh)
    if not children and seventh is not None:
        stem = (code if "." in code else f"{code}.").ljust(7, "X")
        for extension in seventh.iterfind("extension"):
            if not _NOT_A_CODE.fullmatch(full := stem + extension.get("char", "")):
                yield Concept(full, [f"{title}, {extension.text}"], parents=[code])


def _text(element: Element, tag: str) -> str:
    return (element.findtext(tag) or "").strip()
