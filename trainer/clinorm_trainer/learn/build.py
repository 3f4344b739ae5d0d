"""Builds the index and every table from a list of terms."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np
from spellchecker import SpellChecker

from clinorm.kernels.rows import Rows, symbol_rows
from clinorm.languages.lexicon import Lexicon
from clinorm.languages.pack import base_language
from clinorm.match.features.opposites import ConceptPoles, poles_of
from clinorm.match.retrieve.candidates import bag_hashes
from clinorm.match.retrieve.index import TRIGRAMS, Index, Sparse, Texts
from clinorm.match.retrieve.initials import Initials
from clinorm.match.retrieve.retriever import Retriever
from clinorm.match.tables import CONCEPT, MOST_WORDS, ORIGINS, TERM, Profiles, Terms
from clinorm.text.fold import fold
from clinorm.text.spelling import as_dictionary
from clinorm.text.vocabulary import Vocabulary
from clinorm_trainer.corpus.terms import Corpus, Term
from clinorm_trainer.learn.differences import Bag, Differences
from clinorm_trainer.learn.embedding import train_embedding
from clinorm_trainer.learn.maxent import fit_maxent
from clinorm_trainer.learn.short_forms import with_short_forms
from clinorm_trainer.learn.words import Links, word_table
from clinorm_trainer.options import TrainingOptions


class Built(NamedTuple):
    retriever: Retriever
    terms: list[Term]  # in the order of the retriever's tables
    links: Links


class _Variants(NamedTuple):
    """A concept's terms that have the same words, each with its words in order."""

    bag: Bag
    terms: list[tuple[Term, list[str]]]


def build(terms: Sequence[Term], corpus: Corpus, options: TrainingOptions) -> Built:
    """`terms` is the corpus's terms or a part of them; nothing else of the corpus's text is used."""
    # A link that nobody has confirmed may propose its concept, but teaches nothing about words.
    lexicon = with_short_forms(Lexicon.of(options.pack), [t for t in terms if t.teaches], options)
    # A vetoed word that no term has must still be known, or it could be taken for a slip of its rival.
    vetoed = [fold(phrase) for pair in options.vetoed for phrase in pair]
    listed, typed = (
        [term.wording for term in terms if (term.origin != "history") == own] for own in (True, False)
    )
    vocabulary = Vocabulary.of(listed + vetoed, lexicon, dictionary(options.language), typed)
    concepts = _group(terms, vocabulary)
    ordered = [pair for groups in concepts for variants in groups for pair in variants.terms]
    texts = Texts.of([words for _, words in ordered], vocabulary.numbers)
    table = _term_table(concepts, [term for term, _ in ordered], Rows(texts.starts, texts.numbers))
    concept_of, first = table.records["concept"].astype(np.int64), table.records["variants"] > 0
    index = Index.build(texts, len(vocabulary.words), concept_of, first)
    profiles = _profiles(table, corpus, vocabulary, index)
    bags = [[v.bag for v in groups if v.terms[0][0].teaches] for groups in concepts]
    links = Links(vocabulary, Differences.of(bags, Random(options.seed)), options)
    words = word_table(links, profiles, index)
    vectors = index.vectorize(texts)
    fit_maxent(words, table, index, vectors, links.classes, options.seed)
    initials = Initials.build([words for _, words in ordered], table.records, vocabulary.numbers)
    embedding = train_embedding(vectors, table, profiles, len(index.idf), options.seed)
    return Built(
        Retriever(vocabulary, words, table, profiles, index, initials, embedding),
        [t for t, _ in ordered],
        links,
    )


@cache
def dictionary(language: str) -> np.ndarray:
    """Everyday words, folded. There are none for a language that the library lacks."""
    code = base_language(language)
    return as_dictionary(map(fold, SpellChecker(code) if code in SpellChecker.languages() else ()))


def _group(terms: Sequence[Term], vocabulary: Vocabulary) -> list[list[_Variants]]:
    """By concept: its sets of words, the most used first."""
    found: dict[int, dict[Bag, _Variants]] = defaultdict(dict)
    number_of = vocabulary.numbers.__getitem__
    for term, reading in zip(terms, vocabulary.read([term.wording for term in terms]), strict=True):
        words = reading.words[:MOST_WORDS]
        bag = frozenset(map(number_of, words))
        found[term.concept].setdefault(bag, _Variants(bag, [])).terms.append((term, words))
    return [
        sorted(groups.values(), key=lambda v: -sum(t.uses for t, _ in v.terms)) for groups in found.values()
    ]


def _term_table(concepts: list[list[_Variants]], terms: list[Term], words: Rows) -> Terms:
    records = np.array(
        [
            (
                term.concept,
                term.uses,
                term.in_thesaurus,
                term.proposed,
                ORIGINS.index(term.origin),
                term.standing,
                0,
                0,
            )
            for term in terms
        ],
        TERM,
    )
    sizes = np.array([len(variants.terms) for groups in concepts for variants in groups])
    listed = sizes.cumsum() - sizes
    records["variants"][listed] = sizes
    records["vote"][listed] = np.sqrt(np.add.reduceat(records["uses"] + records["standing"], listed))
    hashes = bag_hashes(words)[listed]
    order = np.lexsort((-np.add.reduceat(records["uses"], listed), hashes))
    letters = symbol_rows([term.wording for term in terms])
    return Terms(records, words, letters, hashes[order], listed[order].astype(np.int32))


def _profiles(terms: Terms, corpus: Corpus, vocabulary: Vocabulary, index: Index) -> Profiles:
    size, concept_of, uses = len(corpus.codes), terms.records["concept"], terms.records["uses"]
    listed = np.flatnonzero(terms.records["variants"])
    records = np.zeros(size, CONCEPT)
    records["first_term"] = np.searchsorted(concept_of, np.arange(size))
    records["terms"] = np.bincount(concept_of, minlength=size)
    records["bags"] = np.bincount(concept_of[listed], minlength=size)
    records["uses"] = np.bincount(concept_of, uses, size)
    records["history_wordings"] = np.bincount(concept_of, uses > 0, size)
    records["used_once"] = np.bincount(concept_of, uses == 1, size)
    records["starter_terms"] = np.bincount(
        concept_of, terms.records["origin"] == ORIGINS.index("starter"), size
    )
    records["family"] = corpus.families
    records["family_uses"] = np.bincount(corpus.families, records["uses"])[corpus.families]
    records["code_length"] = [len(code) for code in corpus.codes]

    bags, width = terms.words.take(listed), len(vocabulary.words)
    cells, counts = np.unique(
        np.repeat(concept_of[listed].astype(np.int64), np.diff(bags.starts)) * width + bags.values,
        return_counts=True,
    )
    concepts, held = np.divmod(cells, width)
    shares = counts / records["bags"][concepts]
    records["norm"] = np.sqrt(np.bincount(concepts, (shares * index.idf[TRIGRAMS + held]) ** 2, size))

    word_marks = np.array([vocabulary.lexicon.marks(word) for word in vocabulary.words], np.int64)
    term_marks = np.bitwise_or.reduceat(word_marks[terms.words.values], terms.words.starts[:-1])
    named = terms.records["in_thesaurus"]
    any_term, every_name = np.zeros(size, np.int64), np.zeros(size, np.int64)
    every_name[concept_of[named]] = -1
    np.bitwise_or.at(any_term, concept_of, term_marks)
    np.bitwise_and.at(every_name, concept_of[named], term_marks[named])
    records["marks"], records["thesaurus_marks"] = any_term, every_name
    titles = np.flatnonzero(terms.records["origin"] == ORIGINS.index("list"))
    records["title_marks"][concept_of[titles]] = -1
    np.bitwise_and.at(records["title_marks"], concept_of[titles], term_marks[titles])
    word_poles = poles_of(vocabulary.words, word_marks, vocabulary.lexicon.poles)
    poles = ConceptPoles.of(word_poles, terms.words, terms.records, size)
    return Profiles(records, Sparse.of(concepts, held, shares, size), poles)
