"""Adds to a thesaurus what a coder knows beyond it: what its titles stand for, and everyday wordings."""

from dataclasses import replace

from clinorm.icd.defaults import IcdList
from clinorm.icd.sides import add_sided_wordings
from clinorm.icd.titles import WITH, plain_wordings
from clinorm.icd.tree import arrange
from clinorm.languages.lexicon import Lexicon
from clinorm.languages.starter import read_starter
from clinorm.text.fold import fold
from clinorm.thesaurus import Concept, Thesaurus
from clinorm_trainer.corpus.starter import add_starter
from clinorm_trainer.options import TrainingOptions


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
