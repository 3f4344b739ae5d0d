"""Sets a model's results beside the right codes."""

from collections.abc import Sequence

import numpy as np

from clinorm.normalizer import Normalizer
from clinorm.readers import LabelledRow
from clinorm_schemas.results import Result
from clinorm_trainer.evaluate.quality import Outcomes


def outcomes_of(results: Sequence[Result], rows: Sequence[LabelledRow], normalizer: Normalizer) -> Outcomes:
    """A row that was split is right only if every finding is, and takes the lowest confidence."""
    right, confidence = [], []
    for result, row in zip(results, rows, strict=True):
        firsts = [f["candidates"][0]["code"] if f["candidates"] else None for f in result["findings"]]
        right.append(bool(firsts) and all(code in row.codes for code in firsts))
        confidence.append(min((finding["confidence"] for finding in result["findings"]), default=0))
    return Outcomes(
        right=np.array(right, bool),
        has_concept=np.array([any(code in normalizer.concepts for code in row.codes) for row in rows], bool),
        confidence=np.array(confidence, float),
        coded=np.array([result["status"] == "coded" for result in results], bool),
        known=np.array([normalizer.matcher.knows(row.text) for row in rows], bool),
    )


def evaluate(normalizer: Normalizer, rows: Sequence[LabelledRow]) -> Outcomes:
    return outcomes_of(normalizer.normalize([row.text for row in rows]), rows, normalizer)
