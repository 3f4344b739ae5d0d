"""Which answers change from one model to another."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Literal, NamedTuple

from clinorm_schemas.results import Finding

if TYPE_CHECKING:
    from clinorm.model.concepts import Concepts
    from clinorm.normalizer import Normalizer

BATCH = 2000

Kind = Literal["recoded", "now_review", "split", "renamed", "now_coded"]


class Coded(NamedTuple):
    """A coded finding, as far as a consumer's records depend on it."""

    concept: str
    assertion: str
    laterality: str | None

    def __str__(self) -> str:
        notes = [note for note in (self.assertion, self.laterality) if note and note != "present"]
        return f"{self.concept} ({', '.join(notes)})" if notes else self.concept


@dataclass(frozen=True, slots=True)
class Answer:
    """What a model publishes for an entry, without the scores, which move with every training."""

    coded: tuple[Coded, ...]
    complete: bool  # no finding is left for review

    @property
    def concepts(self) -> set[str]:
        return {finding.concept for finding in self.coded}

    def followed(self, concepts: "Concepts") -> "Answer":
        """With each code as a later thesaurus has it."""
        coded = (one._replace(concept=concepts.current(one.concept) or one.concept) for one in self.coded)
        return Answer(tuple(coded), self.complete)

    def __str__(self) -> str:
        return " + ".join([*map(str, self.coded), *([] if self.complete else ["review"])])


class Change(NamedTuple):
    text: str
    times: int  # how often the text occurs
    before: Answer
    after: Answer
    update: Kind | None = None  # "renamed" or "split", where the new edition of the thesaurus explains it

    @property
    def kind(self) -> Kind:
        if self.update:
            return self.update
        before, after = set(self.before.coded), set(self.after.coded)
        if before <= after and not self.before.complete:
            return "now_coded"
        return "now_review" if after <= before and not self.after.complete else "recoded"


def answers(model: "Normalizer", texts: Iterable[str]) -> Iterator[Answer]:
    remaining = iter(texts)
    while batch := list(islice(remaining, BATCH)):
        for result in model.normalize(batch):
            yield Answer(_coded(result["findings"]), result["status"] == "coded")


def _coded(findings: Sequence[Finding]) -> tuple[Coded, ...]:
    return tuple(
        Coded(about["code"], finding["assertion"], finding["laterality"])
        for finding in findings
        if (about := finding["about"])
    )


def changes(old: "Normalizer", new: "Normalizer", texts: Mapping[str, int]) -> list[Change]:
    """The texts, given with how often each occurs, that the models answer differently; commonest first."""
    found = [
        Change(text, times, before, after, _update(before, after, new.concepts))
        for (text, times), before, after in zip(
            texts.items(), answers(old, texts), answers(new, texts), strict=True
        )
        if before != after
    ]
    return sorted(found, key=lambda change: (-change.times, change.text))


def _update(before: Answer, after: Answer, concepts: "Concepts") -> Kind | None:
    if (followed := before.followed(concepts)) == after:
        return "renamed"
    successors = {code for old in before.concepts for code in concepts.successors.among(old)}
    return "split" if successors and after.concepts <= followed.concepts | successors else None


def history_wordings(model: "Normalizer") -> dict[str, int]:
    """The wordings of the history that a model was trained on, and how often each occurs there."""
    wordings: dict[str, int] = {}
    for wording, _, times in model.matcher.history():
        wordings[wording] = wordings.get(wording, 0) + times
    return wordings


def thesaurus_terms(model: "Normalizer") -> dict[str, int]:
    return {term: 1 for code in model.concepts.codes for term in model.concepts.terms(code)}


def retired_codes(old: "Normalizer", new: "Normalizer") -> list[str]:
    """Codes that the old model could publish and the new one cannot: gone, or now only a category."""
    return sorted(
        code
        for code in old.concepts.codes
        if old.concepts.selectable(code) and not (code in new.concepts and new.concepts.selectable(code))
    )
