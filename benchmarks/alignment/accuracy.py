"""The tables of `clinorm compare-aligners` for each definition set.

python -m benchmarks.alignment.accuracy DATA/definitions --encoder sentence-transformers/all-MiniLM-L6-v2
"""

from pathlib import Path

import typer

from benchmarks.alignment.sets import read_sets
from clinorm.cli.terminal import print_table
from clinorm_trainer.align.commands import MIN_CONFIDENCE
from clinorm_trainer.align.comparison import Split
from clinorm_trainer.align.corpus import remembering_encoder
from clinorm_trainer.align.report import report
from clinorm_trainer.align.tagger import spacy_tagger


def main(data: Path, encoder: str | None = None, paper: bool = True) -> None:
    tag = spacy_tagger("en") if paper else None
    encode = remembering_encoder(encoder) if encoder else None
    for one in read_sets(data):
        split = Split(one.specialised, one.general, one.links("train"), one.links("test"))
        for table in report(split, "en", tag, encode, MIN_CONFIDENCE):
            print(f"\n{one.folder.name}")
            print_table(*table)


if __name__ == "__main__":
    typer.run(main)
