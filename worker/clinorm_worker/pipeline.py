"""What happens to a batch, stage by stage, and the state that probes and metrics report."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from clinorm.answer import ModelFault, answer, rejected
from clinorm.stream import kafka
from clinorm.stream.decisions.overlay import Overlay
from clinorm.stream.decisions.topic import DecisionReader
from clinorm.stream.registry import Follower
from clinorm.stream.registry.registry import open_registry
from clinorm_schemas.entries import Entry
from clinorm_schemas.results import MAX_TEXT_LENGTH, Result
from clinorm_worker import memory, terminology
from clinorm_worker.batch import Batch
from clinorm_worker.corrections import replays
from clinorm_worker.corrections.salvage import Salvage
from clinorm_worker.decode import Decoder
from clinorm_worker.intake.consumer import Intake
from clinorm_worker.monitoring.tally import Tally
from clinorm_worker.publish import Publisher
from clinorm_worker.settings import WorkerSettings

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

log = logging.getLogger(__name__)

HELD_UP_SECONDS = 2.0  # a batch this old may have slept through a rollback
OVERTAKEN_SECONDS = 6.0  # the shortest session: another worker may have answered a batch this old
PART_CHARACTERS = 50_000  # read at once; reading takes memory for every problem that a text may name


class NoModel(Exception):
    """No warm model is at hand."""


class Pipeline:
    """Its methods block, so the app calls them off the event loop."""

    def __init__(self, settings: WorkerSettings) -> None:
        self.settings = settings
        self.tally = Tally()
        self.intake = Intake(settings)
        self.publisher = Publisher(settings)
        self.decisions = DecisionReader(settings)
        self.follower = Follower(open_registry(settings), stats=self._stats, on_swap=terminology.prepare)
        self.consuming = False
        self._connected = False
        self._decoder = Decoder(settings.inputs, settings)
        self._salvage = Salvage(settings, lambda: self.intake.offsets.layouts)
        self._overlay = Overlay(self.decisions.log)

    def prepare(self) -> None:
        """Waits, however long it takes, for Kafka, for all decisions so far and for a warm model."""
        self.follower.start()
        while True:
            try:
                kafka.ensure_topics(self.settings, self.settings.input_topics + self.settings.output_topics)
                with kafka.explained(self.settings):
                    self.publisher.delivery.connect(self.settings.output_topics)
                break
            except kafka.KafkaUnavailable as error:
                log.warning("Waiting for %s", error)
                time.sleep(1)
        self._connected = True
        self.decisions.start().ready.wait()
        self._decoder.lists.catch_up()
        if not self.follower.wait(5):
            log.info("Waiting for a model; `clinorm models deploy` makes one active")
            self.follower.wait()
        memory.settle()
        self.intake.progressed = time.monotonic()
        self.consuming = True

    @property
    def ready(self) -> bool:
        return self.kafka_up and self.consuming and self.follower.normalizer is not None

    @property
    def kafka_up(self) -> bool:
        return self._connected and self.intake.watch.kafka_up

    @property
    def lag(self) -> dict[tuple[str, int], int]:
        """By topic and partition. Without Kafka it is not known, which is not to say that it is 0."""
        return self.intake.lag if self.kafka_up else {}

    @property
    def stalled_for(self) -> float:
        """Seconds since a batch was finished or, with none to finish, since the consumer was polled."""
        return time.monotonic() - self.intake.progressed if self.consuming else 0.0

    @property
    def lag_seconds(self) -> float:
        """The age of the oldest message in hand."""
        stamps = [batch.messages[0].timestamp()[1] for batch in list(self.intake.in_flight) if batch.messages]
        return max(time.time() - min(stamps) / 1000, 0.0) if stamps else 0.0

    def answer(self, entries: Sequence[Entry]) -> tuple[str, list[Result]]:
        """The model's id and its results. Raises NoModel."""
        normalizer = self.follower.normalizer
        if normalizer is None:
            raise NoModel
        return normalizer.id, self._answer(entries, normalizer)

    def score(self, batch: Batch) -> None:
        self._decoder.decode(batch)
        batch.find_replays()
        if batch.replays:
            self.follower.catch_up()  # or the model that they are to get away from might answer them
        normalizer, batch.results = self._answer_patiently(batch, batch.entries)
        self._salvage.settle(batch)
        self._complete(batch, normalizer)

    def deliver(self, batch: Batch) -> None:
        self._publish(batch)
        while self._is_outdated(batch):
            self._score_again(batch)
            self._publish(batch)
        if rejections := batch.rejections():
            self.publisher.reject(rejections)
        self.tally.count(batch, rejections)
        self.intake.finish(batch)

    def _answer(self, entries: Sequence[Entry], normalizer: "Normalizer") -> list[Result]:
        """Gives up a model that has stopped working, and raises NoModel."""
        try:
            return [result for part in _parts(entries) for result in answer(part, normalizer, self._overlay)]
        except ModelFault:
            log.exception("The model is at fault, so nothing is rejected")
            self.follower.discard(normalizer)
            raise NoModel from None

    def _answer_patiently(self, batch: Batch, entries: Sequence[Entry]) -> tuple["Normalizer", list[Result]]:
        while True:
            batch.rollbacks = self.follower.rollbacks
            if normalizer := self.follower.wait():
                batch.model = normalizer.id
                with suppress(NoModel):
                    return normalizer, self._answer(entries, normalizer)

    def _complete(self, batch: Batch, normalizer: "Normalizer") -> None:
        if batch.replays:
            replays.keep_decided(batch, self._overlay, normalizer)
        replays.number(batch)

    def _is_outdated(self, batch: Batch) -> bool:
        """A replay that followed a change of model may have come too early to see this batch's results."""
        age = time.monotonic() - batch.taken
        if age > HELD_UP_SECONDS:
            self.follower.catch_up()
        active = self.follower.normalizer
        replaced = active is not None and active.id != batch.model
        return self.follower.rollbacks > batch.rollbacks or (replaced and age > OVERTAKEN_SECONDS)

    def _score_again(self, batch: Batch) -> None:
        scored = [index for index, result in enumerate(batch.results) if result["findings"]]
        normalizer, results = self._answer_patiently(batch, [batch.entries[index] for index in scored])
        for index, result in zip(scored, results, strict=True):
            batch.results[index] = result
        self._complete(batch, normalizer)

    def _publish(self, batch: Batch) -> None:
        if refused := self.publisher.offer(batch.results):
            reasons = {id(result): reason for result, reason in refused}
            for index, result in enumerate(batch.results):
                if reason := reasons.get(id(result)):
                    bare: Entry = {"id": result["id"], "revision": result["revision"]}
                    batch.results[index] = rejected(bare, batch.model, reason)
                    batch.results[index]["sequence"] = result["sequence"]
            # The same ids' other results go again too, so that a tie still goes to the later message.
            ids = {result["id"] for result, _ in refused}
            self.publisher.publish([result for result in batch.results if result["id"] in ids])

    def _stats(self) -> dict[str, float | None]:
        lag = sum(self.lag.values()) if self.kafka_up else None
        return {"ready": self.ready, "lag": lag, **self.tally.rates()}


def _parts(entries: Sequence[Entry]) -> list[Sequence[Entry]]:
    try:
        characters = sum([len(entry.get("text", "")) for entry in entries])
    except TypeError:  # a text that is no text, which will be rejected
        characters = len(entries) * MAX_TEXT_LENGTH
    if characters <= PART_CHARACTERS:
        return [entries]
    size = max(len(entries) * PART_CHARACTERS // characters, 1)
    return [entries[start : start + size] for start in range(0, len(entries), size)]
