"""Definitions as words: those that carry meaning, and the phrase that each opens with."""

from functools import cache
from itertools import takewhile
from typing import NamedTuple

from clinorm.languages.lexicon import Lexicon
from clinorm.text.fold import fold

LONGEST_OPENING = 6

# Model-written and folded. They add to the lexicon's stop words, which are chosen for short entries:
# whole sentences also have pronouns, auxiliaries and the verbs that definitions are built on.
_FUNCTION_WORDS = {
    "en": """about after all also any are as be been being between both but by called can caused causes
        characterised characterized could defined do does due during each either from had has have how if into
        involves involving it its known located many marked may more most occurs often one other others refers
        resulting results some such than that their them there these they this those through usually very were
        what when where whereby wherein which while who whose will with within you your""",
    "es": """a al algunas algunos ante caracteriza caracterizada caracterizado causada causado como con cual
        cuando cuya cuyo de debida debido del desde donde durante e el en entre es esta estan este esto ha han
        hay la las le lo los mas muy o otra otras otro otros para pero por produce puede pueden que se ser si
        sobre son su suele sus tambien tiene u un una unas unos usted y""",
    "fr": """aussi autre autres avec c caracterise caracterisee caracterisees caracterises causee ce ces cet
        cette chez comme dans dont due elle elles entre est etre fait il ils laquelle lequel leur leurs liee
        lorsque mais n ne on ont peut peuvent plus provoquee qu quand que qui s sa se ses si son sont souvent
        tres vos votre vous y""",
}


class Words(NamedTuple):
    spellings: list[str]  # folded, without function words
    stems: list[str]  # of the same words; the lexicon's synonyms share one
    opening: int  # how many of them are the first phrase: the broader concept, or the headword itself


class WordReader:
    def __init__(self, language: str) -> None:
        self.lexicon = Lexicon.of(language)
        self._stops = self.lexicon.stops | set(_FUNCTION_WORDS.get(base_language(language), "").split())
        classes = [[self.lexicon.stem(word) for word in line.split()] for line in self.lexicon.synonyms]
        self._heads = {stem: members[0] for members in classes for stem in members}
        self._stem = cache(self._class_stem)

    def definition(self, text: str) -> Words:
        tokens = fold(text).split()
        spellings = [token for token in tokens if token not in self._stops]
        first = tokens.index(spellings[0]) if spellings else 0
        opening = takewhile(lambda token: token not in self._stops, tokens[first : first + LONGEST_OPENING])
        return Words(spellings, list(map(self._stem, spellings)), len(list(opening)))

    def term(self, text: str) -> frozenset[str]:
        """A term's stems in no order, with types as numbers or letters: "hepatitis a", "type ii"."""
        tokens = fold(text.replace("'s", "").replace("’s", "")).split()
        words: list[str] = []
        for place, token in enumerate(tokens):
            type_ = self.lexicon.type_of(tokens, place) if len(token) == 1 else None
            words += [type_] if type_ else self.lexicon.words(token)
        return frozenset(self._heads.get(word, word) for word in words)

    def _class_stem(self, word: str) -> str:
        stem = self.lexicon.stem(word)
        return self._heads.get(stem, stem)


def base_language(language: str) -> str:
    return language.replace("_", "-").split("-")[0].lower()
