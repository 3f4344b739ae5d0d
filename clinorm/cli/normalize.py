"""`clinorm normalize`."""

import gc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import orjson
import typer

from clinorm.answer import answer
from clinorm.cli.output import open_output
from clinorm.cli.parallel import in_order
from clinorm.errors import ClinormError
from clinorm.readers.entries import id_prefix, open_entries
from clinorm.readers.options import Encoding, IdColumn, ReadOptions, Sheet, TextColumn
from clinorm_schemas.entries import Fields

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer
    from clinorm.stream.decisions.overlay import Overlay

BATCH = 1000  # entries


def _setting(name: str) -> Any:
    """A flag of `--decisions`. The settings' own flags would load pydantic for every file."""
    return typer.Option(help=f"As for the worker (CLINORM_{name}).", rich_help_panel="With --decisions")


def normalize(
    file: Annotated[
        Path, typer.Argument(help="A .txt with an entry on each line (- for standard input), or a table.")
    ],
    model: Annotated[Path, typer.Option(metavar="FILE", help="What `clinorm train` wrote.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a .csv, .tsv, .xlsx, .parquet or .jsonl file instead."),
    ] = None,
    findings: Annotated[
        bool, typer.Option("--findings", help="Give the table a row for each finding, as Parquet always has.")
    ] = False,
    decisions: Annotated[
        bool, typer.Option("--decisions", help="Apply what coders have decided at the desk, read from Kafka.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Processes for a large file.", show_default="one a core")
    ] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    kafka: Annotated[str | None, _setting("KAFKA")] = None,
    kafka_config: Annotated[Path | None, _setting("KAFKA_CONFIG")] = None,
    decisions_topic: Annotated[str | None, _setting("DECISIONS_TOPIC")] = None,
) -> None:
    """Code a file of entries, and print each result as a line of JSON."""
    if out and out.exists() and file.exists() and out.samefile(file):
        raise ClinormError(f"--out would overwrite the entries in {file}; give it another name")
    if findings and not out:
        raise ClinormError("--findings needs --out, with the name of a table")
    if (kafka or kafka_config or decisions_topic) and not decisions:
        raise ClinormError("Kafka is read only for coders' decisions; add --decisions")
    # A decision on one entry names it by the id that `clinorm send` gave it.
    prefix = id_prefix(file) if decisions else ""
    header, rows = open_entries(file, ReadOptions(encoding, sheet, text_column, id_column=id_column), prefix)
    statuses: Counter[str] = Counter()
    decided = 0
    with open_output(out, None if findings else header) as output:
        source = {"kafka": kafka, "kafka_config": kafka_config, "decisions_topic": decisions_topic}
        overlay = _read_decisions(source) if decisions else None
        normalizer = load_quickly(model)

        def code(batch: list[tuple[Fields, list[str]]]) -> tuple[Any, Counter[str], int]:
            entries, cells = zip(*batch, strict=True)
            results = answer(entries, normalizer, overlay)
            by_coders = sum(any(f["decision"] for f in r["findings"]) for r in results) if overlay else 0
            return output.encode(results, cells), Counter([r["status"] for r in results]), by_coders

        try:
            with closing(in_order(code, iter(lambda: list(islice(rows, BATCH)), []), jobs)) as batches:
                for encoded, counts, by_coders in batches:
                    output.write(encoded)
                    statuses += counts
                    decided += by_coders
        except (orjson.JSONEncodeError, RecursionError):
            raise ClinormError(f"{file}: an entry's fields are nested too deeply to be written") from None
    if out or decisions or not statuses:
        typer.echo(f"{out or file}: {tally(statuses)}", err=True)
    if decisions:
        typer.echo(f"Coders' decisions applied to {decided:,} of them.", err=True)


def tally(statuses: Counter[str]) -> str:
    shares = "".join(f", {count:,} {status}" for status, count in statuses.most_common())
    return f"{statuses.total():,} entries{shares}"


def _read_decisions(flags: dict[str, Any]) -> "Overlay":
    from clinorm.settings import Settings, load_settings
    from clinorm.stream.decisions.overlay import Overlay
    from clinorm.stream.decisions.topic import read_decisions

    return Overlay(read_decisions(load_settings(Settings, flags)))


def load_quickly(model: Path) -> "Normalizer":
    # Collecting garbage among numba's modules and the model's tables frees nothing, and takes long.
    gc.disable()
    try:
        from clinorm.model.file import ModelFile

        with ThreadPoolExecutor(1) as reader:  # reads and checks the file while numba is imported
            file = reader.submit(ModelFile.read, model)
            from clinorm.match.matcher import Matcher
            from clinorm.normalizer import Normalizer

        normalizer = Normalizer(Matcher(file.result()))
        normalizer.warm()
    finally:
        gc.freeze()
        gc.enable()
    gc.set_threshold(50 * BATCH)
    return normalizer
