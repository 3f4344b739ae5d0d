"""Adds to a thesaurus what a coder knows beyond it: what its titles stand for, and everyday wordings."""

import re
from collections import defaultdict
from dataclasses import replace

from clinorm.icd.codes import standard
from clinorm.icd.defaults import IcdList
from clinorm.icd.titles import WITH, plain_wordings
from clinorm.icd.tree import arrange
from clinorm.languages.lexicon import Lexicon
from clinorm.languages.starter import Problem, read_starter
from clinorm.text.fold import fold
from clinorm.thesaurus import Concept, Thesaurus
from clinorm_trainer.corpus.sides import add_sided_wordings
from clinorm_trainer.corpus.starter import add_starter
from clinorm_trainer.options import TrainingOptions

_LONGEST_INITIALS = 5  # characters
_EXTERNAL_CAUSES = ("V", "W", "X", "Y")
_PUBLISHED = 5000  # concepts; a smaller thesaurus is a site's own, and so are its short forms
_ANY_INITIALS = re.compile(r"[a-z]{2,3} ?\d*")  # so few letters always stand for several things


def enriched(given: Thesaurus, options: TrainingOptions) -> Thesaurus:
    """A copy. What it adds is not among a model's sources, so each release adds its own."""
    thesaurus = {
        code: replace(c, terms=[*c.terms], proposed_terms=[*c.proposed_terms], origins={**c.origins})
        for code, c in given.items()
    }
    arrange(thesaurus)
    icd, lexicon = IcdList(thesaurus), Lexicon.of(options.pack)
    _add_title_wordings(icd)
    problems = read_starter(options.pack)
    if problems and options.starter:
        add_starter(thesaurus, problems, lexicon)
        add_sided_wordings(icd, lexicon)
    _doubt_initials(thesaurus, problems if options.starter else [], lexicon)
    _doubt_objects(thesaurus)
    return thesaurus


def _add_title_wordings(icd: IcdList) -> None:
    """A category's wordings go to its default code. No wording is added that is another code's own term."""
    taken = {fold(term) for concept in icd.concepts if concept.selectable for term in concept.terms}

    def add(wordings: list[str], concept: Concept, proposed: bool = False) -> None:
        for wording in wordings:
            if fold(wording) not in taken:
                concept.add(wording, "title", proposed)

    finals = [concept for concept in icd.by_code.values() if concept.selectable]
    for concept in finals:
        add(plain_wordings(concept.terms), concept)
    taken |= {fold(term) for concept in finals for term in concept.terms}
    # The deepest first: where two categories have one wording, the narrower knows better.
    for category in sorted(icd.by_code.values(), key=lambda concept: -len(concept.code)):
        if category.selectable:
            continue
        wordings = list(dict.fromkeys([*plain_wordings(category.terms), *category.terms]))
        if default := icd.default(category):
            title = category.terms[0]
            add([w for w in wordings if not WITH.search(w) or WITH.search(title)], default)
        elif likeliest := icd.likeliest(category):
            add(wordings, likeliest, proposed=True)
        taken.update(map(fold, wordings))


def _doubt_initials(thesaurus: Thesaurus, problems: list[Problem], lexicon: Lexicon) -> None:
    """A short form that only the list attests leads to review, unless that is also its everyday meaning.

    Large thesauri give "DM2" to a myotonic dystrophy and "PSA" to a rare anaemia. History can confirm one.
    """

    def words(text: str) -> frozenset[str]:
        return frozenset(word for token in fold(text).split() for word in lexicon.words(token))

    everyday: dict[str, list[str]] = defaultdict(list)  # by short wording: the others of its problem
    doubted = {fold(wording) for problem in problems for wording in problem.doubtful}
    doubted.difference_update(fold(wording) for problem in problems for wording in problem.wordings)
    for problem in problems:
        for wording in problem.wordings:
            if len(wording) <= _LONGEST_INITIALS:
                everyday[fold(wording)] += [other for other in problem.wordings if other != wording]
    for concept in thesaurus.values():
        for term in concept.terms if len(concept.terms) > 1 else ():
            if len(term) > _LONGEST_INITIALS or concept.origin(term) != "list":
                continue
            short = fold(term)
            letters = short.rstrip(" 0123456789")
            meanings = [f"{m} {short[len(letters) :]}" for m in lexicon.short_forms.get(letters, ())]
            is_initials = (
                len(thesaurus) >= _PUBLISHED
                and _ANY_INITIALS.fullmatch(short)
                and (lexicon.short_forms or term.isupper())
            )
            if not (is_initials or meanings or short in doubted):
                continue
            meant = [] if short in doubted else [*everyday[short], *(meanings if len(meanings) == 1 else ())]
            longer = {words(other) for other in concept.terms if len(other) > _LONGEST_INITIALS}
            if longer.isdisjoint(map(words, meant)):
                concept.proposed_terms.append(term)


def _doubt_objects(thesaurus: Thesaurus) -> None:
    """Under an external cause, ICD lists the things that cause it. "Hearing aids" is no swallowed object."""
    for concept in thesaurus.values():
        code = standard(concept.code.rpartition(":")[2]) or ""  # a merged thesaurus prefixes its codes
        if code.startswith(_EXTERNAL_CAUSES) and "." in code:
            name = set(fold(concept.terms[0]).split())
            listed = (term for term in concept.terms[1:] if concept.origin(term) in ("list", "title"))
            concept.proposed_terms += [term for term in listed if name.isdisjoint(fold(term).split())]
