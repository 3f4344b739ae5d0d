"""Writes a generated thesaurus of any size in each format that the readers take."""

import json
import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from clinorm.cli.spreadsheet import table_writer
from clinorm.readers.terminologies.rf2 import (
    CORE_MODULE,
    FULLY_SPECIFIED_NAME,
    IS_A,
    PREFERRED,
    SYNONYM,
    US_ENGLISH,
)

_random = random.Random(0)
_WORDS = ["".join(_random.choices("aeioubcdlmnprst", k=_random.randint(4, 11))) for _ in range(9973)]


def terms(number: int) -> list[str]:
    return [" ".join(_WORDS[number * step % (9973 - step)] for step in (k, 7, 31, 101)) for k in (1, 2, 3)]


def _concepts(size: int) -> Iterator[tuple[int, int, list[str]]]:
    """Code, parent and three terms."""
    return ((10**7 + number, 10**7 + number // 8, terms(number)) for number in range(size))


def _write(path: Path, head: str, lines: Iterable[str], tail: str = "") -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.write(head)
        file.writelines(lines)
        file.write(tail)
    return path


def csv(folder: Path, size: int) -> Path:
    return _write(
        folder / "a.csv", "code,term\n", (f"{c},{t}\n" for c, _, own in _concepts(size) for t in own)
    )


def json_lines(folder: Path, size: int) -> Path:
    lines = (f'{{"code":"{c}","term":"{t}"}}\n' for c, _, own in _concepts(size) for t in own)
    return _write(folder / "a.jsonl", "", lines)


def xlsx(folder: Path, size: int) -> Path:
    with table_writer(folder / "a.xlsx", ["code", "term", "synonyms"]) as write:
        for code, _, own in _concepts(size):
            write([str(code), own[0], "|".join(own[1:])])
    return folder / "a.xlsx"


def rf2(folder: Path, size: int) -> Path:
    def write(name: str, columns: str, rows: Iterable[str]) -> None:
        head = f"id effectiveTime active moduleId {columns}\r\n".replace(" ", "\t")
        lines = (
            f"{10**7 + number}\t20260101\t1\t{CORE_MODULE}\t{row}\r\n" for number, row in enumerate(rows)
        )
        _write(folder / f"{name}Snapshot_INT_20260101.txt", head, lines)

    kinds = (FULLY_SPECIFIED_NAME, SYNONYM, SYNONYM)
    described = (
        f"{c}\ten\t{k}\t{t}" for c, _, own in _concepts(size) for k, t in zip(kinds, own, strict=True)
    )
    links = (f"{c}\t{p}\t{kind}" for c, p, _ in _concepts(size) for kind in (IS_A, "363698007", "116676008"))
    members = (f"{US_ENGLISH}\t{10**7 + number}\t{PREFERRED}" for number in range(3 * size))
    write("sct2_Concept_", "definitionStatusId", ("900000000000074008" for _ in range(size)))
    write("sct2_Description_", "conceptId languageCode typeId term", described)
    write("sct2_Relationship_", "sourceId destinationId typeId", links)
    write("der2_cRefset_Language", "refsetId referencedComponentId acceptabilityId", members)
    return folder


def athena(folder: Path, size: int) -> Path:
    def write(name: str, columns: str, rows: Iterable[str]) -> None:
        _write(folder / f"{name}.csv", columns.replace(" ", "\t") + "\n", rows)

    columns = "concept_id concept_name domain_id vocabulary_id concept_class_id concept_code invalid_reason"
    write(
        "CONCEPT",
        columns,
        (f"{c}\t{t[0]}\tCondition\tSNOMED\tDisorder\t{c}\t\n" for c, _, t in _concepts(size)),
    )
    synonyms = (f"{c}\t{term}\t4180186\n" for c, _, own in _concepts(size) for term in own[1:])
    write("CONCEPT_SYNONYM", "concept_id concept_synonym_name language_concept_id", synonyms)
    links = (f"{c}\t{p}\tIs a\t\n{p}\t{c}\tSubsumes\t\n" for c, p, _ in _concepts(size))
    write("CONCEPT_RELATIONSHIP", "concept_id_1 concept_id_2 relationship_id invalid_reason", links)
    return folder


def umls(folder: Path, size: int) -> Path:
    lines = (
        f"C{c}|ENG|P|L|PF|S|Y|A||||MSH|MH|D{c}|{t}|0|N||\n" for c, _, own in _concepts(size) for t in own
    )
    return _write(folder / "MRCONSO.RRF", "", lines)


def obo(folder: Path, size: int) -> Path:
    stanza = '\n[Term]\nid: X:{}\nis_a: X:{}\nname: {}\nsynonym: "{}" EXACT []\nsynonym: "{}" EXACT []\n'
    return _write(folder / "a.obo", "", (stanza.format(c, p, *own) for c, p, own in _concepts(size)))


def codesystem(folder: Path, size: int) -> Path:
    concepts = (
        json.dumps({"code": str(c), "display": own[0], "designation": [{"value": t} for t in own[1:]]}) + ","
        for c, _, own in _concepts(size)
    )
    return _write(folder / "a.json", '{"resourceType":"CodeSystem","concept":[', concepts, "{}]}")


def icd10cm(folder: Path, size: int) -> Path:
    diag = (
        "<diag><name>{}</name><desc>{}, unspecified</desc>"
        "<inclusionTerm><note>{}</note><note>{}</note></inclusionTerm></diag>\n"
    )
    lines = (diag.format(c, *own) for c, _, own in _concepts(size))
    head = "<ICD10CM.tabular><chapter><name>1</name><desc>all</desc><section>"
    return _write(folder / "a.xml", head, lines, "</section></chapter></ICD10CM.tabular>")


WRITERS: dict[str, Callable[[Path, int], Path]] = {
    writer.__name__: writer for writer in (csv, json_lines, xlsx, rf2, athena, umls, obo, codesystem, icd10cm)
}
