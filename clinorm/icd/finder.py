"""Finds a thesaurus's code from the way that it was typed."""

from collections.abc import Collection
from functools import cached_property

from clinorm.icd.codes import standard


class CodeFinder:
    """`i10` and `I10X` for I10; `E119`, `E11,9` and `E 11.9` for E11.9."""

    def __init__(self, codes: Collection[str]) -> None:
        self._codes = codes

    def __call__(self, typed: str) -> str | None:
        return typed if typed in self._codes else self._loose.get(_loose_form(typed))

    @cached_property
    def _loose(self) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for code in self._codes:
            key = _loose_form(code)
            found[key] = None if key in found else code
        return found


def _loose_form(code: str) -> str:
    # Only in ICD-10 is the dot's place fixed: elsewhere 25.0 and 250 are different codes.
    return standard(code) or code.strip().upper()
