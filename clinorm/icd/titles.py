"""The wordings that an ICD title stands for, in English and Spanish.

Nobody types "Heart failure, unspecified" or "Essential (primary) hypertension". In ICD, "unspecified" and
NOS mark the code for a condition named with no further detail, and words in brackets may be left out.
"""

import re
from collections.abc import Iterator

MAX_TITLE = 300  # characters
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
# "Gonarthrosis [arthrosis of knee]". After a comma, or with a preposition, a bracket explains only a part.
_SYNONYM = re.compile(r"[^\[,]+ \[(?!(?:any|from|of|in|with|del|en|con) )([^\[\],]+ [^\[\],]+)\]")
# "Unspecified site" says nothing, so all of it goes. In "unspecified knee", the knee stays.
_NOTHING = (
    "site|part|side|eye|ear|organism|type|cause|severity|stage|depth|trimester|laterality"
    "|localizaci[oó]n|sitio|lugar|zona|parte|lado|ojo|o[ií]do|(?:micro)?organismo|tipo|causa|gravedad|estadio"
    "|trimestre"
)
_UNSPECIFIED = (
    r"(?:unspecified|not specified|not otherwise specified|no especificad[oa]s?|no especif\.?(?!\w)"
    r"|sin especificar|sin otra especificaci[oó]n)"
)
UNSPECIFIED = re.compile(rf"\b{_UNSPECIFIED}|\b(?:NOS|NEOM|SAI)\b", re.IGNORECASE)
_NO_DETAIL = re.compile(
    r",? \b(?:NOS|NEOM|SAI|NEC|NCOP|not elsewhere classified"
    r"|no clasificad[oa]s? (?:en otra parte|bajo otro concepto))\b"
    rf"|, (?:(?:(?:de |en )?(?:{_NOTHING}) )?{_UNSPECIFIED}|unspecified (?:{_NOTHING}))"
    r"(?=,|$| with| con | sin )"
    rf"|,? (?:de |en )?(?:{_NOTHING}) no especificad[oa]$"
    r"|, (?:not applicable or unspecified|no aplicable o no especificado)$"  # which fetus
    r"|, (?:uncomplicated|sin complicaciones|no complicad[oa])(?=,|$)"
    r"|,? (?:sin menci[oó]n de|without mention of) [^,]*$"
    r"|\bunspecified (?:site|part|type) of | of unspecified (?:site|(?:cell )?type)(?=,|$)"
    rf"|(?<! and )(?<! or )(?<! y )(?<! o )(?<! las )(?<! los )(?<! la )"
    rf"\b{_UNSPECIFIED}(?! (?:or|and|as|como|y|o)\b)",
    re.IGNORECASE,
)
WITH = re.compile(r",? (?:with|without|con|sin) ", re.IGNORECASE)
WITHOUT = re.compile(r",? (?:without|sin) ", re.IGNORECASE)
# Every injury has a code for each kind of encounter, which an entry never states.
INITIAL_ENCOUNTER = re.compile(r", (?:initial encounter|contacto inicial)", re.IGNORECASE)
_ENCOUNTER = re.compile(
    rf"{INITIAL_ENCOUNTER.pattern}|, (?:subsequent encounter|sequela$|contacto sucesivo|secuela$)",
    re.IGNORECASE,
)


def plain_wordings(terms: list[str]) -> list[str]:
    """The first is that of the first title, with all that can go left out."""
    titles = (term for term in terms if len(term) <= MAX_TITLE and not _ENCOUNTER.search(term))
    return list(dict.fromkeys(wording for title in titles for wording in _plain(title) if wording))


def _plain(title: str) -> Iterator[str]:
    optional = [
        found for found in _BRACKETED.finditer(title) if found[0].lower() not in ("(s)", "(a)", "(es)")
    ]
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
    if found := _SYNONYM.fullmatch(title):
        forms.append(found[1])
    for form in forms:
        yield " ".join(_NO_DETAIL.sub("", " ".join(form.split())).split()).replace(" ,", ",").strip(" ,")
