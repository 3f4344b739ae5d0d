"""Scores a model on a file of cases: `python -m benchmarks.cases MODEL CASES`.

The file is tab-separated. `first` is the code that must rank first (`+` joins the findings of one entry, `|`
alternatives). `never` is a code that no finding may carry in `code` (`*`: any). `assertion` and `laterality`
are what the first finding must state. An empty cell demands nothing.
"""

import csv
from pathlib import Path

import typer

from clinorm.normalizer import Normalizer
from clinorm_schemas.results import Result

CHECKS = {
    "never": "`never` is kept",
    "assertion": "`assertion` is right",
    "laterality": "`laterality` is right",
    "first": "`first` holds",
    "coded": "rows with a `first` need no review",
}


def check(case: dict[str, str], result: Result) -> dict[str, bool]:
    """Whether the result meets each demand that the case makes."""
    findings = result["findings"]
    met = {}
    if never := case.get("never"):
        codes = {finding["code"] for finding in findings} - {None}
        met["never"] = not codes if never == "*" else codes.isdisjoint(never.split("|"))
    if assertion := case.get("assertion"):
        met["assertion"] = bool(findings) and findings[0]["assertion"] == assertion
    if laterality := case.get("laterality"):
        met["laterality"] = bool(findings) and findings[0]["laterality"] == laterality
    if first := case.get("first"):
        wanted = first.split("+")
        met["first"] = len(findings) == len(wanted) and all(
            any(best["code"] in codes.split("|") for best in finding["candidates"][:1])
            for finding, codes in zip(findings, wanted, strict=True)
        )
        met["coded"] = result["status"] == "coded"
    return met


def summary(result: Result) -> str:
    return "; ".join(
        f"{result['text'][finding['start'] : finding['end']]!r} {finding['assertion']}"
        f" {finding['candidates'][0]['code'] if finding['candidates'] else '-'}"
        f" {finding['confidence']:.2f} {finding['reason'] or 'coded'}"
        for finding in result["findings"]
    )


def main(model: Path, cases: Path) -> None:
    with cases.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    results = Normalizer.load(model).normalize([row["text"] for row in rows])
    checked = [check(row, result) for row, result in zip(rows, results, strict=True)]
    for row, result, met in zip(rows, results, checked, strict=True):
        if missed := [name for name, ok in met.items() if not ok]:
            print(f"{', '.join(missed):<16} {row.get('kind', ''):<13} {row['text']!r}: {summary(result)}")
    print()
    for name, label in CHECKS.items():
        if outcomes := [met[name] for met in checked if name in met]:
            print(f"{label:<36} {sum(outcomes):>4} of {len(outcomes):<4} {sum(outcomes) / len(outcomes):.1%}")


if __name__ == "__main__":
    typer.run(main)
