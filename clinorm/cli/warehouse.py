"""The table with one row for each finding, and the Parquet file that holds it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from clinorm.cli.spreadsheet import Cell
from clinorm_schemas.results import Result

ROW_GROUP = 50_000  # rows that a Parquet file compresses together, and so that are held at once


class Row(NamedTuple):
    """A finding. An entry that was rejected or withdrawn has none, and gets one row that says so."""

    entry_id: str
    revision: int
    sequence: int
    patient: str | None
    model: str
    status: str
    reason: str | None
    finding: int | None = None  # from 1 within the entry
    span_start: int | None = None
    span_end: int | None = None
    text: str | None = None
    assertion: str | None = None
    laterality: str | None = None
    relative: str | None = None
    code: str | None = None
    about: str | None = None
    display: str | None = None
    system: str | None = None
    version: str | None = None
    mapped: list[str] | None = None
    mapped_systems: list[str] | None = None
    confidence: float | None = None
    decision: str | None = None


def finding_rows(results: Iterable[Result]) -> Iterator[Row]:
    for result in results:
        patient = result.get("patient")
        if patient is not None and not isinstance(patient, str):
            patient = orjson.dumps(patient).decode()
        entry = result["id"], result["revision"], result["sequence"], patient, result["model"]
        if not result["findings"]:
            yield Row(*entry, result["status"], result.get("reason"))
        for number, finding in enumerate(result["findings"], 1):
            about, mapped = finding["about"], finding.get("mapped")
            yield Row(
                *entry,
                finding["status"],
                finding["reason"],
                number,
                finding["start"],
                finding["end"],
                result["text"][finding["start"] : finding["end"]],
                finding["assertion"],
                finding["laterality"],
                finding["relative"],
                finding["code"],
                about["code"] if about else None,
                about["display"] if about else None,
                about["system"] if about else None,
                about["version"] if about else None,
                [coding["code"] for coding in mapped] if mapped else None,
                [coding["system"] or "" for coding in mapped] if mapped else None,
                finding["confidence"],
                finding["decision"],
            )


def as_cells(row: Row) -> list[Cell]:
    return ["|".join(value) if isinstance(value, list) else value for value in row]


@contextmanager
def parquet_writer(path: Path) -> Iterator[tuple[Callable[[Iterable[Row]], Any], Callable[[Any], None]]]:
    """Gives a function that packs rows into columns, and one that writes what it has packed."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    types = {
        **dict.fromkeys(("revision", "sequence"), pa.int64()),
        **dict.fromkeys(("finding", "span_start", "span_end"), pa.int32()),
        **dict.fromkeys(("mapped", "mapped_systems"), pa.list_(pa.string())),
        "confidence": pa.float64(),
    }
    schema = pa.schema([(name, types.get(name, pa.string())) for name in Row._fields])
    held: list[Any] = []

    def pack(rows: Iterable[Row]) -> Any:
        return pa.record_batch(list(zip(*rows, strict=True)), schema)

    def flush() -> None:
        file.write_table(pa.Table.from_batches(held, schema))
        held.clear()

    def write(packed: Any) -> None:
        if sum(map(len, held)) >= ROW_GROUP:
            flush()
        held.append(packed)

    with ParquetWriter(path, schema, compression="zstd") as file:
        yield pack, write
        flush()
