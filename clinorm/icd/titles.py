"""ICD's conventions for titles and categories, whichever kind of file the codes came in.

Nobody types "Heart failure, unspecified" or "Essential (primary) hypertension". In ICD, "unspecified" and
NOS mark the code for a condition named with no further detail, and words in brackets may be left out.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from clinorm.thesaurus import Concept, Thesaurus

_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
# "Unspecified site" says nothing, so all of it goes. In "unspecified knee", the knee stays.
_NOTHING = (
    "site|part|side|eye|ear|organism|type|cause|severity|stage|depth"
    "|localización|zona|parte|lado|ojo|oído|(?:micro)?organismo|tipo|causa|gravedad|estadio"
)
_UNSPECIFIED = r"(?:unspecified|not specified|no especificad[oa]s?|sin especificar|sin otra especificación)"
_NO_DETAIL = re.compile(
    r",? \b(?:NOS|NEOM|SAI)\b"
    rf"|, (?:(?:(?:{_NOTHING}) )?{_UNSPECIFIED}|unspecified (?:{_NOTHING}))(?=,|$| with| con | sin )"
    r"|, (?:uncomplicated|sin complicaciones|no complicad[oa])(?=,|$)"
    r"|\bunspecified (?:site|part|type) of | of unspecified (?:site|(?:cell )?type)(?=,|$)"
    rf"|(?<! and )(?<! or )(?<! y )(?<! o )(?<! las )(?<! los )\b{_UNSPECIFIED}(?! (?:or|and|as|como|y|o)\b)",
    re.IGNORECASE,
)
_WITH = re.compile(r",? (?:with|without|con|sin) ")
_WITHOUT = re.compile(r",? (?:without|sin) ")
# Every injury has its code for each kind of encounter, which an entry never states.
_ENCOUNTER = re.compile(
    r", (?:(?:initial|subsequent) encounter|sequela$|contacto (?:inicial|sucesivo)|secuela$)"
)
MAX_TITLE = 300  # characters


def add_plain_wordings(concepts: list[Concept]) -> None:
    """Adds to each concept the wordings that its titles stand for, unless one is another code's own term."""
    taken = {term.lower() for concept in concepts if concept.selectable for term in concept.terms}
    children = defaultdict(list)
    for concept in concepts:
        for parent in concept.parents:
            children[parent].append(concept)
    handed_down: dict[str, list[str]] = {}
    for concept in sorted(concepts, key=lambda concept: len(concept.code)):  # categories first
        titles = [term for term in concept.terms if len(term) <= MAX_TITLE and not _ENCOUNTER.search(term)]
        wordings = [wording for title in titles for wording in _plain(title)] + handed_down.get(
            concept.code, []
        )
        if wordings and (default := _default_child(wordings[0], children.get(concept.code, []))):
            handed_down[default.code] = [term for term in wordings + titles if not _WITH.search(term)]
        seen = {term.lower() for term in concept.terms}
        for wording in wordings:
            if wording and (key := wording.lower()) not in seen and key not in taken:
                seen.add(key)
                concept.terms.append(wording)


def _default_child(title: str, children: list[Concept]) -> Concept | None:
    """Where a category divides into "with" and "without", a condition named alone has the second code."""
    titles = [(next(_plain(child.terms[0][:MAX_TITLE])).lower(), child) for child in children]
    divisions = {rest: child for own, child in titles if (rest := own.removeprefix(title.lower())) != own}
    without = sorted(filter(_WITHOUT.match, divisions))
    # An "unspecified" code comes first. "Without complications in remission" only narrows the default.
    if not without or "" in divisions or not all(rest.startswith(without[0]) for rest in without):
        return None
    default = divisions[without[0]]
    is_whole = len(divisions) > 1 and all(map(_WITH.match, divisions))
    return default if is_whole or default.code.endswith("9") else None


def _plain(title: str) -> Iterator[str]:
    optional = [found for found in _BRACKETED.finditer(title) if found[0] != "(s)"]
    forms = [_BRACKETED.sub("", title)]
    for kept in optional if len(optional) > 1 else ():
        before, after = title[: kept.start()], title[kept.end() :]
        forms.append(_BRACKETED.sub("", before) + f" {kept[0]} " + _BRACKETED.sub("", after))
    if found := re.search(r" [\[(]([A-Z]{2,6})[\])]", title):
        # "Human immunodeficiency virus [HIV] disease" is also "HIV disease".
        words = re.split("[ -]", title[: found.start()])
        if "".join(word[:1] for word in words[-len(found[1]) :]).upper() == found[1]:
            short = " ".join([*words[: -len(found[1])], found[1]]) + title[found.end() :]
            forms.append(_BRACKETED.sub("", short))
    for form in forms:
        yield " ".join(_NO_DETAIL.sub("", " ".join(form.split())).split()).replace(" ,", ",").strip(" ,")


def parent_by_prefix(code: str, thesaurus: Thesaurus) -> list[str]:
    """E11.9 is under E11."""
    if not re.fullmatch(r"[A-Z]\d\w\.\w{1,4}", code):
        return []
    return [code[:end] for end in range(len(code) - 1, 2, -1) if code[:end] in thesaurus][:1]
