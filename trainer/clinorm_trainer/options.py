"""What a site can set when it trains a model. A model keeps these under their names, which may not change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from clinorm.languages.pack import Pack, SiteFiles
from clinorm.model.successors import Successors

ENCODER_STEPS = 300


@dataclass(frozen=True)
class TrainingOptions:
    language: str
    threshold: float = 0.9  # the least confidence at which an entry is coded
    seed: int = 0
    site_files: SiteFiles = field(default_factory=dict)  # the site's own cues, lexicon and starter rows
    starter: bool = True  # whether the starter vocabulary is added
    initial_encounter: bool = False  # whether an injury is published under its initial-encounter code
    always_review: Sequence[str] = ()  # codes
    forced: Sequence[tuple[str, str]] = ()  # pairs of words that mean the same
    vetoed: Sequence[tuple[str, str]] = ()  # pairs that never do
    renamed: Mapping[str, str] = field(default_factory=dict)  # by retired code: its one successor
    split: Mapping[str, list[str]] = field(default_factory=dict)  # or those among which a person chooses
    encoder: str | None = None  # a sentence-transformers model's name or folder
    encoder_steps: int = ENCODER_STEPS  # the most batches that tune it
    decisions: Sequence[str] = ()  # ids of the decisions that are among the history
    inputs: Mapping[str, str] = field(default_factory=dict)  # each input file's checksum, by name

    @property
    def successors(self) -> Successors:
        return Successors(dict(self.renamed), dict(self.split))

    @property
    def pack(self) -> Pack:
        return Pack(self.language, self.site_files)
