"""What happens to a batch, stage by stage, and the state that probes and metrics report."""

import logging
import time
from collections.abc import Sequence

from clinorm.answer import ModelFault, answer, rejected
from clinorm.stream import kafka
from clinorm.stream.decisions.overlay import Overlay
from clinorm.stream.decisions.topic import DecisionReader
from clinorm.stream.registry import Follower
from clinorm.stream.registry.registry import open_registry
from clinorm_schemas.entries import Entry
from clinorm_schemas.results import Result
from clinorm_worker import memory
from clinorm_worker.batch import Batch
from clinorm_worker.decode import Decoder
from clinorm_worker.intake.consumer import Intake
from clinorm_worker.monitoring.tally import Tally
from clinorm_worker.publish import Publisher
from clinorm_worker.settings import WorkerSettings

log = logging.getLogger(__name__)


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
        self.follower = Follower(open_registry(settings), stats=self._stats)
        self.consuming = False
        self._decoder = Decoder(settings.inputs, settings)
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
        return self.consuming and self.follower.normalizer is not None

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
        """The model's id and its results. Raises NoModel, and gives up a model that has stopped working."""
        normalizer = self.follower.normalizer
        if normalizer is None:
            raise NoModel
        try:
            return normalizer.id, answer(entries, normalizer, self._overlay)
        except ModelFault:
            log.exception("The model is at fault, so nothing is rejected")
            self.follower.discard(normalizer)
            raise NoModel from None

    def score(self, batch: Batch) -> None:
        self._decoder.decode(batch)
        while not batch.model:
            try:
                batch.model, batch.results = self.answer(batch.entries)
            except NoModel:
                self.follower.wait()

    def deliver(self, batch: Batch) -> None:
        if refused := self.publisher.offer(batch.results):
            reasons = {id(result): reason for result, reason in refused}
            for index, result in enumerate(batch.results):
                if reason := reasons.get(id(result)):
                    bare: Entry = {"id": result["id"], "revision": result["revision"]}
                    batch.results[index] = rejected(bare, batch.model, reason)
            # The same ids' other results go again too, so that a tie still goes to the later message.
            ids = {result["id"] for result, _ in refused}
            self.publisher.publish([result for result in batch.results if result["id"] in ids])
        if rejections := batch.rejections():
            self.publisher.reject(rejections)
        self.tally.count(batch, rejections)
        self.intake.finish(batch)

    def _stats(self) -> dict[str, float | None]:
        return {"ready": self.ready, "lag": sum(self.intake.lag.values()), **self.tally.rates()}
