"""A relative, as the cues name them, in HL7's RoleCode system."""

from clinorm.readers.fhir import Json

SYSTEM = "http://terminology.hl7.org/CodeSystem/v3-RoleCode"

_ROLES = {
    "MTH": "mother madre mère",
    "FTH": "father padre père",
    "PRN": "parents padres",
    "BRO": "brother hermano frère",
    "SIS": "sister hermana sœur",
    "SIB": "sibling",
    "SONC": "son hijo fils",
    "DAUC": "daughter hija fille",
    "GRMTH": "grandmother abuela grand-mère",
    "GRFTH": "grandfather abuelo grand-père",
    "GRPRN": "grandparent grands-parents",
    "AUNT": "aunt tía tante",
    "UNCLE": "uncle tío oncle",
    "COUSN": "cousin cousine primo prima",
    "NIECE": "niece sobrina nièce",
    "NEPHEW": "nephew sobrino neveu",
    "GRNDSON": "nieto",
    "GRNDDAU": "nieta",
}
_CODES = {word: code for code, words in _ROLES.items() for word in words.split()}


def relationship(relative: str) -> Json:
    """`FAMMEMB`, any family member, for one that is not named or not known."""
    coding = [{"system": SYSTEM, "code": _CODES.get(relative, "FAMMEMB")}]
    return {"coding": coding, "text": relative} if relative else {"coding": coding}
