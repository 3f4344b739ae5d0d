"""Lemmas and parts of speech from spaCy, and the paper's three syntactic levels."""

from collections.abc import Callable, Sequence
from enum import StrEnum

from clinorm.errors import ClinormError
from clinorm.languages.pack import base_language

Tagged = list[tuple[str, str]]  # a text's lemmas, each with its Universal Dependencies part of speech
Tag = Callable[[Sequence[str]], list[Tagged]]


class Level(StrEnum):
    N = "N"  # nouns
    NA = "NA"  # and adjectives
    NAV = "NAV"  # and verbs


_PARTS = {"N": ("NOUN", "PROPN"), "A": ("ADJ",), "V": ("VERB",)}


def bag(tagged: Tagged, level: Level) -> frozenset[str]:
    kept = {part for letter in level for part in _PARTS[letter]}
    return frozenset(lemma.lower() for lemma, part in tagged if part in kept)


def installed_pipeline(language: str, installed: Sequence[str]) -> str:
    """The smallest of the language's pipelines."""
    language = base_language(language)
    own = [name for name in installed if name.startswith(f"{language}_")]
    if not own:
        example = "en_core_web_sm" if language == "en" else f"{language}_core_news_md"
        raise ClinormError(f"no spaCy pipeline for {language} is installed; run: spacy download {example}")
    return min(own, key=lambda name: ({"sm": 0, "md": 1, "lg": 2}.get(name.rpartition("_")[2], 3), name))


def spacy_tagger(language: str, pipeline: str | None = None) -> Tag:
    try:
        import spacy
    except ImportError as error:
        raise ClinormError(
            "the paper's method needs the `spacy` extra: in a clone, run pip install '.[spacy]'"
        ) from error
    name = pipeline or installed_pipeline(language, spacy.util.get_installed_models())
    nlp = spacy.load(name, exclude=["parser", "ner", "senter"])
    return lambda texts: [[(token.lemma_, token.pos_) for token in text] for text in nlp.pipe(texts)]
