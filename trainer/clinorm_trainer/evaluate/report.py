"""The page that `clinorm evaluate --report` writes: one file, with no script and nothing to fetch."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

import numpy as np

from clinorm.intervals import wilson
from clinorm.normalizer import Normalizer
from clinorm.readers import LabelledRow
from clinorm_schemas.results import REASONS, Result
from clinorm_trainer.evaluate.charts import Chart
from clinorm_trainer.evaluate.quality import TARGET_PRECISION, Outcomes, measure

WORST_ERRORS = 50

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2530 }
body { max-width: 1040px; margin: 2em auto; padding: 0 1em }
h1 { margin-bottom: 0 } h2 { font-size: 1.15em; margin: 1.8em 0 .3em }
p { color: #4a5563; margin: .3em 0 .8em }
.tiles, .charts { display: flex; flex-wrap: wrap; gap: 0 2em } .charts > div { flex: 1 1 380px }
.tiles div { flex: 1 1 150px; color: #4a5563; margin-top: 1em }
.tiles b { display: block; font-size: 1.9em; color: #1c2530 }
table { border-collapse: collapse; width: 100% }
tr { text-align: left; vertical-align: top; font-variant-numeric: tabular-nums }
th, td { padding: .35em .7em .35em 0; border-bottom: 1px solid #dde2e8 }
td:first-child { overflow-wrap: anywhere; min-width: 8em }
svg text { font-size: 12px; fill: #4a5563 } polyline { fill: none; stroke-width: 2 }
polyline.grid { stroke: #e6eaee; stroke-width: 1 }
polyline.aim { stroke: #6b7684; stroke-width: 1; stroke-dasharray: 5 4 }
.all { stroke: #1466b8; color: #1466b8 } circle.all { fill: #1466b8 }
.new { stroke: #b85a00; color: #b85a00 } circle.new { fill: #b85a00 }
"""


def write_report(
    folder: Path,
    normalizer: Normalizer,
    rows: Sequence[LabelledRow],
    results: Sequence[Result],
    outcomes: Outcomes,
) -> Path:
    """Writes `report.html`, readable by the owner alone: it quotes entries."""
    threshold = normalizer.manifest["threshold"]
    page = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Model {escape(normalizer.id)}</title><style>{_STYLE}</style>
<h1>Model {escape(normalizer.id)}</h1>
<p>Measured on {len(rows):,} rows, at a threshold of {threshold:.0%}.
This page quotes entries, so keep it as you keep them.</p>
{_headlines(outcomes)}
<div class="charts"><div>{_precision(outcomes)}</div><div>{_calibration(outcomes)}</div></div>
{_known_and_new(outcomes)}
{_reasons(results, outcomes)}
{_worst_errors(normalizer, rows, results, outcomes)}
</html>"""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "report.html"
    path.unlink(missing_ok=True)  # an earlier file would keep its own mode
    with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(page)
    return path


def _headlines(outcomes: Outcomes) -> str:
    figures = measure(outcomes)
    labels = {
        "coded": "of rows are coded",
        "precision": "of those are right",
        "accuracy": "have the right first candidate, of rows that have a concept",
        "coverage": f"could be coded at {TARGET_PRECISION:.0%} precision",
        "calibration_error": "mean gap between confidence and being right",
    }
    tiles = (f"<div><b>{_percent(figures[name])}</b>{label}</div>" for name, label in labels.items())
    return f'<div class="tiles">{"".join(tiles)}</div>'


def _precision(outcomes: Outcomes) -> str:
    groups = {"all": outcomes, "new": outcomes.take(~outcomes.known)}
    groups = {kind: group for kind, group in groups.items() if len(group.right)}
    lowest = min(group.right.mean() for group in groups.values())
    title = "Precision against coverage"
    chart = Chart(title, "Share of rows coded", "Share of those that are right", 0.5 if lowest >= 0.5 else 0)
    chart.line([(0, TARGET_PRECISION), (1, TARGET_PRECISION)], "aim")
    for kind, group in groups.items():
        reaching, right = group.curve()
        chart.line(zip(reaching / len(group.right), right / reaching, strict=True), kind)
        if group.coded.any():
            coded, precision = group.coded.mean(), group.right[group.coded].mean()
            chart.dot(coded, precision, kind, f"{coded:.1%} coded, {precision:.1%} right")
    return f"""<h2>{title}</h2><p><b class="all">All rows</b> and <b class="new">new wordings</b>, as the
threshold falls. A dot is the model as it is set, and the dashed line {TARGET_PRECISION:.0%}.</p>
{chart.svg()}"""


def _calibration(outcomes: Outcomes) -> str:
    chart = Chart("Calibration", "Confidence", "Share that is right")
    chart.line([(0, 0), (1, 1)], "aim")
    for rows, expected, right in zip(*outcomes.calibration(), strict=True):
        if rows:
            confidence = expected / rows
            chart.line([(confidence, end) for end in wilson(int(right), int(rows))], "all")
            tip = f"{rows:,.0f} rows: {confidence:.1%} confident, {right / rows:.1%} right"
            chart.dot(confidence, right / rows, "all", tip)
    return f"""<h2>Calibration</h2><p>Rows by tenths of confidence, with 95% intervals. Below the dashed line
the model is surer than it should be.</p>{chart.svg()}"""


def _known_and_new(outcomes: Outcomes) -> str:
    lines = []
    for name, members in (("Known", outcomes.known), ("New", ~outcomes.known)):
        if members.any():
            group = outcomes.take(members)
            figures, coded = measure(group), group.right[group.coded]
            low, high = wilson(int(coded.sum()), len(coded))
            shares = [_percent(figures[figure]) for figure in ("accuracy", "coded", "precision")]
            interval = f"{low:.1%} to {high:.1%}" if len(coded) else "–"
            lines.append([name, f"{members.sum():,}", *shares, interval, f"{(~coded).sum():,}"])
    header = [
        "Wordings",
        "Rows",
        "First candidate right",
        "Coded",
        "Precision",
        "95% interval",
        "Wrongly coded",
    ]
    return f"""<h2>Known against new wordings</h2><p>A wording is known if the thesaurus or history has it.
New ones show how the model does on what it has not seen.</p>{_table(header, lines)}"""


def _reasons(results: Sequence[Result], outcomes: Outcomes) -> str:
    reasons = [next((f["reason"] for f in result["findings"] if f["reason"]), None) for result in results]
    counts = Counter(filter(None, reasons))
    right = Counter(reason for reason, is_right in zip(reasons, outcomes.right, strict=True) if is_right)
    lines = [
        [REASONS[reason], reason, f"{n:,}", _percent(right[reason] / n)] for reason, n in counts.most_common()
    ]
    return (
        f"<h2>Why rows went to review</h2>{_table(['Why', 'Reason', 'Rows', 'First candidate right'], lines)}"
    )


def _worst_errors(
    normalizer: Normalizer, rows: Sequence[LabelledRow], results: Sequence[Result], outcomes: Outcomes
) -> str:
    wrong = np.flatnonzero(~outcomes.right & (outcomes.coded | outcomes.has_concept)).tolist()
    wrong.sort(key=lambda at: (not outcomes.coded[at], -outcomes.confidence[at]))
    alike: dict[tuple[str, tuple[str, ...]], list[int]] = {}
    for at in wrong:
        alike.setdefault((rows[at].text, rows[at].codes), []).append(at)

    def named(code: str) -> str:
        concepts = normalizer.concepts
        return f"{code} {concepts.coding(code)['display'] if code in concepts else '(not in the thesaurus)'}"

    lines = []
    for (text, codes), (at, *repeats) in list(alike.items())[:WORST_ERRORS]:
        given = [named(best["code"]) for f in results[at]["findings"] for best in f["candidates"][:1]]
        lines.append(
            [
                text,
                " + ".join(given) or "no candidate",
                " or ".join(map(named, codes)) or "no concept",
                _percent(outcomes.confidence[at]),
                results[at]["status"],
                "known" if outcomes.known[at] else "new",
                f"{len(repeats) + 1:,}",
            ]
        )
    header = ["Entry", "First candidate", "Labelled as", "Confidence", "Status", "Wording", "Rows"]
    return f"""<h2>Worst errors</h2><p>{len(lines)} of {len(alike):,}: coded ones first, then by confidence.
A known wording here often means that it has been labelled in two ways.</p>{_table(header, lines)}"""


def _table(header: Iterable[str], lines: Sequence[Sequence[str]]) -> str:
    if not lines:
        return "<p>None.</p>"
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "\n".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in line)}</tr>" for line in lines)
    return f"<table><tr>{head}</tr>\n{body}</table>"


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"
