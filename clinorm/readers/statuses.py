"""Reads the statuses that a sender gives a problem."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from clinorm.languages.messages import MEANINGS, status_words
from clinorm.readers.tables.columns import name_key
from clinorm_schemas.entries import Fields

Meaning = Literal["withdrawn", "family", "negated", "suspected", "history", "present"]
Status = tuple[str, Sequence[str]]  # a field's name, and the codes and texts in which it says one thing

_SNOMED: dict[str, Meaning] = {
    **dict.fromkeys(["55561003", "410605003", "90734009"], "present"),
    **dict.fromkeys(["415684004", "410590009", "410592001"], "suspected"),
    **dict.fromkeys(["413322009", "73425007", "277022003"], "history"),
    "410516002": "negated",
    "723510000": "withdrawn",
}
_SHOWN = 200  # characters of a status that is not understood


class Statuses:
    """The usual words, under a site's own: `{"03": "negated"}`, or `{"PRB-14=C": "history"}`."""

    def __init__(self, own: Mapping[str, Meaning] | None = None, site_pack: Path | None = None) -> None:
        usual = {_key(word): meaning for word, meaning in status_words(site_pack).items()}
        self._usual = usual | _SNOMED
        self._own = {_key(value): meaning for value, meaning in (own or {}).items()}

    def meaning(self, field: str, values: Sequence[str]) -> Meaning | None:
        """None if no value is known."""
        keys = [_key(value) for value in values if value]
        own = self._own
        found = own and {
            own.get(_key(f"{field}={value}")) or own.get(_key(value)) for value in values if value
        }
        return _strongest(found or ()) or _strongest({self._usual.get(key) for key in keys})

    def read(self, statuses: Iterable[Status]) -> Fields:
        """An entry's `withdrawn`, or its `assertion` and `unknown_status`.

        An active or confirmed status gives none, since systems fill those in by default: the text decides.
        """
        meanings, unknown = set(), []
        for field, values in statuses:
            if any(values):
                meanings.add(meaning := self.meaning(field, values))
                if meaning is None:
                    unknown.append(f"{field}={' '.join(dict.fromkeys(filter(None, values)))}"[:_SHOWN])
        strongest = _strongest(meanings)
        if strongest == "withdrawn":
            return {"withdrawn": True}
        fields: Fields = {} if strongest in (None, "present") else {"assertion": strongest}
        if "family" in meanings and strongest != "family":  # no one assertion says both
            return {"assertion": "family", "unknown_status": f"family, {strongest}"}
        return fields | {"unknown_status": "; ".join(unknown[:5])} if unknown else fields


def _strongest(meanings: Iterable[str | None]) -> Any:
    return next((meaning for meaning in MEANINGS if meaning in meanings), None)


@lru_cache(1000)
def _key(value: str) -> str:
    """A question mark is kept: "confirmed?" is not confirmed. So is a value that is only signs."""
    return (name_key(value) or value.strip()) + "?" * ("?" in value)
