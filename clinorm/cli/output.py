"""Writes results as JSON Lines, as columns added to the input's own, or as a table of findings."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import orjson

from clinorm.atomic import replacing
from clinorm.cli import warehouse
from clinorm.cli.spreadsheet import SUFFIXES, Cell, batch_writer
from clinorm.errors import ClinormError
from clinorm_schemas.results import Finding, Result

JSON_LINES = (".jsonl", ".ndjson")
PARQUET = ".parquet"
COLUMNS = (
    *("status", "code", "about", "display", "assertion", "laterality", "relative"),
    *("confidence", "reason", "suggestion", "mapped", "model"),
)


class Output(NamedTuple):
    """Writing in two steps, so that the slower one can run in another process."""

    encode: Callable[[Sequence[Result], Sequence[list[str]]], Any]  # results, and the input's cells for each
    write: Callable[[Any], object]


@contextmanager
def open_output(out: Path | None, header: Sequence[str] | None) -> Iterator[Output]:
    """A file appears only once it is whole. Without one, JSON Lines go to standard output.

    A table with the input's `header` has a row for each entry. Any other has one for each finding.
    """
    if out is None:
        yield Output(_lines, partial(_write_now, sys.stdout.buffer))
        return
    suffix = out.suffix.lower()
    if suffix not in (*SUFFIXES, *JSON_LINES, PARQUET):
        raise ClinormError(f"--out takes a name that ends in {', '.join(SUFFIXES)}, {PARQUET} or .jsonl")
    if not os.access(out.parent, os.W_OK):
        raise ClinormError(f"--out: the folder {out.parent} does not exist, or cannot be written to")
    with replacing(out, mode=out.stat().st_mode & 0o777 if out.exists() else 0o666) as draft:
        if suffix in JSON_LINES:
            with draft.open("wb") as file:
                yield Output(_lines, file.write)
        elif suffix == PARQUET:
            with warehouse.parquet_writer(draft) as (pack, write):
                yield Output(lambda results, _: pack(warehouse.finding_rows(results)), write)
        elif header is None:
            with batch_writer(draft, warehouse.Row._fields) as (encode, write):
                yield Output(
                    lambda results, _: encode(map(warehouse.as_cells, warehouse.finding_rows(results))), write
                )
        else:
            with batch_writer(draft, [*header, *_added_names(header)]) as (encode, write):
                yield Output(lambda results, rows: encode(map(_entry_row, results, rows)), write)


def _lines(results: Sequence[Result], _: object) -> bytes:
    return b"\n".join(map(orjson.dumps, results)) + b"\n"


def _write_now(file: BinaryIO, lines: bytes) -> None:
    file.write(lines)
    file.flush()


def _entry_row(result: Result, cells: list[str]) -> list[Cell]:
    added = ("" if cell is None else cell for cell in _finding_cells(result))
    return [*cells, result["status"], *added, result["model"]]


def _added_names(header: Sequence[str]) -> list[str]:
    taken = {name.strip().lower() for name in header}
    names = []
    for name in COLUMNS:
        while name in taken:
            name = f"clinorm_{name}"
        names.append(name)
    return names


def _finding_cells(result: Result) -> Sequence[Cell]:
    """An entry keeps one row. With several findings, a cell that is not empty has a place for each."""
    findings = [_cells(finding) for finding in result["findings"]]
    if len(findings) == 1:
        return findings[0]
    if not findings:
        return [result.get("reason") if name == "reason" else None for name in COLUMNS[1:-1]]
    columns = ([_place(cell) for cell in column] for column in zip(*findings, strict=True))
    return ["|".join(places) if any(places) else None for places in columns]


def _place(cell: Cell) -> str:
    return "" if cell is None else str(cell).replace("|", "¦")  # a display may have a bar of its own


def _cells(finding: Finding) -> tuple[Cell, ...]:
    about, candidates = finding["about"], finding["candidates"]
    return (
        finding["code"],
        about["code"] if about else None,
        about["display"] if about else None,
        finding["assertion"],
        finding["laterality"],
        finding["relative"],
        finding["confidence"],
        finding["reason"],
        f"{candidates[0]['code']} {candidates[0]['display']}" if candidates and not about else None,
        " ".join(coding["code"] for coding in finding["mapped"]) if "mapped" in finding else None,
    )
