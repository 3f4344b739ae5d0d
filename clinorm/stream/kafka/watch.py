"""Notices what Kafka's clients keep quiet about: a topic made anew, new partitions, and no broker at all."""

import threading
from collections.abc import Iterable
from typing import NamedTuple, Self

from confluent_kafka import KafkaError, KafkaException, TopicCollection

from clinorm.settings import Settings
from clinorm.stream.kafka.clients import TIMEOUT, admin, is_embedded

INTERVAL = 2.0  # seconds between looks
PATIENCE = 5.0  # seconds that one look may take
FAILURES = 2  # looks in a row, after which Kafka counts as away


class Layout(NamedTuple):
    id: str  # a topic that is deleted and created again has another
    partitions: int


class TopicWatch:
    """Inside a `with` block, keeps `layouts` current from a thread. A missing topic has none."""

    def __init__(self, settings: Settings, topics: Iterable[str]) -> None:
        self.layouts: dict[str, Layout] = {}
        self._topics = list(topics)
        self._client = admin(settings)
        self._embedded: bool | None = None
        self._failures = 0
        self._stopping = threading.Event()

    @property
    def kafka_up(self) -> bool:
        return self._failures < FAILURES

    def look(self, timeout: float = TIMEOUT) -> dict[str, Layout]:
        """Asks now. Raises KafkaException."""
        if self._embedded is None:
            self._embedded = is_embedded(self._client.list_topics(timeout=timeout))
        if self._embedded:
            listed = self._client.list_topics(timeout=timeout).topics
            layouts = {t: Layout("", len(listed[t].partitions)) for t in self._topics if t in listed}
        else:
            layouts = {}
            answers = self._client.describe_topics(TopicCollection(self._topics), request_timeout=timeout)
            for topic, answer in answers.items():
                error = answer.exception()
                if not error or error.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                    layouts[topic] = Layout(str(answer.result().topic_id), len(answer.result().partitions))
        self.layouts, self._failures = layouts, 0
        return layouts

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, name="topic-watch", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()

    def _watch(self) -> None:
        while not self._stopping.wait(INTERVAL):
            try:
                self.look(PATIENCE)
            except KafkaException:
                self._failures += 1
            self._client.poll(0)  # its log lines would pile up
