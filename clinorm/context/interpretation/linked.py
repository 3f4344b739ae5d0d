"""ICD codes that may not stand beside each other, since the list has one code for both problems."""

from collections.abc import Sequence
from functools import lru_cache

_DIABETES = "E10 E11 E13 E14"
_UNCOMPLICATED = "E109 E119 E139 E149"
# The beginnings of codes, and of those beside which they may be the wrong ones.
_CHANGED_BY = {
    "I10": "I11 I12 I13 I15",
    _UNCOMPLICATED: "E162 E872 G62 G63 H28 H35 H36 K3184 L97 N08 N289",
    "E162 G629 H350 H352 K3184 N289": _DIABETES,
    "D649": "D5 D63 E538 E611",
    "E538 E611": "D649",
    "F03": "G20 G30 G31",
    "L030": "B00",
    "H90": "H90",
    "D735 I60 I61 I62 M844": "V W0 W1",  # the codes are for what no accident caused
    "I2510": "I20",
    "I209": "I251",
    "I839": "L97",
    "J111 J101": "J12 J18",
    "J449": "J12 J13 J15 J18 J20 J22",
    "K219": "K20",
    "K802 K805": "K81 K830",
    "K20 K81 K830": "K21 K80",
    "K746": "F101 F102",
    "M545 M543": "M543 M545 M51",
    "N185 N186": "Z940",  # a transplant may have cured these
    "I42 I50": "Z941",
    "J44 J84": "Z942",
    "K703 K74": "Z944",
    "T07 T14": "S",
    "K259 K269 K279 K297 K573 K579": "K920 K921 K922 R58",
    "K409 K419 K429 K439 K469": "K56",
    "K37 K358": "K65",
    "R579": "A41",
    "J189": "U071 J09 J10 J11",
    "E039": "E890 Z908",
    "E10": "E11",
    "E11": "E10",
    "F32 F33": "F2 F31",
    "M139 M199": "L40 M05 M06 M10",
    "M81": "S22 S32 S52 S72",
    "Z34": "A B D E G I J K N O",
    "Z33 Z34": "O00 O01 O02 O03 O04 O06",
    "N133": "N20",
    "G81 Z8673": "G81 I69 R47 Z8673",
    "A B D5 D6 D7 E G H1 I J K L N R": "P Z38",  # a newborn's problems have a chapter of their own
}
# ICD-10-CM presumes these links, which the WHO's list wants stated.
_PRESUMED = {"I10": "I50 I517 N18", _UNCOMPLICATED: "I739 N18 R739", "D649": "N18"}


def changed_by_others(codes: Sequence[str], is_cm: bool) -> list[int]:
    """The places of the codes that another code of the same entry puts in doubt."""
    plain = [code.replace(".", "") for code in codes]
    return [
        at
        for at, code in enumerate(plain)
        if (rivals := _rivals(code, is_cm)) and any(other.startswith(rivals) for other in {*plain} - {code})
    ]


@lru_cache(maxsize=5_000)
def _rivals(code: str, is_cm: bool) -> tuple[str, ...]:
    rules = [*_CHANGED_BY.items(), *(_PRESUMED.items() if is_cm else ())]
    rivals = [other for own, others in rules if code.startswith((*own.split(),)) for other in others.split()]
    # Another code of the category may specify an unspecified one, and the WHO has codes for several injuries.
    if (code[3:4] == "9" and code[0] not in "RZ") or (code[:1] == "S" and not is_cm):
        rivals.append(code[:3])
    return tuple(rivals)
