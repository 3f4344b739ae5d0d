"""`clinorm normalize`."""

import gc
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clinorm.errors import ClinormError
from clinorm.output import result_writer
from clinorm.readers.entries import open_entries
from clinorm.readers.options import Encoding, IdColumn, ReadOptions, Sheet, TextColumn
from clinorm.status import apply_status
from schemas.entries import CARRIED, check, identify
from schemas.rejected import InvalidMessage

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

BATCH = 1000  # entries


def normalize(
    file: Annotated[
        Path, typer.Argument(help="A .txt with an entry on each line (- for standard input), or a table.")
    ],
    model: Annotated[Path, typer.Option(metavar="FILE", help="What `clinorm train` wrote.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a .csv, .tsv, .xlsx or .jsonl file instead.")
    ] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
) -> None:
    """Code a file of entries, and print each result as a line of JSON."""
    if out and out.exists() and file.exists() and out.samefile(file):
        raise ClinormError(f"--out would overwrite the entries in {file}; give it another name")
    header, rows = open_entries(file, ReadOptions(encoding, sheet, text_column, id_column=id_column))
    counts: Counter[str] = Counter()
    with result_writer(out, header) as write:
        normalizer = load_quickly(model)
        while batch := list(islice(rows, BATCH)):
            entries, cells = zip(*batch, strict=True)
            results = normalizer.normalize([e["text"] for e in entries], [e["id"] for e in entries])
            for entry, result in zip(entries, results, strict=True):
                if len(entry) > 2:
                    _apply_fields(entry, result, normalizer)
            counts.update([result["status"] for result in results])
            write(results, cells)
    if out or not counts:
        shares = "".join(f", {count:,} {status}" for status, count in counts.most_common())
        typer.echo(f"{out or file}: {counts.total():,} entries{shares}", err=True)


def load_quickly(model: Path) -> "Normalizer":
    # Collecting garbage among numba's modules and the model's tables frees nothing, and takes long.
    gc.disable()
    try:
        from clinorm.modelfile import ModelFile

        with ThreadPoolExecutor(1) as reader:  # reads and checks the file while numba is imported
            file = reader.submit(ModelFile.read, model)
            _skip_blas_probe()
            from clinorm.matcher import Matcher
            from clinorm.normalizer import Normalizer

        normalizer = Normalizer(Matcher(file.result()))
        normalizer.warm()
    finally:
        gc.freeze()
        gc.enable()
    gc.set_threshold(50 * BATCH)
    return normalizer


def _skip_blas_probe() -> None:
    """Saves 0.2 s: numba imports scipy.linalg only to choose a np.convolve, which no kernel calls."""
    if "scipy.linalg" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            with suppress(ImportError):
                import_module("numba.np.arraymath")
        finally:
            del sys.modules["scipy.linalg"]


def _apply_fields(entry: Any, result: Any, normalizer: "Normalizer") -> None:
    """What JSON Lines can hold beside id and text has the effect that it has on the topic."""
    result.update((name, entry[name]) for name in CARRIED if name in entry)
    try:
        result["revision"] = identify(entry, 0)["revision"]
        check(entry)
    except InvalidMessage as problem:
        result.update(status="rejected", findings=[], reason=problem.reason)
        return
    if entry.get("withdrawn"):
        result.update(status="withdrawn", findings=[])
        result.pop("reason", None)
    elif "assertion" in entry:
        apply_status(normalizer, result, entry["assertion"])
