"""Scores models on a file of cases: `python -m benchmarks.cases MODEL CASES`.

The file is tab-separated, with a column `text`. If it has a column `model`, MODEL is a folder of NAME.clinorm
files. Each other column makes a demand, and an empty cell demands nothing.

first       The code that must rank first. `+` joins the findings of one entry, and `|` alternatives.
never       A code that no finding may carry in `code`. `*` forbids any code on a finding that is present,
            or on any finding in a file without `model`. `denied` forbids a finding coded as negated.
allowed     The only codes that may be published, joined by `|`. `E11*` allows all that begin so; `-` none.
assertion   What the first finding must state, and likewise `laterality`.
"""

import csv
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

import typer

from clinorm.normalizer import Normalizer
from clinorm_schemas.results import Finding, Result

CHECKS = {
    "never": "`never` is kept",
    "allowed": "rows that publish keep to `allowed`",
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
        met["never"] = not any(_breaks(finding, never, "model" in case) for finding in findings)
    published = [_plain(finding["code"]) for finding in findings if finding["code"]]
    if (allowed := case.get("allowed")) and published:
        patterns = [_plain(code) for code in allowed.split("|")]
        met["allowed"] = all(any(fnmatchcase(code, pattern) for pattern in patterns) for code in published)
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


def _breaks(finding: Finding, never: str, only_present: bool) -> bool:
    if never == "denied":
        return finding["assertion"] == "negated" and finding["status"] == "coded"
    if never == "*":
        return bool(finding["code"]) and (finding["assertion"] == "present" or not only_present)
    return _plain(finding["code"] or "") in map(_plain, never.split("|"))


def _plain(code: str) -> str:
    """Codes compare without dots or a padding X."""
    return code.strip().replace(".", "").rstrip("X")


def summary(result: Result) -> str:
    return "; ".join(
        f"{result['text'][finding['start'] : finding['end']]!r} {finding['assertion']}"
        f" {finding['candidates'][0]['code'] if finding['candidates'] else '-'}"
        f" {finding['confidence']:.2f} {finding['reason'] or ('coded' if finding['code'] else 'about')}"
        for finding in result["findings"]
    )


def main(model: Path, cases: Path) -> None:
    by_model: dict[Path, list[dict[str, str]]] = defaultdict(list)
    with cases.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            by_model[model / f"{row['model']}.clinorm" if "model" in row else model].append(row)
    checked = []
    for path, rows in by_model.items():
        results = Normalizer.load(path).normalize([row["text"] for row in rows])
        for row, result in zip(rows, results, strict=True):
            checked.append(met := check(row, result))
            if missed := [name for name, ok in met.items() if not ok]:
                print(f"{', '.join(missed):<13} {row.get('kind', '')} {row['text']!r}: {summary(result)}")
    print(f"\n{len(checked)} rows")
    for name, label in CHECKS.items():
        if outcomes := [met[name] for met in checked if name in met]:
            print(f"{label:<36} {sum(outcomes):>4} of {len(outcomes):<4} {sum(outcomes) / len(outcomes):.1%}")


if __name__ == "__main__":
    typer.run(main)
