"""Recovers the sources of a format 1 model, which kept only what it had derived from them."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import orjson

from clinorm.icd.codes import EDITIONS
from clinorm.icd.titles import WITHOUT, plain_wordings
from clinorm.icd.tree import arrange
from clinorm.languages.cues import read_cues
from clinorm.languages.pack import base_language
from clinorm.model.file import ModelFile
from clinorm.model.sources import Sources
from clinorm.text.fold import fold
from clinorm.thesaurus import Concept, HistoryRow, Thesaurus, with_descendants
from clinorm_trainer.corpus.history import count_history
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.rules import WordPair

# By language: its short forms, and how many patterns each list of cues had. A site's came after those.
_BUNDLED = Path(__file__).with_name("bundled_in_format_1.json")
_LONGEST_INITIALS = 5


class _Stored:
    def __init__(self, file: ModelFile) -> None:
        self._arrays = {
            re.sub(r"^model\.(scorer\.)?(knowledge\.)?", "", k): v for k, v in file.arrays.items()
        }
        self.language = file.manifest["language"]
        self.bundled = orjson.loads(_BUNDLED.read_bytes()).get(base_language(self.language), {})
        self.codes, self.texts = self.data("concepts.codes"), self.data("texts")
        self.terms = self["terms.records"][["concept", "uses", "proposed"]].tolist()

    def __getitem__(self, name: str) -> np.ndarray:
        return self._arrays[name]

    def data(self, name: str) -> Any:
        return orjson.loads(self[name].data)


def sources_of(file: ModelFile, decided: Collection[HistoryRow] = ()) -> Sources:
    """The file does not say which rows were decisions: `decided` names any that are known to be."""
    stored, manifest = _Stored(file), file.manifest
    thesaurus = _thesaurus(stored)
    merged = arrange(thesaurus)
    codes = [merged.get(code, code) for code in stored.codes]
    rows = [
        HistoryRow(text, codes[concept])
        for text, (concept, uses, _) in zip(stored.texts, stored.terms, strict=True)
        for _ in range(uses)
    ]
    Random(0).shuffle(rows)  # their order is lost, and a fold must not take whole concepts
    chosen = {(fold(text), merged.get(code, code)) for text, code in decided}
    history = count_history(rows, {row for row in set(rows) if (fold(row.text), row.code) in chosen}, 0)
    reviewed = {codes[number] for number in np.flatnonzero(stored["concepts.is_always_reviewed"])}
    categories = {code for code in reviewed if not thesaurus[code].selectable}
    reviewed |= with_descendants(categories, {code: concept.parents for code, concept in thesaurus.items()})
    forced, vetoed = _word_pairs(stored)
    cues = _site_cues(stored, manifest["cues"])
    options = TrainingOptions(
        stored.language,
        manifest["threshold"],
        site_files={"cues.toml": {"the site's cues": cues}} if cues else {},
        always_review=sorted(reviewed),
        forced=forced,
        vetoed=vetoed,
        encoder=manifest["encoder"]["name"] if "encoder" in manifest else None,
        decisions=manifest["decisions"],
        inputs=manifest["inputs"],
    )
    return Sources(thesaurus, history, [], asdict(options))


def _thesaurus(stored: _Stored) -> Thesaurus:
    systems, maps = stored.data("concepts.systems"), stored.data("concepts.mappings")
    details, thesaurus = stored["concepts.details.values"], {}
    for number, (start, end) in enumerate(pairwise(stored["concepts.details.starts"].tolist())):
        code, (terms, parents) = stored.codes[number], orjson.loads(details[start:end].data)
        system, version = systems[stored["concepts.system_of"][number]]
        selectable = bool(stored["concepts.is_selectable"][number])
        thesaurus[code] = Concept(code, terms, system, version, parents, selectable, maps.get(code, []))
    own = {c.code: list(_not_generated(c, thesaurus)) for c in thesaurus.values() if c.system in EDITIONS}
    for code, terms in own.items():
        # ICD lists no initials of its own, and only a list's are doubted.
        initials = [term for term in terms[1:] if len(term) <= _LONGEST_INITIALS]
        thesaurus[code].terms, thesaurus[code].origins = terms, dict.fromkeys(initials, "site")
    for text, (concept, _, proposed) in zip(stored.texts, stored.terms, strict=True):
        if proposed:
            thesaurus[stored.codes[concept]].add(text, "site", proposed=True)
    return thesaurus


def _not_generated(concept: Concept, thesaurus: Thesaurus) -> Iterator[str]:
    """Leaves out each term that is only an earlier one with words cut, as training now cuts them anew.

    A code "without" something also got the wordings of the categories above it.
    """
    earlier, above = [], concept
    while WITHOUT.search(above.terms[0]) and above.parents and len(above.parents[0]) < len(above.code):
        above = thesaurus[above.parents[0]]
        earlier += above.terms
    for place, term in enumerate(concept.terms):
        if not place or not any(_is_cut_from(title, term) for title in earlier):
            yield term
            earlier.append(term)


def _is_cut_from(title: str, term: str) -> bool:
    """Format 1 cut some of what is cut today, and nothing else."""
    return _within(title, term) and any(_within(term, plain) for plain in plain_wordings([title]))


def _within(text: str, part: str) -> bool:
    """Whether the text has the part's words, in their order."""
    words = iter(fold(text).split())
    return all(word in words for word in fold(part).split())


def _site_cues(stored: _Stored, cues: dict[str, dict[str, list[str]]]) -> str:
    """As a cue file. A class that its patterns use, and that is no longer bundled, comes along."""
    counts, classes = stored.bundled.get("cue_counts", {}), read_cues(stored.language).get("classes", {})
    own = {
        (section, key): added
        for section, table in cues.items()
        for key, patterns in table.items()
        if (added := patterns[counts.get(f"{section}.{key}", 0) :])
    }
    patterns, seen = [pattern for added in own.values() for pattern in added], set(classes)
    for pattern in patterns:
        for name in sorted(set(re.findall(r"\{([^{}]*)\}", pattern)) - seen):
            seen.add(name)
            own["classes", name] = cues["classes"][name]
            patterns += cues["classes"][name]
    return "".join(f"{section}.{_toml(key)} = {_toml(added)}\n" for (section, key), added in own.items())


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _word_pairs(stored: _Stored) -> tuple[list[WordPair], list[WordPair]]:
    """A pair became a link between two words, or changed the meanings of a short form."""
    forced, vetoed = _short_form_pairs(stored)
    for found in stored.data("classes"):
        forced += [(found["words"][one], found["words"][other]) for one, other in found["forced"]]
    spelled = {
        word: token for token, word in stored.data("vocabulary.forms").items() if token[:2] == word[:2]
    }
    words = [spelled.get(word, word) for word in stored.data("vocabulary.words")]
    cells = np.flatnonzero(stored["words.distinct.weights"] == 1)  # no count of swaps gives as much
    rows = np.searchsorted(stored["words.distinct.starts"], cells, "right") - 1
    pairs = {
        (min(pair), max(pair)) for pair in zip(rows, stored["words.distinct.columns"][cells], strict=True)
    }
    return forced, vetoed + [(words[one], words[other]) for one, other in sorted(pairs)]


def _short_form_pairs(stored: _Stored) -> tuple[list[WordPair], list[WordPair]]:
    """The site's meanings are those that were neither bundled nor learned from the terms."""
    bundled, short_forms = (
        stored.bundled.get("short_forms", {}),
        stored.data("vocabulary.lexicon.short_forms"),
    )
    tokens: dict[int, set[str]] = defaultdict(set)
    for text, (concept, _, _) in zip(stored.texts, stored.terms, strict=True):
        tokens[concept].update(fold(text).split())
    users: dict[str, list[set[str]]] = defaultdict(list)
    for found in tokens.values():
        for token in found & short_forms.keys():
            users[token].append(found)

    def was_learned(token: str, words: list[str]) -> bool:
        return "".join(word[0] for word in words) == token and any(set(words) <= own for own in users[token])

    forced = []
    for token, meanings in short_forms.items():
        given = bundled.get(token, [])
        if any(m not in meanings for m in given) or not all(
            m in given or was_learned(token, m.split()) for m in meanings
        ):
            forced += [(token, meaning) for meaning in meanings]
    return forced, [(token, m) for token, given in bundled.items() if token not in short_forms for m in given]
