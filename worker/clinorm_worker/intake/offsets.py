"""Where a worker goes on in a partition, and what it has missed if that is not where the group stopped.

An offset is committed with its topic's id, since it says nothing of another topic of the same name, and
with the name of the results' topic, so that a new group can tell where its pipeline stopped.
"""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaException,
    TopicPartition,
)

from clinorm.stream import kafka
from clinorm_worker.settings import InputSettings

log = logging.getLogger(__name__)

LEADER_SECONDS = 5.0  # how long the other partitions wait for one that has no leader
_LABEL = "topic-id:"


def belongs(committed: TopicPartition, layouts: Mapping[str, kafka.Layout]) -> bool:
    """Whether an offset is of the topic as it is now. One that an operator has set names no id."""
    layout = layouts.get(committed.topic)
    label = (committed.metadata or "").partition(" ")[0]
    return not label.startswith(_LABEL) or layout is None or label == _LABEL + layout.id


class Offsets:
    def __init__(self, settings: InputSettings, store: Callable[[TopicPartition], None]) -> None:
        self.layouts: Mapping[str, kafka.Layout] = {}
        self.missed = 0
        self._settings, self._store = settings, store
        self._new_topics: set[str] | None = None  # which the pipeline had never read when this worker began
        self._begun: set[tuple[str, int]] = set()

    def prepare(self, client: Consumer, layouts: Mapping[str, kafka.Layout]) -> None:
        """Call it before the consumer reads, so that no offset gets the id of a later topic."""
        self.layouts = layouts
        if self._new_topics is None:
            inputs = [TopicPartition(t, n) for t, layout in layouts.items() for n in range(layout.partitions)]
            read = {p.topic for p in client.committed(inputs, kafka.TIMEOUT) if p.offset >= 0}
            topic = self._settings.normalized_topic
            numbers = client.list_topics(topic, timeout=kafka.TIMEOUT).topics[topic].partitions
            results = [TopicPartition(topic, number) for number in numbers]
            # An idle group's offsets all expire at once. With results but no offset, that may have happened.
            forgotten = not read and any(kafka.span_of(client, partition)[1] for partition in results)
            self._new_topics = set() if forgotten else set(layouts) - read

    def replaced(self, layouts: Mapping[str, kafka.Layout]) -> str | None:
        """A topic that is no longer the one that `prepare` saw."""
        for topic, now in layouts.items():
            if topic not in self.layouts or self.layouts[topic].id != now.id:
                return topic
        return None

    def labelled(self, partition: TopicPartition, offset: int) -> TopicPartition:
        layout, epoch = self.layouts.get(partition.topic), partition.leader_epoch
        label = f"{_LABEL}{layout.id if layout else ''} {self._settings.normalized_topic}"
        return TopicPartition(
            partition.topic, partition.partition, offset, label, -1 if epoch is None else epoch
        )

    def starts(self, client: Consumer, partitions: list[TopicPartition]) -> list[TopicPartition]:
        """What to assign for partitions that the group has just given to this worker."""
        starts = []
        for committed in client.committed(partitions, kafka.TIMEOUT) if partitions else []:
            if committed.error:
                raise KafkaException(committed.error)
            start = TopicPartition(committed.topic, committed.partition)
            if not self._is_there(client, committed):
                self.skip_to_oldest(client, committed)
                start.offset = OFFSET_BEGINNING
            starts.append(start)
            self._begun.add((start.topic, start.partition))
        return starts

    def skip_to_oldest(self, client: Consumer, stopped: TopicPartition) -> TopicPartition:
        """Commits a partition's oldest offset in place of the one at which the group stopped, and says so."""
        oldest, _ = kafka.span_of(client, stopped, LEADER_SECONDS)
        start = self.labelled(TopicPartition(stopped.topic, stopped.partition), oldest)
        if stopped.offset < 0 and not oldest:
            self._store(start)  # so that even an empty topic shows that it has been read
            return start
        is_new = stopped.offset < 0 and self._is_new(stopped)
        if stopped.offset < 0:
            stopped = self._of_other_groups.get((stopped.topic, stopped.partition), stopped)
            if stopped.offset >= oldest:
                self._store(start)
                return start
        client.commit(offsets=[start], asynchronous=False)
        place = {"topic": stopped.topic, "partition": stopped.partition, "offset": oldest}
        replaced = not belongs(stopped, self.layouts)
        missed = oldest - (0 if replaced else max(stopped.offset, 0))
        if missed <= 0:
            log.error("The partition was cut short or made anew; reading all of it again", extra=place)
        elif stopped.offset < 0 and is_new:
            log.warning("Starting at the oldest entry; %d before it have expired", missed, extra=place)
        else:
            self.missed += missed
            said = "Missed %d entries that fell out of retention"
            if stopped.offset < 0:
                said = "Missed up to %d entries that fell out of retention; the group has no offset here"
            log.error(said, missed, extra=place | {"missed": missed})
        return start

    def _is_new(self, partition: TopicPartition) -> bool:
        place = partition.topic, partition.partition
        return partition.topic in (self._new_topics or ()) and place not in self._begun

    @cached_property
    def _of_other_groups(self) -> dict[tuple[str, int], TopicPartition]:
        """The furthest offsets of any group that has answered to our results' topic, if the broker tells."""
        admin, found = kafka.admin(self._settings), []
        with suppress(KafkaException):
            groups = admin.list_consumer_groups(request_timeout=kafka.TIMEOUT).result().valid
            answers = [
                admin.list_consumer_group_offsets(
                    [ConsumerGroupTopicPartitions(group.group_id)], request_timeout=kafka.TIMEOUT
                )[group.group_id]
                for group in groups
            ]
            found = [
                p for answer in answers if not answer.exception() for p in answer.result().topic_partitions
            ]
        ours = [p for p in found if p.metadata == self.labelled(p, p.offset).metadata]
        return {(p.topic, p.partition): p for p in sorted(ours, key=lambda p: p.offset)}

    def _is_there(self, client: Consumer, committed: TopicPartition) -> bool:
        if committed.offset < 0 or not belongs(committed, self.layouts):
            return False
        try:
            oldest, end = kafka.span_of(client, committed, LEADER_SECONDS)
        except KafkaException:
            return True  # if it is not, the first fetch says so
        return oldest <= committed.offset <= end
