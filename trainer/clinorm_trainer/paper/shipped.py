"""Measures the model that `clinorm train` builds, in the terms of the paper's tables."""

from collections import defaultdict
from collections.abc import Container, Sequence

import numpy as np

from clinorm.readers import LabelledRow
from clinorm_schemas.results import Finding, Result
from clinorm_trainer.paper.measures import Answers
from clinorm_trainer.paper.pairs import Retrieved


def pair_scores(results: Sequence[Result], retrieved: Retrieved) -> np.ndarray:
    """The model scores concepts, so a pair gets the score of its description's concept."""
    scores = [[_scores(finding, None) for finding in result["findings"]] for result in results]
    pairs = zip(retrieved.rows.tolist(), retrieved.codes, strict=True)
    return np.array([min((found.get(code, 0) for found in scores[row]), default=0) for row, code in pairs])


def answers(
    results: Sequence[Result], test: Sequence[LabelledRow], among: Retrieved | None = None
) -> Answers:
    """A split row is as good as its worst finding. With `among`, only its concepts may be answers."""
    offered: dict[int, set[str]] = defaultdict(set)
    for number, code in zip(among.rows.tolist(), among.codes, strict=True) if among else ():
        offered[number].add(code)
    ranks, confidence = [], []
    for number, (result, row) in enumerate(zip(results, test, strict=True)):
        scores = [_scores(finding, offered[number] if among else None) for finding in result["findings"]]
        ranks.append(max((_rank(list(found), row.codes) for found in scores), default=np.inf))
        confidence.append(min((next(iter(found.values()), 0) for found in scores), default=0))
    return Answers(np.array(ranks, float), np.array(confidence, float))


def _scores(finding: Finding, allowed: Container[str] | None) -> dict[str, float]:
    return {c["code"]: c["score"] for c in finding["candidates"] if allowed is None or c["code"] in allowed}


def _rank(codes: list[str], right: Container[str]) -> float:
    return next((rank for rank, code in enumerate(codes, 1) if code in right), np.inf)
