"""Writes results as JSON Lines, or as columns added to the input's own."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

import orjson

from clinorm.cli.spreadsheet import SUFFIXES, Cell, table_writer
from clinorm.errors import ClinormError
from clinorm_schemas.results import Finding, Result

JSON_LINES = (".jsonl", ".ndjson")
COLUMNS = (
    *("status", "code", "about", "display", "assertion", "laterality", "relative"),
    *("confidence", "reason", "suggestion", "mapped", "model"),
)

# Takes a batch of results, and the input's cells for each.
WriteBatch = Callable[[Sequence[Result], Iterable[list[str]]], None]


@contextmanager
def result_writer(out: Path | None, header: Sequence[str]) -> Iterator[WriteBatch]:
    """A file appears only once it is whole. Without one, JSON Lines go to standard output."""
    if out is None:
        yield partial(_write_lines, sys.stdout.buffer)
        return
    if out.suffix.lower() not in (*SUFFIXES, *JSON_LINES):
        raise ClinormError(f"--out takes a name that ends in {', '.join(SUFFIXES)} or .jsonl")
    if not os.access(out.parent, os.W_OK):
        raise ClinormError(f"--out: the folder {out.parent} does not exist, or cannot be written to")
    draft = out.with_name(f".{out.stem}.{os.getpid()}{out.suffix}")
    try:
        draft.touch(out.stat().st_mode & 0o777 if out.exists() else 0o666)
        if out.suffix.lower() in JSON_LINES:
            with draft.open("wb") as file:
                yield partial(_write_lines, file)
        else:
            with table_writer(draft, [*header, *_added_names(header)]) as write:
                yield partial(_write_rows, write)
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)


def _write_lines(file: BinaryIO, results: Sequence[Result], _: Iterable[list[str]]) -> None:
    file.write(b"\n".join(map(orjson.dumps, results)) + b"\n")
    file.flush()


def _write_rows(
    write: Callable[[list[Cell]], object], results: Sequence[Result], rows: Iterable[list[str]]
) -> None:
    for result, cells in zip(results, rows, strict=True):
        write([*cells, result["status"], *_finding_cells(result), result["model"]])


def _added_names(header: Sequence[str]) -> list[str]:
    taken = {name.strip().lower() for name in header}
    names = []
    for name in COLUMNS:
        while name in taken:
            name = f"clinorm_{name}"
        names.append(name)
    return names


def _finding_cells(result: Result) -> Sequence[Cell]:
    """An entry keeps one row. With several findings, a cell has a place for each, but `code` has no gaps."""
    findings = [_cells(finding) for finding in result["findings"]]
    if len(findings) == 1:
        return findings[0]
    if not findings:
        return [result.get("reason") if name == "reason" else None for name in COLUMNS[1:-1]]
    codes, *others = zip(*findings, strict=True)
    joined = ["|".join(str(cell or "") for cell in column) if any(column) else None for column in others]
    return ["|".join(filter(None, codes)), *joined]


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
