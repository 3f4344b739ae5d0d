"""All that is fixed when a model is loaded: its cues, its word lists and its concepts' names."""

from clinorm.context.cues.marks import CONTEXTS
from clinorm.context.cues.scanner import Scanner
from clinorm.context.details import Details
from clinorm.context.names import Names
from clinorm.icd.codes import ICD10CM
from clinorm.languages.cues import Cues
from clinorm.match.matcher import Match, Matcher


class Language:
    def __init__(self, matcher: Matcher, cues: Cues) -> None:
        self.matcher, self.concepts = matcher, matcher.concepts
        self.scanner = Scanner(cues, matcher)
        self.phrases = phrases = self.scanner.phrases
        self.names = Names(self.scanner, matcher.concepts)
        self.details = Details(self.names, phrases, matcher.concepts.is_icd, matcher.is_partial)
        self.is_cm = any(system == ICD10CM for system, _ in matcher.concepts.systems)
        # A part of an entry is less often a problem than a whole entry is, so it may err half as often.
        self.sure_part = (1 + matcher.model.threshold) / 2
        self.has_cues = bool(cues.get("negated", {}).get("before"))
        short_forms = matcher.model.retriever.vocabulary.lexicon.short_forms
        self._initials = {short for short, meanings in short_forms.items() if " " in meanings[0]}
        self.generic = phrases.wordings("words", "generic")
        self.pregnancy = phrases.wordings("pregnancy", "words")
        self.diseases = phrases.endings("diseases")
        self.adjectives = phrases.endings("adjectives")
        self.plurals = tuple(ending for ending in self.adjectives if ending.endswith(("as", "os", "es")))
        self.surgery = phrases.endings("surgery")
        # How a thesaurus words each context, as in "antecedente familiar de".
        self.wordings = {name: list(phrases.written(name, "wording")) for name in (*CONTEXTS, "pregnancy")}

    def is_one_name(self, match: Match, wording: str, parts: list[str]) -> bool:
        """Whether a wording with separators is surely its match's. History files "hta y dm" under one."""
        code = match.candidates[0]["code"]
        if match.known and (wording in self.names.wordings(code) or match.reason == "not_a_valid_code"):
            return True
        known = [part in self.matcher.known for part in parts]
        return not any(known) or (not all(known) and self.names.has_words(code, wording.split()))

    def is_short_form(self, wording: str) -> bool:
        """Whether it stands for several words, with or without a type: "hta", "dm2"."""
        return wording.rstrip("0123456789") in self._initials
