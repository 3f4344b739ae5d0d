"""Reads the status that a sender gives a problem as an assertion."""

from collections.abc import Iterable

from clinorm.readers.tables.columns import name_key
from clinorm_schemas.results import Assertion

# FHIR's codes, SNOMED CT's, and the words that sites put in HL7 v2's user-defined tables. Strongest first.
_WORDS: dict[Assertion, str] = {
    "negated": "refuted ruledout excluded descartado descartada refutado 410516002",
    "suspected": "provisional differential unconfirmed suspected probable possible ruleout "
    "sospecha presuntivo diferencial noconfirmado posible 415684004 410590009",
    "history": "resolved inactive resuelto resuelta inactivo inactiva pasivo 413322009 73425007",
}
_STATUSES = {assertion: frozenset(words.split()) for assertion, words in _WORDS.items()}


def assertion_of(statuses: Iterable[str]) -> Assertion | None:
    """None for `active` or `confirmed`, which senders fill in by default: the text then decides."""
    keys = {name_key(status) for status in statuses if status}
    return next((assertion for assertion, words in _STATUSES.items() if keys & words), None)
