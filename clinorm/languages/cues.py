"""Reads cue files: the words with which a language negates, doubts, dates and separates problems."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from clinorm.errors import InvalidFile
from clinorm.languages.pack import Pack, read_site_files

# Section -> key -> phrases. A model keeps this in its manifest.
Cues = dict[str, dict[str, list[str]]]

MAX_PHRASES_A_PATTERN = 10_000

_PLACES = ("before", "after", "opening", "closing")
_KINDS = ("weak", "qualifying", "one_word", "lists", "maybe_lists", "unsure")
_CUE_KEYS = (*_PLACES, *_KINDS, "glued", "wording")
# Section -> its keys, or None where the file chooses them.
_SECTIONS: dict[str, tuple[str, ...] | None] = {
    "classes": None,
    "negated": _CUE_KEYS,
    "suspected": _CUE_KEYS,
    "history": (*_CUE_KEYS, "ongoing"),
    "family": _CUE_KEYS,
    "other_person": _CUE_KEYS,
    "hypothetical": _CUE_KEYS,
    "dated": _PLACES,
    "recent": _PLACES,
    "studied": _PLACES,
    "present": _PLACES,
    "filler": (*_PLACES, "weak"),
    "details": ("severity", "stage", "control", "onset", "unspecified", "other"),
    "implied": None,
    "treatment": ("current", "past", "doses"),
    "pregnancy": ("words", "wording"),
    "endings": ("drugs", "diseases", "adjectives", "surgery"),
    "relatives": None,
    "sides": ("left", "right", "bilateral"),
    "separators": ("and", "or", "nor", "but"),
    "words": (
        "pseudo",
        "links",
        "resume",
        "bystander",
        "qualifiers",
        "generic",
        "lack",
        "not_typos",
        "unaffected",
        "within",
        "causes",
        "due_to",
        "accented",
        "tested",
        "abbreviations",
    ),
}
_CHOICE = re.compile(r"\(([^()]*)\)|\{([^{}]*)\}")


def read_cues(language: str, extra_paths: Iterable[str | Path] = ()) -> Cues:
    """The bundled cues of a language, extended by a site's files. Empty if there are neither."""
    return cues_of(Pack(language, read_site_files((), map(Path, extra_paths))))


def cues_of(pack: Pack) -> Cues:
    cues: Cues = {}
    for file, document in pack.tables("cues.toml"):
        try:
            _extend(cues, document)
        except ValueError as error:
            raise InvalidFile(f"{file} is not a valid cue file: {error}") from None
    return cues


def expand(pattern: str, classes: Mapping[str, list[str]], depth: int = 0) -> Iterator[str]:
    """Every phrase that a pattern stands for: `(a|b|)` is a choice, and `{name}` any phrase of a class."""
    choice = _CHOICE.search(pattern)
    if choice is None:
        yield pattern
        return
    if depth > 50:
        raise ValueError("a class refers to itself")
    if choice[2] is not None and choice[2] not in classes:
        raise ValueError(f"[classes] has no {choice[2]!r}")
    for option in choice[1].split("|") if choice[2] is None else classes[choice[2]]:
        yield from expand(pattern[: choice.start()] + option + pattern[choice.end() :], classes, depth + 1)


def _extend(cues: Cues, document: dict[str, Any]) -> None:
    for section, table in document.items():
        if section not in _SECTIONS or not isinstance(table, dict):
            raise ValueError(f"{section!r} is not one of the sections {', '.join(_SECTIONS)}")
        for key, value in table.items():
            if (keys := _SECTIONS[section]) is not None and key not in keys:
                raise ValueError(f"[{section}] takes {', '.join(keys)}, not {key!r}")
            patterns = value if isinstance(value, list) else [value]
            if not all(isinstance(pattern, str) for pattern in patterns):
                raise ValueError(f"[{section}] {key} must be a list of quoted phrases")
            cues.setdefault(section, {}).setdefault(key, []).extend(patterns)
    for table in cues.values():
        for patterns in table.values():
            for pattern in patterns:
                _check(pattern, cues.get("classes", {}))


def _check(pattern: str, classes: Mapping[str, list[str]]) -> None:
    for count, phrase in enumerate(expand(pattern, classes)):
        if re.search(r"[(){}|]", phrase):
            raise ValueError(f"{pattern!r} has an unmatched bracket, or a | outside brackets")
        if count == MAX_PHRASES_A_PATTERN:
            raise ValueError(f"{pattern!r} stands for more than {MAX_PHRASES_A_PATTERN:,} phrases")
