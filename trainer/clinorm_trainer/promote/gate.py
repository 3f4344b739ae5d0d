"""The checks that a retrained model must pass before it replaces the active one."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clinorm.model.concepts import Concepts
from clinorm.normalizer import Normalizer
from clinorm.readers.history import LabelledRow
from clinorm.stream.registry.comparison import answers, changes, history_wordings, thesaurus_terms
from clinorm.text.fold import fold
from clinorm.thesaurus import HistoryRow
from clinorm_trainer.promote.margins import Margins

MOST_HELD_OUT = 20_000
ALWAYS_FEW = 3  # changed answers that pass however few texts there are


class Check(NamedTuple):
    """`finding` gives counts and codes, never an entry's text: it ends up in the job's log."""

    name: str
    passed: bool
    finding: str


@dataclass(frozen=True)
class Split:
    unseen: int  # rows that the active model was not trained on
    held_out: list[HistoryRow]  # empty if there are too few unseen rows to judge by
    training: list[HistoryRow]  # all but those held out


def split(
    history: Sequence[HistoryRow], active: Normalizer, concepts: Concepts, margins: Margins, seed: int
) -> Split:
    """Holds out half of the rows that the active model has not seen.

    The candidate learns the other half. With all of them held out it would learn just what the active
    model did, and the comparison would say nothing about the new rows. `concepts` are the candidate's: a
    renamed code makes no row new, and a row without a final code cannot be judged.
    """
    seen: Counter[tuple[str, str | None]] = Counter()
    for text, code, times in active.matcher.history():
        seen[active.matcher.wording(text), concepts.current(code)] += times
    unseen = []
    for position, row in enumerate(history):
        key = (active.matcher.wording(row.text), concepts.current(row.code))
        seen[key] -= 1
        if all(key) and seen[key] < 0:
            unseen.append(position)
    size = min(len(unseen) // 2, MOST_HELD_OUT) if len(unseen) >= margins.min_new_rows else 0
    held_out = set(random.Random(seed).sample(unseen, size))
    return Split(
        unseen=len(unseen),
        held_out=[history[position] for position in sorted(held_out)],
        training=[row for position, row in enumerate(history) if position not in held_out],
    )


def on_held_out(
    active: Normalizer, candidate: Normalizer, rows: Sequence[HistoryRow], margins: Margins
) -> list[Check]:
    """Neither model may have been trained on `rows`."""
    (old_coded, old_wrong), (new_coded, new_wrong) = (
        _outcome(model, rows, candidate.concepts) for model in (active, candidate)
    )
    size = len(rows)
    return [
        Check(
            "wrong codes",
            new_wrong - old_wrong <= margins.max_wrong_rise * size,
            f"{old_wrong / size:.1%} to {new_wrong / size:.1%} of {size:,} held-out rows; "
            f"may rise by {100 * margins.max_wrong_rise:g} points",
        ),
        Check(
            "coverage",
            old_coded - new_coded <= margins.max_coverage_fall * size,
            f"{old_coded / size:.1%} to {new_coded / size:.1%} of {size:,} held-out rows; "
            f"may fall by {100 * margins.max_coverage_fall:g} points",
        ),
    ]


def _outcome(model: Normalizer, rows: Sequence[HistoryRow], concepts: Concepts) -> tuple[int, int]:
    """How many rows the model codes without a person, and how many of those lack the history's code."""
    given = (answer.followed(concepts) for answer in answers(model, (row.text for row in rows)))
    coded = [row.code in answer.concepts for row, answer in zip(rows, given, strict=True) if answer.complete]
    return len(coded), coded.count(False)


def on_known_wordings(
    active: Normalizer, candidate: Normalizer, decided: Iterable[HistoryRow], margins: Margins
) -> list[Check]:
    """Few answers may change. This catches lost terms, and new rows that are all miscoded alike.

    Any retraining moves some wordings across the threshold, in both directions. So a wording that is newly
    coded as its history or the thesaurus has it is no change, and makes up for one that is now in review.
    A wording that a coder has decided is left out: the decision answers it under either model. So is a
    change that the publisher made, by renaming or splitting a code.
    """
    settled = {fold(row.text) for row in decided}

    def is_vouched_for(text: str, code: str) -> bool:
        seen = candidate.matcher.times_seen(text, code)
        return bool(seen) or fold(text) in map(fold, candidate.concepts.terms(code))

    checks = []
    # Apart, or a large thesaurus would hide the loss of a whole history.
    for name, texts in (("earlier history", history_wordings(active)), ("terms", thesaurus_terms(active))):
        otherwise = lost = 0
        for change in changes(active, candidate, texts):
            gained = change.after.concepts - change.before.concepts
            if change.update or fold(change.text) in settled:
                continue
            if change.kind == "now_review":
                lost += change.times
            elif change.kind == "now_coded" and all(is_vouched_for(change.text, code) for code in gained):
                lost -= change.times
            else:
                otherwise += change.times
        if total := sum(texts.values()):
            allowed = max(int(margins.max_changed * total), ALWAYS_FEW if margins.max_changed else 0)
            lost = max(lost, 0)
            finding = (
                f"of {total:,} answers, {otherwise:,} have another code and {lost:,} more are in review; "
                f"{allowed:,} may change"
            )
            checks.append(Check(name, otherwise + lost <= allowed, finding))
    return checks


def on_history_size(active: Normalizer, candidate: Normalizer, margins: Margins) -> list[Check]:
    """A truncated export may change few known answers, since the starter vocabulary gives the same."""
    old = sum(times for _, code, times in active.matcher.history() if candidate.concepts.current(code))
    new, allowed = candidate.manifest["history_rows"], max(int(margins.max_history_fall * old), ALWAYS_FEW)
    finding = f"{old:,} to {new:,} rows with a valid code; may fall by {allowed:,}"
    return [Check("history size", old - new <= allowed, finding)] if old else []


def on_threshold(active: Normalizer, candidate: Normalizer) -> list[Check]:
    """Without held-out rows: a lower threshold codes more new wordings, which known ones cannot show."""
    old, new = active.manifest["threshold"], candidate.manifest["threshold"]
    finding = f"it falls from {old:g} to {new:g}, with too few new rows to measure the wrong codes"
    return [Check("threshold", False, finding)] if new < old else []


def must_pass(candidate: Normalizer, rows: Sequence[LabelledRow]) -> Check:
    """A row with codes must be coded, with one of them and no other. A row without must publish no `code`."""
    failures = []
    results = candidate.normalize([row.text for row in rows])
    for number, (row, result) in enumerate(zip(rows, results, strict=True), 1):
        published = sorted({code for finding in result["findings"] if (code := finding["code"])})
        accepted = [sorted({code.strip() for code in codes.split("+")}) for codes in row.codes]
        if not (published in accepted and result["status"] == "coded" if accepted else not published):
            wanted = "|".join(row.codes) or "no code"
            got = "review" if accepted and result["status"] != "coded" else "+".join(published) or "no code"
            failures.append(f"entry {number} wants {wanted} and gets {got}")
    listed = "".join(f"; {failure}" for failure in failures[:10])
    return Check(
        "must-pass file", not failures, f"{len(rows) - len(failures):,} of {len(rows):,} hold{listed}"
    )
