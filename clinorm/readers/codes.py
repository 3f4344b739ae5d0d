"""Codes as they come out of spreadsheets, and the URIs of code systems."""

import re

from clinorm.errors import InvalidFile
from clinorm.icd.codes import ICD10, ICD10CM
from clinorm.readers.tables.columns import name_key

SNOMED = "http://snomed.info/sct"
ICD9CM = "http://hl7.org/fhir/sid/icd-9-cm"
UMLS = "http://www.nlm.nih.gov/research/umls"

# By the names that users, Athena and UMLS give them.
SYSTEMS = {
    name: uri
    for uri, names in {
        SNOMED: "snomed snomedct snomedctus sctspa sct",
        ICD10: "icd10 cie10",
        ICD10CM: "icd10cm cie10es cie10mc",
        ICD9CM: "icd9cm",
        "http://hl7.org/fhir/sid/icpc-2": "icpc2 ciap2",
        "http://loinc.org": "loinc lnc",
        "http://www.nlm.nih.gov/research/umls/rxnorm": "rxnorm",
        "http://id.nlm.nih.gov/mesh": "mesh msh mshspa",
        UMLS: "umls",
    }.items()
    for name in names.split()
}

_MANGLED = re.compile(
    r"\d[.,]\d+E\+?\d\d|\dE\+\d\d"  # rounded
    r"|\d{1,3}(?:[.,\s]\d{3}){2,}|\d+,\d+"  # with thousands marks or a decimal comma
    r"|\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}|#(?:N/[AD]|[A-Z¡¿/0]+[!?])",
    re.IGNORECASE,
)
MANGLED = "a code that a spreadsheet turned into a number like 1.63E+16, a date or an error"


def is_mangled(code: str) -> bool:
    return _MANGLED.fullmatch(code) is not None


def as_code(cell: str) -> str:
    """Without the `.0` that a data frame puts on a long number. A short one may be ICD-9's, and stays."""
    code = cell.strip()
    return code[:-2] if code.endswith(".0") and len(code) > 7 and code[:-2].isdigit() else code


def is_uri(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z]+:\S+", name) is not None


def system_uri(name: str | None, where: object) -> str | None:
    """The URI that a user means: their own, or that of a well-known name."""
    if not name or is_uri(name):
        return name or None
    if name_key(name) not in SYSTEMS:
        raise InvalidFile(f"{where}: the system {name[:50]!r} is not a URI, icd10, icd10cm, icd9cm or snomed")
    return SYSTEMS[name_key(name)]


def without_semantic_tag(name: str) -> str:
    """A SNOMED CT fully specified name without its closing `(disorder)`."""
    return re.sub(r" \([^()]+\)$", "", name)
