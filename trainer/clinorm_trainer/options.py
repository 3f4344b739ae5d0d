"""What a site can set when it trains a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

ENCODER_STEPS = 300


@dataclass(frozen=True)
class TrainingOptions:
    language: str
    threshold: float = 0.9  # the least confidence at which an entry is coded
    seed: int = 0
    cues: Mapping[str, Any] | None = None  # as `read_cues` gives them; None takes the language's bundled cues
    always_review: Sequence[str] = ()  # codes
    forced: Sequence[tuple[str, str]] = ()  # pairs of words that mean the same
    vetoed: Sequence[tuple[str, str]] = ()  # pairs that never do
    encoder: str | None = None  # a sentence-transformers model's name or folder
    encoder_steps: int = ENCODER_STEPS  # the most batches that tune it
    decisions: Sequence[str] = ()  # ids of the decisions that are among the history
    inputs: Mapping[str, str] = field(default_factory=dict)  # each input file's checksum, by name
