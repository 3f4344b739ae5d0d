"""`clinorm explain`: why an entry got its answer."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import orjson
import typer

from clinorm.cli.terminal import print_table, printable
from clinorm_schemas.results import REASONS, Finding

if TYPE_CHECKING:
    from clinorm.match.matcher import Matcher

# The features that are shown for each candidate, under these headings.
_EVIDENCE = {
    "Letters": "cosine",
    "Meaning": "embedding",
    "Entry covered": "covered",
    "Term covered": "term_aligned",
}


def explain(
    text: Annotated[str, typer.Argument(help="One entry.")],
    model: Annotated[Path, typer.Option(metavar="FILE", help="What `clinorm train` wrote.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON, with every feature.")] = False,
) -> None:
    """Show the cues, words, candidates and rule behind an entry's result."""
    from clinorm.normalizer import Normalizer

    normalizer = Normalizer.load(model)
    found = normalizer.explain(text)
    result = found["result"]
    found["matches"] = [_match(normalizer.matcher, text, finding) for finding in result["findings"]]
    if as_json:
        print(orjson.dumps(found, option=orjson.OPT_INDENT_2).decode())
        return
    print(
        f"{printable(text)!r}: {result['status']}" + (f" ({result['reason']})" if "reason" in result else "")
    )
    for cue in found["cues"]:
        print(
            f"  {printable(cue['text'])!r} is read as: {cue['role']}"
            + (f" ({cue['value']})" if cue["value"] else "")
        )
    if len(found["readings"]) > 1:
        print("\nSpans that were weighed:")
        rows = [
            [r["text"], r["code"] or "-", r["display"] or "", f"{r['confidence']:.3f}"]
            for r in found["readings"]
        ]
        print_table(["Span", "Code", "Concept", "Confidence"], rows)
    for finding, match in zip(result["findings"], found["matches"], strict=True):
        _print_finding(finding, match, normalizer.manifest["threshold"])


def _match(matcher: "Matcher", text: str, finding: Finding) -> dict[str, Any]:
    """How the finding's span was read, and each candidate's features, by code."""
    from clinorm.match.features.describe import describe

    span, retriever = text[finding["start"] : finding["end"]], matcher.model.retriever
    wording = matcher.wording(span)
    [reading] = retriever.vocabulary.read([wording])
    described = describe(retriever, [wording], [reading])
    names = described.features.dtype.names or ()
    return {
        "span": span,
        "known": matcher.knows(span),
        "words": reading.words,
        "unknown_words": [word for word in reading.words if word not in retriever.vocabulary.numbers],
        "repairs": reading.repairs,
        "features": {
            matcher.concepts.codes[concept]: {
                name: round(value, 4) for name, value in zip(names, row, strict=True)
            }
            for concept, row in zip(described.concepts.tolist(), described.features.tolist(), strict=True)
        },
    }


def _print_finding(finding: Finding, match: dict[str, Any], threshold: float) -> None:
    context = ", ".join(filter(None, (finding["assertion"], finding["laterality"], finding["relative"])))
    kind = "known" if match["known"] else "new"
    repaired = f" ({match['repairs']} repaired)" if match["repairs"] else ""
    print(f"\nFinding {printable(match['span'])!r} ({context}): a {kind} wording")
    print(f"  Words: {' '.join(match['words'])}{repaired}")
    if match["unknown_words"]:
        print(f"  In no term: {' '.join(match['unknown_words'])}")
    rows = []
    for candidate in finding["candidates"]:
        features = match["features"].get(candidate["code"])
        evidence = [f"{features[name]:.2f}" if features else "-" for name in _EVIDENCE.values()]
        uses = f"{features['term_uses']:.0f}" if features else "-"
        rows.append(
            [
                candidate["code"],
                candidate["display"],
                f"{candidate['score']:.3f}",
                candidate["matched"],
                uses,
                *evidence,
            ]
        )
    if rows:
        print_table(["Code", "Concept", "Score", "Matched term", "Past uses", *_EVIDENCE], rows)
    print(f"Confidence {finding['confidence']:.3f}, threshold {threshold}.")
    if reason := finding["reason"]:
        print(f"Review ({reason}): {REASONS[reason]}")
    elif finding["code"]:
        print(f"Coded {finding['code']}.")
    elif finding["about"]:
        print(f"About {finding['about']['code']}, but not as a present problem, so `code` stays empty.")
