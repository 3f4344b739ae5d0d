"""Turns a model's cue data into tables that can be looked up."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from clinorm.context.marks import CUES, Cue, Role
from clinorm.context.tokens import MINUS, tokens_of
from clinorm.languages.cues import Cues, expand

Phrase = tuple[str, ...]

# What signs do in every language.
_SIGNS: dict[Phrase, Cue] = {
    (",",): Cue("comma"),
    (";",): Cue("but"),
    (".",): Cue("stop"),
    ("/",): Cue("slash"),
    ("+",): Cue("and"),
    ("&",): Cue("and"),
    ("?",): Cue("suspected", opening=True, closing=True, after=True),
    (MINUS,): Cue("negated", opening=True, closing=True, after=True, weak=True),
}
_FLAGS = {"before": ("before", "opening"), "after": ("after", "closing")}
_WORD_ROLES: dict[str, Role] = {
    "links": "link",
    "resume": "resume",
    "bystander": "bystander",
    "unaffected": "unaffected",
    "qualifiers": "qualifier",
}


class Phrases:
    """`cues` gives each phrase its one role. Where a file lists a phrase under two, pseudo-cues win."""

    def __init__(self, data: Cues) -> None:
        self._data = data
        self.accented = frozenset(self._written("words", "accented"))
        self.abbreviations: set[str] = set()
        self._keys: dict[str, list[str]] = {}
        self.cues = dict(_SIGNS)

        for key, role in _WORD_ROLES.items():
            self._add("words", key, Cue(role))
        for key in ("within", "causes"):
            self._add("words", key, Cue("link", key))
        for key in data.get("separators", {}):
            self._add("separators", key, Cue(cast(Role, key)))
        for side in data.get("sides", {}):
            self._add("sides", side, Cue("side", side))
        for name in data.get("relatives", {}):
            self._add("relatives", name, Cue("family", name, True, True, True, True))
        for role in ("filler", "present", *sorted(CUES)):
            self._add_placed(role)
        self._add("words", "pseudo", Cue("pseudo"))

        self.lack = frozenset(self._phrases("words", "lack"))
        self.not_typos = frozenset(word for phrase in self._phrases("words", "not_typos") for word in phrase)
        self.generic = frozenset(map(" ".join, self._phrases("words", "generic")))
        # Words that hold their own cue, each with the keys of its two halves and the first one's length.
        self.glued: dict[str, tuple[Phrase, int]] = {}
        for role in sorted(CUES):
            self.cues[(f"#{role}",)] = Cue(role, opening=True, before=True)
            for head, *rest in self._phrases(role, "glued"):
                self.glued[head + "".join(rest)] = (f"#{role}", "".join(rest)), len(head)
        # How a thesaurus words each context, as in "antecedente familiar de".
        self.wordings = {role: list(self._written(role, "wording")) for role in CUES}

    def words_of(self, role: Role) -> frozenset[str]:
        return frozenset(" ".join(phrase) for phrase, cue in self.cues.items() if cue.role == role)

    def _add(self, section: str, key: str, cue: Cue) -> None:
        self.cues.update(dict.fromkeys(self._phrases(section, key), cue))

    def _add_placed(self, role: Role) -> None:
        flags: dict[Phrase, dict[str, Any]] = {}
        for key in self._data.get(role, {}).keys() - {"wording", "glued"}:
            for phrase in self._phrases(role, key):
                flags.setdefault(phrase, {}).update(dict.fromkeys(_FLAGS.get(key, (key,)), True))
        shared: dict[frozenset[str], Cue] = {}
        for phrase, flagged in flags.items():
            if role in ("negated", "suspected") and flagged.keys() & _FLAGS and "weak" not in flagged:
                flagged |= {"opening": True, "closing": True}  # at the wrong end it still means the same
            if "opening" in flagged or "closing" in flagged:
                if (names := frozenset(flagged)) not in shared:
                    shared[names] = replace(Cue(role), **flagged)
                self.cues[phrase] = shared[names]

    def _written(self, section: str, key: str) -> Iterator[str]:
        for pattern in self._data.get(section, {}).get(key, ()):
            yield from expand(pattern, self._data.get("classes", {}))

    def _phrases(self, section: str, key: str) -> Iterator[Phrase]:
        for written in self._written(section, key):
            keys: list[str] = []
            for word in written.split():
                if word not in self._keys:
                    self._keys[word] = [key for *_, key in tokens_of(word.rstrip("."), (), self.accented)]
                keys += self._keys[word]
                if word.endswith(".") and keys:
                    self.abbreviations.add(keys[-1])
            if keys:
                yield tuple(keys)
