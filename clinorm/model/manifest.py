"""What a model says of itself. It can be read without loading the model, whatever the model's format."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

FORMAT = 2


class Manifest(TypedDict):
    """A model of format 1 lacks `release`, `features`, `starter_terms` and `checked_rows`."""

    id: NotRequired[str]  # the start of the file's SHA-256, so it is added on reading
    format: int
    release: str  # of clinorm, that trained it
    features: list[str]  # the columns that its trees read, in order
    language: str
    systems: list[str]
    threshold: float
    concepts: int
    terms: int
    starter_terms: int
    history_rows: int
    checked_rows: int
    decisions: list[str]  # the ids of those that it learned from
    inputs: dict[str, str]  # each input file's checksum, by name
    quality: dict[str, Any] | None  # None if training had no real entries to measure on
    cues: dict[str, Any]  # the bundled ones and the site's, as it reads entries with them
    encoder: NotRequired[dict[str, Any]]
