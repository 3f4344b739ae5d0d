"""Says an assertion in a Condition's statuses, without changing those that its sender gave."""

from clinorm.readers.conditions import STATUS_FIELDS, is_abated, status_values
from clinorm.readers.fhir import Json, objects_at
from clinorm_schemas.results import Result

CLINICAL = "http://terminology.hl7.org/CodeSystem/condition-clinical"
VERIFICATION = "http://terminology.hl7.org/CodeSystem/condition-ver-status"

_OVER = ("inactive", "resolved", "remission")
_DOUBTED = ("provisional", "differential", "unconfirmed")
_SYSTEMS = {"clinicalStatus": CLINICAL, "verificationStatus": VERIFICATION}
_CODES = {
    "clinicalStatus": (*_OVER, "active", "recurrence", "relapse"),
    "verificationStatus": (*_DOUBTED, "refuted", "confirmed"),
}
# The statuses in which FHIR says each assertion. The first field is the one that a sender says it in.
STATED: dict[str, dict[str, tuple[str, ...]]] = {
    "negated": {"verificationStatus": ("refuted",), "clinicalStatus": _OVER},
    "suspected": {"verificationStatus": _DOUBTED},
    "history": {"clinicalStatus": _OVER},
}


def contradicted(base: Json, reading: str, result: Result) -> list[str]:
    """The sender's statuses that cannot stand beside our reading."""
    said = result.get("assertion", "present")
    if reading == said:
        return []
    wanted = STATED.get(reading, {})
    return [
        name
        for name in STATUS_FIELDS
        if name in base
        and (
            not _standard(base, name, wanted[name])
            if name in wanted
            else name == "verificationStatus" and said in ("negated", "suspected")
        )
    ]


def with_statuses(base: Json, reading: str | None, result: Result, as_sent: bool = False) -> Json:
    """Fills in the statuses that are missing, and puts FHIR's code beside a sender's own word for one."""
    condition, stated = dict(base), STATED.get(reading or "", {})
    decisive = next(iter(stated), None) if reading == result.get("assertion") else None
    defaults = {name: codes[0] for name, codes in stated.items()}
    if is_abated(base) or reading == result.get("assertion") == "history":
        defaults["clinicalStatus"] = "resolved"  # a text's past tense shows no more than `inactive`
    elif not (as_sent or result.get("unknown_status")):
        defaults.setdefault("clinicalStatus", "active")  # con-3 wants one on every problem-list item
    for name, system in _SYSTEMS.items():
        if name not in base:
            if name in defaults:
                condition[name] = concept_of(system, defaults[name])
            continue
        given = base[name] if isinstance(base[name], dict) else {"text": str(base[name])}
        codings = objects_at(given, "coding")
        if not any(coding.get("system") == system for coding in codings):
            code = _standard(base, name, _CODES[name]) or (stated[name][0] if name == decisive else None)
            if not code and name == "clinicalStatus" and not result.get("unknown_status"):
                code = None if result.get("assertion") else "active"
            codings += [{"system": system, "code": code}] if code else []
        condition[name] = given | {"coding": codings} if codings else given
    return condition


def _standard(condition: Json, field: str, codes: tuple[str, ...]) -> str | None:
    values = [value.lower() for value in status_values(condition, field)]
    return next((code for code in codes if code in values), None)


def concept_of(system: str, code: str) -> Json:
    return {"coding": [{"system": system, "code": code}]}
