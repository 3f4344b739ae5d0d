"""First, coded and right on real typed text, beside trigram TF-IDF over the same list and history.

    python -m benchmarks.typed_text MODEL FILE...

A FILE is a table of text, code. In a label, `|` separates equally right codes, `+` joins several problems,
and `-` means that no code may be published. Codes compare without dots or a padding X.
"""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.accuracy import nearest_codes
from clinorm.cli.terminal import print_table
from clinorm.icd.codes import standard
from clinorm.match.matcher import Matcher
from clinorm.model.file import ModelFile
from clinorm.model.sources import SOURCES, Sources
from clinorm.normalizer import Normalizer
from clinorm_schemas.results import Result

Label = list[set[str]]  # by problem: its right codes


def _plain(code: str) -> str:
    return standard(code) or code


def read_rows(path: Path) -> list[tuple[str, Label]]:
    with path.open(encoding="utf-8", newline="") as file:
        return [
            (
                row["text"],
                [set(map(_plain, part.split("|"))) for part in row["code"].split("+") if part != "-"],
            )
            for row in csv.DictReader(file, delimiter="\t")
        ]


def covers(codes: Sequence[str], label: Label) -> bool:
    """Whether the codes name each of the label's problems, and no other."""
    given = set(map(_plain, codes))
    return all(given & problem for problem in label) and given <= set().union(*label)


def first_codes(result: Result) -> list[str]:
    return [finding["candidates"][0]["code"] for finding in result["findings"] if finding["candidates"]]


def published(result: Result) -> set[str]:
    return {_plain(finding["code"]) for finding in result["findings"] if finding["code"]}


def figures(results: Sequence[Result], labels: Sequence[Label]) -> list[float]:
    pairs = list(zip(results, labels, strict=True))
    first = [covers(first_codes(result), label) for result, label in pairs if label]
    right = [codes <= set().union(*label) for result, label in pairs if (codes := published(result))]
    coded = [result["status"] == "coded" for result in results]
    return [sum(flags) / max(len(flags), 1) for flags in (first, coded, right)]


def main(
    model: Path,
    files: list[Path],
    baseline: Annotated[bool, typer.Option(help="Also measure TF-IDF, which is slow.")] = True,
) -> None:
    file, table = ModelFile.read(model), []
    normalizer, sources = Normalizer(Matcher(file)), Sources.from_array(file.arrays[SOURCES])
    for path in files:
        texts, labels = zip(*read_rows(path), strict=True)
        row = [f"{figure:.3f}" for figure in figures(normalizer.normalize(texts), labels)]
        if baseline:
            codes, _ = nearest_codes(sources.thesaurus, sources.history_rows(), texts)
            first = [covers([code], label) for code, label in zip(codes, labels, strict=True) if label]
            row.append(f"{sum(first) / len(first):.3f}")
        table.append([f"{path.parent.name}/{path.name}", f"{len(texts):,}", *row])
        if normalizer.matcher.model.rescorer:
            fast = Matcher(file)
            fast.model.rescorer = None
            without = figures(Normalizer(fast).normalize(texts), labels)
            table.append(
                ["  without its encoder", "", *(f"{figure:.3f}" for figure in without), *["-"] * baseline]
            )
    print_table(["File", "Rows", "First", "Coded", "Right", *["First, TF-IDF"] * baseline], table)


if __name__ == "__main__":
    typer.run(main)
