"""The starter vocabulary: the commonest problems, with their ICD codes and what clinicians type for them."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from clinorm.errors import InvalidFile
from clinorm.icd.codes import ICD10, standard
from clinorm.languages.pack import Pack
from clinorm.text.fold import fold
from clinorm.thesaurus import COURSES, Course

HEADER = ("icd10", "icd10cm", "course", "history", "family", "wordings")


class Codes(NamedTuple):
    """Either may be empty. One that ends in ? is disputed, and its wordings lead to review."""

    who: str
    cm: str

    def of(self, system: str) -> str:
        return self.who if system == ICD10 else self.cm


class Problem(NamedTuple):
    codes: Codes
    course: Course | None
    history_codes: dict[str, Codes]  # by assertion: history, family
    name: str
    wordings: list[str]
    doubtful: list[str]  # often meant for it, but not always: they lead to review


def read_starter(pack: Pack) -> list[Problem]:
    """A wording that a site's file lists is taken from the files before it."""
    problems: list[Problem] = []
    for file, text in pack.texts("starter.tsv").items():
        own = list(_problems(file, text))
        if problems:
            taken = {fold(wording) for problem in own for wording in problem.wordings + problem.doubtful}
            problems = [rest for problem in problems if (rest := _without(problem, taken))]
        problems += own
    return problems


def _without(problem: Problem, taken: set[str]) -> Problem | None:
    wordings = [wording for wording in problem.wordings if fold(wording) not in taken]
    doubtful = [wording for wording in problem.doubtful if fold(wording) not in taken]
    if not (left := wordings + doubtful):
        return None
    name = left[0] if fold(problem.name) in taken else problem.name
    return problem._replace(name=name, wordings=wordings, doubtful=doubtful)


def _problems(file: str, text: str) -> Iterator[Problem]:
    rows = csv.reader(io.StringIO(text, newline=None), delimiter="\t", strict=True)
    places: list[int] = []  # of the columns, once a header has named them
    try:
        for row in rows:
            cells = [cell.replace("\xa0", " ").strip() for cell in row]
            while cells and not cells[-1]:  # a spreadsheet pads its rows
                cells.pop()
            if not cells or cells[0].startswith("#"):
                continue
            if set(HEADER) <= set(names := [cell.lower() for cell in cells]):
                places = [names.index(name) for name in HEADER]
            else:
                yield _problem([cells[at] if at < len(cells) else "" for at in places] or cells)
    except (csv.Error, ValueError) as error:
        cause = "a quote is not closed where its cell ends" if isinstance(error, csv.Error) else error
        raise InvalidFile(f"{file}, line {rows.line_num}: {cause}") from None


def _problem(cells: list[str]) -> Problem:
    wordings = [wording.strip() for wording in re.split("[;\n]", cells[-1]) if wording.strip().strip("?")]
    if len(cells) != len(HEADER) or not wordings:
        raise ValueError(f"needs {', '.join(HEADER)}, with tabs between them")
    who, cm, course, history, family, _ = cells
    if course and course.lower() not in COURSES:
        raise ValueError(f"the course is one of {', '.join(COURSES)}")
    pairs = {"history": history, "family": family}
    return Problem(
        Codes(_code(who), _code(cm)),
        COURSES.get(course.lower()),
        {name: Codes(*map(_code, pair.partition("/")[::2])) for name, pair in pairs.items() if pair},
        wordings[0].rstrip("? "),
        [wording for wording in wordings if not wording.endswith("?")],
        [wording.rstrip("? ") for wording in wordings if wording.endswith("?")],
    )


def _code(typed: str) -> str:
    if not (bare := typed.strip().rstrip("?")):
        return ""
    if not (code := standard(bare)):
        raise ValueError(f"{bare[:20]!r} is not one ICD-10 code")
    return code + "?" * typed.strip().endswith("?")
