"""Classifications in ClaML (EN 14463), in which WHO and several ministries publish ICD-10."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from clinorm.languages.pack import base_language
from clinorm.readers.codes import SYSTEMS
from clinorm.readers.terminologies.listing import Listing
from clinorm.thesaurus import Concept

MAX_CODES = 1_000_000  # modifiers multiply, so a small file could stand for any number
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_OTHER_EDITION = re.compile(r"\b(?:CM|GM|AM|CA|PCS)\b")
# An inclusion that points at other codes is an instruction, not a name for this one.
_INSTRUCTION = re.compile(r"\b(?!B12\b(?![.-]\w))[A-Z]\d\d\b")  # B12 is no code, but a vitamin
_CATEGORY = re.compile(r"[A-Z]\d\d")

Modifiers = dict[str, set[str] | None]  # each that applies to a class, and its valid values if not all are


def read_claml(root: Element, language: str) -> Listing:
    """Classes with their inclusion terms, and the codes that modifiers add. Raises ValueError."""
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if (edition := root.find("Classification")) is not None:  # as version 3 wraps it
        root = edition
    reader = _Reader(root, base_language(language))
    concepts = []
    for concept in reader.concepts():
        concept.system, concept.version = reader.system, _attribute(root, "Title", "version") or None
        concepts.append(concept)
        if len(concepts) > MAX_CODES:
            raise ValueError(f"its modifiers make over {MAX_CODES:,} codes")
    return Listing(concepts)


class _Reader:
    def __init__(self, root: Element, language: str) -> None:
        self._language = language
        self._classes = {
            code: node for node in root.iterfind("Class") if (code := node.get("code", "").strip())
        }
        self._values: dict[str, list[Element]] = defaultdict(list)
        for value in root.iterfind("ModifierClass"):
            self._values[value.get("modifier", "")].append(value)
        name = _attribute(root, "Title", "name").upper()
        is_icd10 = re.match(r"(?:ICD|CIE|CIM)[- ]?10", name) and not _OTHER_EDITION.search(name)
        self._is_whos = bool(is_icd10) and _attribute(root, "Identifier", "authority") == "WHO"
        self.system = (
            SYSTEMS["icd10"] if self._is_whos else SYSTEMS["icd10cm"] if name == "ICD-10-CM" else None
        )

    def concepts(self) -> Iterator[Concept]:
        subdivided = {parent for node in self._classes.values() for parent in _parents(node)}
        for code, node in self._classes.items():
            is_leaf = code not in subdivided and node.get("kind") not in ("chapter", "block")
            is_final = is_leaf and node.find("SubClass") is None  # an extract may lack the subclasses
            concept = Concept(code, self._terms(node), parents=_parents(node), selectable=is_final)
            if concept.terms:
                yield concept
                if is_leaf:
                    yield from self._modified(concept, self._modifiers(code))

    def _terms(self, node: Element) -> list[str]:
        """A title such as "Head of pancreas" needs its parent's, which the long one has before a colon."""
        short, long = self._labels(node, "preferred"), self._labels(node, "preferredLong")
        heading = long[0].partition(": ")[0] if long and ": " in long[0] else ""
        inclusions = [term for term in self._labels(node, "inclusion") if not _INSTRUCTION.search(term)]
        titles = (long or short)[:1]
        return titles and titles + [f"{heading}: {term}" if heading else term for term in inclusions]

    def _labels(self, node: Element, kind: str) -> list[str]:
        """Of each rubric the label in the wanted language, or else its first."""
        found = []
        for rubric in node.iterfind(f"Rubric[@kind='{kind}']"):
            labels = rubric.findall("Label")
            wanted = [one for one in labels if base_language(one.get(_LANGUAGE, "")) == self._language]
            for label in (wanted or labels)[:1]:
                if kind == "inclusion" and _points_elsewhere(label, node):
                    continue
                found += [text for line in _lines(label) if (text := " ".join(line.split()).strip(" :†*"))]
        return found

    def _modifiers(self, code: str) -> Modifiers:
        """Those of the class and of all above it, less those that one of them excludes."""
        line: list[Element] = []
        while (node := self._classes.get(code)) is not None and node not in line:
            line.append(node)
            code = next(iter(_parents(node)), "")
        modifiers: Modifiers = {}
        for node in reversed(line):
            for excluded in node.iterfind("ExcludeModifier"):
                modifiers.pop(excluded.get("code", ""), None)
            for by in node.iterfind("ModifiedBy"):
                valid = {value.get("code", "") for value in by.iterfind("ValidModifierClass")}
                modifiers[by.get("code", "")] = valid if by.get("all") == "false" and valid else None
        return modifiers

    def _modified(self, concept: Concept, modifiers: Modifiers) -> Iterator[Concept]:
        """E11 and the value `.5` make E11.5. WHO's fifth characters are optional, and are left out."""
        is_category = _CATEGORY.fullmatch(concept.code) is not None
        for name, valid in modifiers.items():
            values = [
                value
                for value in self._values[name]
                if (code := value.get("code", ""))
                and code.startswith(".") == is_category
                and (valid is None or code in valid)
            ]
            if values and (is_category or not self._is_whos):
                concept.selectable = False
                rest = {other: its for other, its in modifiers.items() if other != name}
                for value in values:
                    terms = [f"{concept.terms[0]}, {_uncapitalised(term)}" for term in self._terms(value)]
                    if terms:
                        finer = Concept(concept.code + value.get("code", ""), terms, parents=[concept.code])
                        yield finer
                        yield from self._modified(finer, rest)
                return


def _points_elsewhere(label: Element, node: Element) -> bool:
    """Whether a reference is part of the sentence, or gives the dagger code that the wording takes first.

    "Tuberculous meningitis" is listed under G01*, but its code is A17.0: an asterisk code never stands alone.
    """
    return any(
        node.get("usage") == "aster" or link.get("usage") == "dagger" or re.search(r"\w", link.tail or "")
        for link in label.iter("Reference")
    )


def _lines(label: Element) -> list[str]:
    """A label's wording or, if it heads a list, the wording of each item."""
    heading = _text(label)
    items = [_text(item) for item in label.iterfind("List/ListItem")]
    return [f"{heading} {item}" for item in items] or [heading]


def _text(element: Element) -> str:
    parts = [element.text or ""]
    for child in element:
        if child.tag in ("Fragment", "Para"):
            parts.append(f" {_text(child).strip().removesuffix(':')} ")
        elif child.tag not in ("Reference", "List", "Table"):
            parts.append(_text(child))
        parts.append(child.tail or "")
    return "".join(parts)


def _uncapitalised(term: str) -> str:
    return term[0].lower() + term[1:] if term[1:2].islower() else term


def _parents(node: Element) -> list[str]:
    return [parent.get("code", "") for parent in node.iterfind("SuperClass")]


def _attribute(root: Element, tag: str, name: str) -> str:
    return next((found.get(name, "") for found in root.iterfind(tag)), "")
