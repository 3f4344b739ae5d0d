"""`clinorm normalize`."""

import gc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clinorm.answer import answer
from clinorm.cli.output import result_writer
from clinorm.errors import ClinormError
from clinorm.readers.entries import open_entries
from clinorm.readers.options import Encoding, IdColumn, ReadOptions, Sheet, TextColumn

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
            results = answer(entries, normalizer, None)
            counts.update([result["status"] for result in results])
            write(results, cells)
    if out or not counts:
        shares = "".join(f", {count:,} {status}" for status, count in counts.most_common())
        typer.echo(f"{out or file}: {counts.total():,} entries{shares}", err=True)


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
