"""Sends the past wordings of a code that was split to review, among its successors."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from clinorm.match.decide import REASONS
from clinorm.match.model import ANSWER, SCALE, Model
from clinorm.match.rank import SHOWN
from clinorm.model.sources import PastWording
from clinorm.text.fold import wording_of
from clinorm_trainer.corpus.terms import PROOF, Term


def hold_split_wordings(model: Model, terms: Sequence[Term], history: Sequence[PastWording]) -> None:
    """Changes the answers to known wordings in place. The rows teach nothing else: their code is gone."""
    concepts, rows = model.concepts, {wording: row for row, wording in enumerate(model.wordings)}
    options: dict[str, set[int]] = defaultdict(set)
    uses: Counter[str] = Counter()
    decided = {(wording_of(p.text, rows), concepts.numbers.get(p.code)) for p in history if p.decided}
    for past in history:
        if codes := concepts.successors.among(past.code):
            wording = wording_of(past.text, rows)
            options[wording].update(concepts.numbers[code] for code in codes)
            uses[wording] += sum(past.by_fold)
    titles: dict[int, int] = {}
    for number, term in enumerate(terms):
        if term.in_thesaurus:
            titles.setdefault(term.concept, number)
        if term.wording in options and (
            (term.wording, term.concept) in decided
            or _settles(term, options[term.wording], uses[term.wording])
        ):
            del options[term.wording]
    new = [wording for wording in options if wording not in rows]
    rows |= {wording: len(rows) + place for place, wording in enumerate(new)}
    model.answers = np.concatenate([model.answers, model.answer(new)])
    model.wordings = list(rows)
    for wording, successors in options.items():
        ranked = [terms[term].concept for term in model.answers["terms"][rows[wording]] if term >= 0]
        offered = [
            c for c in dict.fromkeys([*ranked, *sorted(successors)]) if c in successors & titles.keys()
        ]
        answer, shown = np.zeros((), ANSWER), [titles[concept] for concept in offered[:SHOWN]]
        answer["terms"], answer["reason"] = shown + [-1] * (SHOWN - len(shown)), REASONS.index("split_code")
        answer["scores"][: len(shown)] = SCALE // max(len(successors), 2)
        model.answers[rows[wording]] = answer


def _settles(term: Term, successors: set[int], split_uses: int) -> bool:
    """Whether the new list or later rows say which code the wording has now, or the rows were slips."""
    if term.proposed:
        return False
    if term.concept in successors:
        return term.origin in ("list", "site") or term.uses >= PROOF
    return term.uses + term.standing >= PROOF * split_uses
