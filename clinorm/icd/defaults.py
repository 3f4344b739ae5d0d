"""Finds the final code that a coder gives when only a category, or a code of another edition, is named."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache

from clinorm.icd.codes import broader, standard
from clinorm.icd.finder import CodeFinder
from clinorm.icd.titles import INITIAL_ENCOUNTER, UNSPECIFIED, WITH, WITHOUT, plain_wordings
from clinorm.icd.tree import icd_concepts
from clinorm.text.fold import fold
from clinorm.thesaurus import Concept, Thesaurus

# What a title leaves open: "of unspecified female breast", ", extent unspecified", ", parte no especificada".
_LEFT_OPEN = re.compile(
    r"unspecified(?: (?!of )[\w-]+)+|, (?:\w+ ){1,3}(?:unspecified|no especificad)|\w+ no especificad",
    re.IGNORECASE,
)


class IcdList:
    """An arranged thesaurus's ICD concepts. For any other thesaurus it is empty."""

    def __init__(self, thesaurus: Thesaurus) -> None:
        self.concepts = icd_concepts(thesaurus)
        self.by_code = {code: concept for concept in self.concepts if (code := standard(concept.code))}
        self.children: dict[str, list[Concept]] = defaultdict(list)
        for concept in self.by_code.values():
            for parent in concept.parents:
                self.children[parent].append(concept)

    def final(self, typed: str) -> Concept | None:
        """The code itself, the one that a finer edition's code rolls up to, or a category's default."""
        code = standard(typed) or ""
        if concept := self.by_code.get(code):
            return self.default(concept)
        # Only a code that the list does not subdivide takes in what is below it: K58.1 is not K58.9.
        above = next((self.by_code[above] for above in broader(code) if above in self.by_code), None)
        return above if above and above.selectable else None

    def default(self, concept: Concept) -> Concept | None:
        """The code for the concept named with no further detail, if the list has one."""
        if concept.selectable:
            return concept
        child = _default_child(concept, self.children.get(concept.code, []))
        return child and self.default(child)

    def likeliest(self, concept: Concept) -> Concept | None:
        """Where a category has no default: the code to show a coder first."""
        if concept.selectable or not (children := self.children.get(concept.code)):
            return concept if concept.selectable else None
        rest = [child for child in children if UNSPECIFIED.search(child.terms[0]) or child.code[-1] in "89"]
        return self.likeliest(_default_child(concept, children) or (rest[-1] if rest else children[0]))


def final_code_finder(thesaurus: Thesaurus) -> Callable[[str], str | None]:
    """Reads a past entry's code. A category that has no default stays as it is."""
    find, icd = CodeFinder(thesaurus), cache(lambda: IcdList(thesaurus))

    @cache
    def final_code(typed: str) -> str | None:
        if (code := find(typed)) and thesaurus[code].selectable:
            return code
        return final.code if (final := icd().final(typed)) else code

    return final_code


def is_initial_encounter(concept: Concept) -> bool:
    return concept.code.endswith("A") and INITIAL_ENCOUNTER.search(concept.terms[0]) is not None


def _default_child(category: Concept, children: list[Concept]) -> Concept | None:
    if initial := next(filter(is_initial_encounter, children), None):
        return initial
    title = _plain_title(category)
    titles = [(_plain_title(child), child) for child in children]
    divisions = {rest: child for own, child in titles if (rest := own.removeprefix(title)) != own}
    if "" in divisions:
        return divisions[""]
    # Where a category divides into "with" and "without", a condition named alone has the second code.
    # "Without complications in remission" only narrows that.
    without = sorted(filter(WITHOUT.match, divisions))
    if without and all(rest.startswith(without[0]) for rest in without):
        is_whole = len(divisions) > 1 and all(map(WITH.match, divisions))
        if is_whole or divisions[without[0]].code.endswith("9"):
            return divisions[without[0]]
    # A title that lists several conditions names none of them, and neither does "other".
    words = set(title.split())
    unspecified = [
        child
        for own, child in titles
        if child.code[-1] in "09" and UNSPECIFIED.search(child.terms[0]) and not WITH.search(own)
        if len(set(own.split()) - words) <= 1 and len(words - set(own.split())) <= 1
        if not _narrows(child, set(own.split()) - words, category)
    ]
    return unspecified[-1] if unspecified else None


def _narrows(child: Concept, added: set[str], category: Concept) -> bool:
    """Whether the words that it adds to its category's say more: "acute", but not "unspecified knee"."""
    if (standard(child.code) or "")[3:] == ".9":  # a category's own unspecified code, however it is worded
        return False
    left_open = fold(" ".join(_LEFT_OPEN.findall(child.terms[0]))).split()
    beginnings = {word[:4] for word in fold(f"the of {category.terms[0]}").split()}  # "cysts" is "cyst"
    return any(word not in left_open and word[:4] not in beginnings for word in added)


def _plain_title(concept: Concept) -> str:
    return fold("".join(plain_wordings(concept.terms[:1])[:1]))
