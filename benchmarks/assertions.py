"""Negation and doubt in labelled sentences: `python -m benchmarks.assertions MODEL MENTIONS`.

The file is tab-separated: text, start, end, assertion. A mention is read as labelled if findings overlap it
and all have its assertion. A checksum puts each sentence in one of two halves.
english-mentions.tsv, beside this file, is model-written and model-labelled.
"""

import csv
import zlib
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.cases import summary
from clinorm.cli.terminal import print_table
from clinorm.normalizer import Normalizer

HALVES = ("development", "held out")


def main(
    model: Path,
    mentions: Path,
    show: Annotated[bool, typer.Option(help="List the misses of the development half.")] = False,
) -> None:
    with mentions.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    counts: dict[str, Counter[str]] = {name: Counter() for name in (*HALVES, "all")}
    for row, result in zip(rows, Normalizer.load(model).normalize(row["text"] for row in rows), strict=True):
        start, end, half = int(row["start"]), int(row["end"]), HALVES[zlib.crc32(row["text"].encode()) % 2]
        found = [
            finding for finding in result["findings"] if finding["start"] < end and start < finding["end"]
        ]
        right = {finding["assertion"] for finding in found} == {row["assertion"]}
        wrong = row["assertion"] != "present" and any(
            f["code"] and f["assertion"] == "present" for f in found
        )
        for name in (half, "all"):
            counts[name].update(mentions=1, right=right, wrong=wrong)
        if show and not right and half == HALVES[0]:
            label = "PUBLISHED" if wrong else row["assertion"]
            print(f"{label} [{row['text'][start:end]}] {row['text']!r}: {summary(result)}")
    table = [
        [name, f"{count['mentions']:,}", f"{count['right'] / count['mentions']:.1%}", str(count["wrong"])]
        for name, count in counts.items()
    ]
    print_table(["Half", "Mentions", "Read as labelled", "Published as present"], table)


if __name__ == "__main__":
    typer.run(main)
