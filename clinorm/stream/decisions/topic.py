"""Reads `problem-decisions`, which is the only lasting record of what coders have decided."""

import logging
import threading
from collections.abc import Mapping

from confluent_kafka import Message
from pydantic import ValidationError

from clinorm.errors import ClinormError
from clinorm.settings import Settings
from clinorm.stream import kafka
from clinorm.stream.decisions.log import DecisionLog
from clinorm.stream.kafka.clients import is_embedded
from clinorm_schemas.decisions import Decision

log = logging.getLogger(__name__)

RETRY_DELAY = 1.0  # seconds


class UnusableDecisions(ClinormError):
    """The decisions topic can lose records, or holds some that this release cannot apply."""


def expiry(config: Mapping[str, str]) -> str | None:
    """The setting under which a topic drops records. Compaction drops none: each decision has its own key."""
    if "delete" in config.get("cleanup.policy", "delete"):
        for name in ("retention.ms", "retention.bytes"):
            if int(config.get(name, -1)) >= 0:
                return f"{name}={config[name]}"
    return None


def prepare_topic(settings: Settings) -> None:
    """Creates the topic if it is missing. Raises UnusableDecisions if the broker says that it can expire."""
    topic = settings.decisions_topic
    kafka.ensure_topics(settings, [topic])
    client = kafka.admin(settings)
    with kafka.explained(settings):
        if is_embedded(client.list_topics(topic, timeout=kafka.TIMEOUT)):
            return
        config = kafka.topic_config(client, topic)
    if config is None:
        log.warning("The broker does not say whether %s can expire", topic)
    elif cause := expiry(config):
        raise UnusableDecisions(
            f"the topic {topic} can expire ({cause}), and coders' decisions would be lost with it; "
            "set retention.ms=-1 and retention.bytes=-1 on it"
        )


def decode(message: Message) -> Decision | None:
    """None for a record that is no decision. Raises for a later release's, which is not safe to skip."""
    if (value := message.value()) is None:
        return None  # an operator has erased it
    place = f"{message.topic()}, partition {message.partition()}, offset {message.offset()}"
    try:
        return Decision.model_validate_json(value)
    except ValidationError as error:
        for problem in error.errors():
            if problem["loc"] == ("schema",) and isinstance(problem["input"], int) and problem["input"] > 1:
                raise UnusableDecisions(f"a later release wrote the decision at {place}; upgrade") from None
        log.error("Skipped a record that is not a decision, at %s", place)
        return None


def read_decisions(settings: Settings) -> DecisionLog:
    """All that the topic holds now. Raises KafkaUnavailable if it cannot be read to the end."""
    prepare_topic(settings)
    messages = kafka.read_topics(settings, [settings.decisions_topic])
    return DecisionLog(d for message in messages if message is not None and (d := decode(message)))


class DecisionReader:
    """Keeps `log` up to date from a thread of its own, through broker outages.

    `ready` is set once everything that was on the topic at the start is in `log`.
    """

    def __init__(self, settings: Settings) -> None:
        self.log = DecisionLog()
        self.ready = threading.Event()
        self._settings = settings
        self._failure: ClinormError | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="decisions", daemon=True)

    def start(self) -> "DecisionReader":
        self._thread.start()
        return self

    def check(self) -> None:
        """Raises if the log is no longer being kept up to date, and never will be."""
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(2)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._follow()
            except kafka.KafkaUnavailable as error:
                log.warning("Cannot read decisions, and will try again: %s", error)
                self._stopping.wait(RETRY_DELAY)
            except Exception as error:
                unexpected = ClinormError(f"reading decisions failed with {type(error).__name__}")
                self._failure = error if isinstance(error, ClinormError) else unexpected
                return

    def _follow(self) -> None:
        prepare_topic(self._settings)
        for message in kafka.read_topics(self._settings, [self._settings.decisions_topic], follow=True):
            if self._stopping.is_set():
                return
            if message is None:
                self.ready.set()
            elif decision := decode(message):
                self.log.add([decision])
