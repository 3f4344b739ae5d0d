"""What training costs on three sizes of input, and how long the first command waits for the compiler.

    python -m benchmarks.training SINADEF SCALE

Each is a folder with a thesaurus.tsv; SINADEF also has history.tsv.
"""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.speed import command
from clinorm.cli.terminal import print_table


def main(
    sinadef: Path,
    scale: Path,
    large: Annotated[bool, typer.Option(help="Whether to train on the folders too.")] = True,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        model, entries = Path(scratch, "model"), Path(scratch, "entries.txt")
        entries.write_text("hipertencion arterail", "utf-8")
        train = "train", "--out", str(model), "--language"
        listed = (*train, "es", "--system", "icd10", "--thesaurus", sinadef / "thesaurus.tsv")
        normalize = "normalize", "--model", model, entries
        os.environ["NUMBA_CACHE_DIR"] = str(Path(scratch, "kernels"))
        seconds = {
            "Train on the starter, as the first command": command(*train, "es"),
            "Train on the starter again": command(*train, "es"),
        }
        if large:
            seconds |= {
                "Train on scale": command(*train, "en", "--thesaurus", scale / "thesaurus.tsv"),
                "Train on sinadef with history": command(*listed, "--history", sinadef / "history.tsv"),
                "Train on sinadef's list": command(*listed),
            }
        os.environ["NUMBA_CACHE_DIR"] = str(Path(scratch, "no kernels yet"))
        seconds["Code one entry, as the first command"] = command(*normalize)
        seconds["Code one entry again"] = command(*normalize)
    rows = [[name, *(f"{value:.1f}" for value in values)] for name, values in seconds.items()]
    print_table(["Command", "CPU seconds", "Seconds"], rows)


if __name__ == "__main__":
    typer.run(main)
