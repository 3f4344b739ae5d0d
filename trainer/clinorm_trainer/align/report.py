"""The tables of `clinorm compare-aligners`."""

from collections.abc import Iterator

from clinorm_trainer.align.comparison import Split, our_block_f, our_whole_result, paper_results
from clinorm_trainer.align.corpus import Encode
from clinorm_trainer.align.tagger import Tag

Table = tuple[list[str], list[list[object]]]  # columns and rows


def report(
    split: Split, language: str, tag: Tag | None, encode: Encode | None, least: float
) -> Iterator[Table]:
    """Yields each table when it is ready."""
    if tag:
        yield ["Level", "Model", "Measure", "Block F (95%)"], [list(row) for row in paper_results(split, tag)]
    evidence = {"definitions": split.without_terms()}
    if any(split.specialised.terms) and any(split.general.terms):
        evidence["and labels"] = split
    aligners = {"clinorm": None, "clinorm with encoder": encode} if encode else {"clinorm": None}
    rows: list[list[object]] = []
    for name, own in aligners.items():
        for shown, seen in evidence.items():
            top_1, precision, recall, proposed = our_whole_result(seen, language, own, least)
            measures = our_block_f(seen, language, own), top_1, f"{precision:.3f}", f"{recall:.3f}"
            rows.append([name, shown, *measures, proposed])
    yield ["Aligner", "From", "Block F (95%)", "Top 1 (95%)", "Precision", "Recall", "Proposed"], rows
