"""The starter vocabulary: the commonest problems, with their ICD codes and what clinicians type for them."""

from collections.abc import Iterator
from typing import NamedTuple

from clinorm.errors import InvalidFile
from clinorm.icd.codes import ICD10
from clinorm.languages.pack import Pack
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
    return [problem for file, text in pack.texts("starter.tsv").items() for problem in _problems(file, text)]


def _problems(file: str, text: str) -> Iterator[Problem]:
    for number, line in enumerate(text.splitlines(), 1):
        cells = [cell.strip().strip('"') for cell in line.split("\t")]
        if not any(cells) or line.startswith("#") or tuple(map(str.lower, cells)) == HEADER:
            continue
        if len(cells) != len(HEADER) or not cells[-1].strip("; "):
            raise InvalidFile(f"{file}, line {number}: needs {', '.join(HEADER)}, with tabs between them")
        who, cm, course, history, family, listed = cells
        if course and course.lower() not in COURSES:
            raise InvalidFile(f"{file}, line {number}: the course is one of {', '.join(COURSES)}")
        wordings = [wording for wording in map(str.strip, listed.split(";")) if wording]
        pairs = {"history": history, "family": family}
        yield Problem(
            Codes(who, cm),
            COURSES.get(course.lower()),
            {name: Codes(*pair.partition("/")[::2]) for name, pair in pairs.items() if pair},
            wordings[0].rstrip("?"),
            [wording for wording in wordings if not wording.endswith("?")],
            [wording[:-1] for wording in wordings if wording.endswith("?")],
        )
