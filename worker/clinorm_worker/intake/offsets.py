"""Where a worker goes on in a partition, and what it has missed if that is not where the group stopped.

An offset is committed with its topic's id, since it says nothing of another topic of the same name.
"""

import logging
from collections.abc import Mapping

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, TopicPartition

from clinorm.stream import kafka

log = logging.getLogger(__name__)

LEADER_SECONDS = 5.0  # how long the other partitions wait for one that has no leader
_LABEL = "topic-id:"


def belongs(committed: TopicPartition, layouts: Mapping[str, kafka.Layout]) -> bool:
    """Whether an offset is of the topic as it is now. One that an operator has set names no id."""
    layout = layouts.get(committed.topic)
    label = committed.metadata or ""
    return not label.startswith(_LABEL) or layout is None or label == _LABEL + layout.id


class Offsets:
    def __init__(self, results_topic: str) -> None:
        self.layouts: Mapping[str, kafka.Layout] = {}
        self.has_published: bool | None = None  # whether the pipeline had results before this worker
        self.missed = 0
        self._results_topic = results_topic

    def prepare(self, client: Consumer, layouts: Mapping[str, kafka.Layout]) -> None:
        """Call it before the consumer reads, so that no offset gets the id of a later topic."""
        self.layouts = layouts
        if self.has_published is None:
            partitions = (
                client.list_topics(self._results_topic, timeout=kafka.TIMEOUT)
                .topics[self._results_topic]
                .partitions
            )
            ends = (
                kafka.span_of(client, TopicPartition(self._results_topic, number))[1] for number in partitions
            )
            self.has_published = any(ends)

    def replaced(self, layouts: Mapping[str, kafka.Layout]) -> str | None:
        """A topic that is no longer the one that `prepare` saw."""
        for topic, now in layouts.items():
            if topic not in self.layouts or self.layouts[topic].id != now.id:
                return topic
        return None

    def labelled(self, partition: TopicPartition, offset: int) -> TopicPartition:
        layout, epoch = self.layouts.get(partition.topic), partition.leader_epoch
        label = _LABEL + (layout.id if layout else "")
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
        return starts

    def skip_to_oldest(self, client: Consumer, stopped: TopicPartition) -> TopicPartition:
        """Commits a partition's oldest offset in place of the one at which the group stopped, and says so."""
        oldest, _ = kafka.span_of(client, stopped, LEADER_SECONDS)
        start = self.labelled(TopicPartition(stopped.topic, stopped.partition), oldest)
        if stopped.offset < 0 and not oldest:
            return start
        client.commit(offsets=[start], asynchronous=False)
        place = {"topic": stopped.topic, "partition": stopped.partition, "offset": oldest}
        replaced = not belongs(stopped, self.layouts)
        missed = oldest - (0 if replaced else max(stopped.offset, 0))
        if missed <= 0:
            log.error("The partition was cut short or made anew; reading all of it again", extra=place)
        elif stopped.offset < 0 and not self.has_published:
            log.warning("Starting at the oldest entry; %d before it have expired", missed, extra=place)
        else:
            self.missed += missed
            said = "Missed %d entries that fell out of retention"
            if stopped.offset < 0:
                said = "Missed up to %d entries that fell out of retention; the group has no offset here"
            log.error(said, missed, extra=place | {"missed": missed})
        return start

    def _is_there(self, client: Consumer, committed: TopicPartition) -> bool:
        if committed.offset < 0 or not belongs(committed, self.layouts):
            return False
        try:
            oldest, end = kafka.span_of(client, committed, LEADER_SECONDS)
        except KafkaException:
            return True  # if it is not, the first fetch says so
        return oldest <= committed.offset <= end
