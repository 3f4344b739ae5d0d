"""Works out an ICD list's tree from its codes: which are one concept, which are categories, which final."""

import re
from collections import defaultdict

from clinorm.icd.codes import EDITIONS, ICD10CM, broader, standard
from clinorm.thesaurus import Concept, Thesaurus

_LIKE_A_LIST = 0.8  # the share of subdivided codes that have their category beside them
_LEAST_CODES = 20
_LEAST_LETTERS = 5  # a site that numbers its own codes, C1 to C900, has C10 beside C100 too
_CHAPTER_OR_BLOCK = re.compile(r"[IVX]+|[(\[]?[A-Z]\d\w ?[-\u2013] ?[A-Z]\d\w[)\]]?", re.IGNORECASE)


def is_official_list(thesaurus: Thesaurus) -> bool:
    """Whether a thesaurus that names no system is plainly an ICD-10 list, categories and all."""
    codes = {
        code for concept in thesaurus.values() if not concept.system and (code := standard(concept.code))
    }
    finer = [code for code in codes if len(code) > 3]
    is_varied = len(finer) >= _LEAST_CODES and len({code[0] for code in finer}) >= _LEAST_LETTERS
    return is_varied and sum(c[:3] in codes for c in finer) >= _LIKE_A_LIST * len(finer)


def icd_concepts(thesaurus: Thesaurus) -> list[Concept]:
    """With the chapters and blocks."""
    systems = (*EDITIONS, None) if is_official_list(thesaurus) else EDITIONS
    return [
        concept
        for concept in thesaurus.values()
        if concept.system in systems and (standard(concept.code) or not concept.selectable)
    ]


def arrange(thesaurus: Thesaurus) -> dict[str, str]:
    """Mends the list in place, and gives the code that each dropped spelling became."""
    spellings: dict[str, list[Concept]] = defaultdict(list)
    for concept in icd_concepts(thesaurus):
        if code := standard(concept.code):
            spellings[code].append(concept)
    # WHO's fifth characters are optional, so there a code of four is final all the same, and so is I10X.
    padded = {code for code, found in spellings.items() if any(c.code[-1] in "Xx" for c in found)}
    subdivided = {
        above
        for code, [concept, *_] in spellings.items()
        for above in broader(code)
        if concept.system == ICD10CM or (len(above) == 3 and (len(code) == 5 or above not in padded))
    }
    kept = {code: _as_one(found, code in subdivided) for code, found in spellings.items()}
    merged = {
        c.code: kept[code].code for code, found in spellings.items() for c in found if c is not kept[code]
    }
    for code in merged:
        del thesaurus[code]
    for concept in thesaurus.values():
        concept.parents = sorted({merged.get(code, code) for code in concept.parents} - {concept.code})
        if concept.system in EDITIONS and concept.selectable and not _fits(concept):
            if _CHAPTER_OR_BLOCK.fullmatch(concept.code):
                concept.selectable = False
            else:
                concept.system = concept.version = None  # a code of the site's own
    for code, concept in kept.items():
        concept.parents = (
            concept.parents or [kept[above].code for above in broader(code) if above in kept][:1]
        )
    return merged


def _fits(concept: Concept) -> bool:
    code = standard(concept.code)
    return code is not None and (concept.system == ICD10CM or bool(re.fullmatch(r"\w\d\d(\.\d\d?)?", code)))


def _as_one(spellings: list[Concept], is_category: bool) -> Concept:
    """A list that pads its final codes sends I10X, and never I10."""
    concept, *others = sorted(spellings, key=lambda c: c.code.upper().endswith("X") == is_category)
    for other in others:
        concept.terms = list(dict.fromkeys(concept.terms + other.terms))
        concept.proposed_terms += other.proposed_terms
        concept.origins |= other.origins
        concept.parents, concept.mapped = concept.parents + other.parents, concept.mapped or other.mapped
        concept.course = concept.course or other.course
    concept.selectable = not is_category and any(spelling.selectable for spelling in spellings)
    return concept
