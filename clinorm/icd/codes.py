"""The form of an ICD-10 code. Lists spell one code in several ways: I10 and I10X, J45.9 and J459."""

import re
from collections.abc import Iterator

ICD10 = "http://hl7.org/fhir/sid/icd-10"
ICD10CM = "http://hl7.org/fhir/sid/icd-10-cm"
EDITIONS = (ICD10, ICD10CM)

# A dagger or an asterisk marks a code as cause or manifestation, and a dash holds an empty place.
_CODE = re.compile(r"([A-Z](?:\d[0-9A-Z]|A0)) ?[.,]? ?([0-9A-Z]{0,4}?)[X-]*[†*+]?")


def standard(code: str) -> str | None:
    """The dotted form without padding, or None for what is no ICD-10 code."""
    found = _CODE.fullmatch(code.upper().replace(" ", ""))
    return found and (f"{found[1]}.{found[2]}" if found[2] else found[1])


def as_published(code: str, system: str | None) -> str:
    """A code as its system writes it, which is how FHIR must carry it."""
    return (system in EDITIONS and standard(code)) or code


def broader(code: str) -> Iterator[str]:
    """The codes above a standard code, nearest first: E11.6 and E11 for E11.65."""
    for end in range(len(code) - 1, 2, -1):
        if code[end - 1] not in ".X" or end == 3:
            yield code[:end]
