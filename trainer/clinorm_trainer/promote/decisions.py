"""What training takes from the desk: decisions to learn from, and audits to calibrate on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from clinorm.errors import ClinormError
from clinorm.icd.finder import CodeFinder
from clinorm.model.successors import Successors
from clinorm.settings import Settings
from clinorm.thesaurus import CheckedRow, HistoryRow, Thesaurus

if TYPE_CHECKING:
    from clinorm.stream.decisions.log import DecisionLog

ReadDecisions = Annotated[
    bool | None,
    typer.Option(
        "--decisions/--no-decisions",
        help="Read coders' decisions from Kafka. By default it does if a broker is set.",
    ),
]
_CODES_SHOWN = 20


def read_log(settings: Settings, wanted: bool | None) -> "DecisionLog | None":
    if not ("kafka" in settings.model_fields_set if wanted is None else wanted):
        if wanted is None:
            print("CLINORM_KAFKA is not set, so coders' decisions are not read.")
        return None
    from clinorm.stream.decisions.topic import read_decisions

    try:
        return read_decisions(settings)
    except ClinormError as error:
        raise ClinormError(f"coders' decisions cannot be read, so nothing was trained: {error}") from None


@dataclass(frozen=True)
class Decided:
    """In the codes of the new thesaurus."""

    rows: dict[str, HistoryRow]  # by decision id; one whose code was split keeps that code
    audits: list[CheckedRow]


def from_the_desk(log: "DecisionLog | None", thesaurus: Thesaurus, successors: Successors) -> Decided:
    """Prints what became of every decision."""
    if log is None:
        return Decided({}, [])
    find = CodeFinder(thesaurus)

    def valid(code: str) -> str | None:
        found = find(successors.follow(code))
        return found if found and thesaurus[found].selectable else None

    given = log.history()
    rows = {key: row._replace(code=code) for key, row in given.items() if (code := valid(row.code))}
    split = {key: row for key, row in given.items() if successors.among(row.code)}
    renamed = [row for row in given.values() if successors.follow(row.code) != row.code]
    lost = [row for key, row in given.items() if key not in rows and key not in split]
    print(f"Learning from {len(rows):,} decisions.")
    for what, listed in (
        ("follow a renamed code", renamed),
        ("have a code that was split, and go to review among its successors", list(split.values())),
        ("have a retired code with no successor, and go to review", lost),
    ):
        if codes := sorted({row.code for row in listed}):
            print(f"  {len(listed):,} {what} ({', '.join(codes[:_CODES_SHOWN])}).")

    audits = []
    for verdict, decision in log.audits():
        # Where only the assertion was wrong, the code was right.
        codes = [verdict.code] if verdict.right else list(decision.codes)
        if not codes:
            audits.append(CheckedRow(verdict.text, (), audited=True))
        elif len(codes) == 1 and (code := valid(codes[0])):
            audits.append(CheckedRow(verdict.text, (code,), audited=True))
        elif not verdict.right and (code := valid(verdict.code)):
            audits.append(CheckedRow(verdict.text, (), audited=True, refuted=code))
    if audits:
        print(f"Calibrating on {len(audits):,} audits.")
    return Decided(rows | split, sorted(audits))
