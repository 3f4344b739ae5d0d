"""Turns a model's cue data into tables that can be looked up."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from clinorm.context.cues.marks import CAUSE, CONTEXTS, DASH_BETWEEN, TIMES, Cue, Role
from clinorm.context.cues.tokens import DASH, EMPTY, MINUS, NUMBER, PLUS, TICK, UNREAD, tokens_of
from clinorm.languages.cues import Cues, expand
from clinorm.text.fold import fold

Phrase = tuple[str, ...]

# What signs do in every language.
SIGNS: dict[str, Cue] = {
    ",": Cue("comma"),
    "-": DASH_BETWEEN,
    ":": Cue("colon"),
    ";": Cue("stop"),
    ".": Cue("stop"),
    "/": Cue("slash"),
    "+": Cue("and"),
    "&": Cue("and"),
    "?": Cue("suspected", opening=True, closing=True, after=True),
    MINUS: Cue("negated", opening=True, closing=True, after=True, weak=True),
    PLUS: Cue("present", opening=True, closing=True, after=True),
    DASH: Cue("negated", closing=True, after=True, weak=True, unsure=True),
    EMPTY: Cue("negated", opening=True, closing=True, before=True, unsure=True),
    TICK: Cue("present", opening=True, closing=True, before=True),
    UNREAD: Cue("sign", opening=True, closing=True),
}
_FLAGS = {"before": ("before", "opening"), "after": ("after", "closing")}
_WORD_CUES = {
    "links": Cue("link"),
    "resume": Cue("resume"),
    "bystander": Cue("bystander"),
    "unaffected": Cue("unaffected"),
    "qualifiers": Cue("qualifier"),
    "within": Cue("link", "within"),
    "causes": Cue("link", "causes"),
    "due_to": CAUSE,
}


class Phrases:
    """`cues` gives each phrase its one role. Where a file lists a phrase under two, the later here wins."""

    def __init__(self, data: Cues) -> None:
        self._data = data
        self.accented = frozenset(self.written("words", "accented"))
        self.abbreviations = set(map(fold, self.written("words", "abbreviations")))
        self._keys = {"#": [NUMBER], ":": [":"]}
        self.cues: dict[Phrase, Cue] = {(sign,): cue for sign, cue in SIGNS.items()}

        # Phrases that add nothing to an ICD code with one of these beginnings.
        self.implied: dict[Phrase, tuple[str, ...]] = {}
        for beginning in data.get("implied", {}):
            self._add("implied", beginning, Cue("detail", "implied"))
            for phrase in self.of("implied", beginning):
                self.implied[phrase] = (*self.implied.get(phrase, ()), beginning)
        for key, cue in _WORD_CUES.items():
            self._add("words", key, cue)
        for key in data.get("separators", {}):
            self._add("separators", key, Cue(cast(Role, key)))
        for side in data.get("sides", {}):
            self._add("sides", side, Cue("side", side))
        for name in data.get("relatives", {}):
            self._add("relatives", name, Cue("family", name, True, True, True, True))
        self._add_placed("filler")
        self._add("filler", "weak", Cue("detail", "other"))
        for kind in data.get("details", {}):
            self._add("details", kind, Cue("detail", kind))
        for role in ("present", *sorted(TIMES), *sorted(CONTEXTS)):
            self._add_placed(role)
        self._add("words", "pseudo", Cue("pseudo"))

        self.lack = frozenset(self.of("words", "lack"))
        self.not_typos = frozenset(word for phrase in self.of("words", "not_typos") for word in phrase)
        # Words that hold their own cue, each with the keys of its two halves and the first one's length.
        self.glued: dict[str, tuple[Phrase, int]] = {}
        for role in sorted(CONTEXTS):
            self.cues[(f"#{role}",)] = Cue(role, opening=True, before=True, one_word=True)
            for head, *rest in self.of(role, "glued"):
                self.glued[head + "".join(rest)] = (f"#{role}", "".join(rest)), len(head)

    def written(self, section: str, key: str) -> Iterator[str]:
        for pattern in self._data.get(section, {}).get(key, ()):
            yield from expand(pattern, self._data.get("classes", {}))

    def of(self, section: str, key: str) -> Iterator[Phrase]:
        for written in self.written(section, key):
            keys: list[str] = []
            for word in written.split():
                if word not in self._keys:
                    self._keys[word] = [key for *_, key in tokens_of(word.rstrip("."), (), self.accented)]
                keys += self._keys[word]
                if word.endswith(".") and keys:
                    self.abbreviations.add(keys[-1])
            if keys:
                yield tuple(keys)

    def wordings(self, section: str, key: str) -> frozenset[str]:
        return frozenset(map(" ".join, self.of(section, key)))

    def endings(self, key: str) -> tuple[str, ...]:
        return tuple(self.wordings("endings", key))

    def _add(self, section: str, key: str, cue: Cue) -> None:
        self.cues.update(dict.fromkeys(self.of(section, key), cue))

    def _add_placed(self, role: Role) -> None:
        flags: dict[Phrase, dict[str, Any]] = {}
        for key in self._data.get(role, {}).keys() - {"wording", "glued"}:
            for phrase in self.of(role, key):
                flags.setdefault(phrase, {}).update(dict.fromkeys(_FLAGS.get(key, (key,)), True))
        shared: dict[frozenset[str], Cue] = {}
        for phrase, flagged in flags.items():
            if role in ("negated", "suspected") and flagged.keys() & _FLAGS and "weak" not in flagged:
                flagged |= {"opening": True, "closing": True}  # at the wrong end it still means the same
            if "opening" in flagged or "closing" in flagged:
                if (names := frozenset(flagged)) not in shared:
                    shared[names] = replace(Cue(role), **flagged)
                self.cues[phrase] = shared[names]
