import pytest
from confluent_kafka.admin import NewTopic

from clinorm.stream import kafka
from clinorm.stream.decisions.topic import (
    DecisionReader,
    UnusableDecisions,
    expiry,
    prepare_topic,
    read_decisions,
)
from tests.clinorm.decisions.given import decision, undo
from tests.services import fresh_settings, wait_for


def put(settings, *values):
    producer = kafka.producer(settings)
    for number, value in enumerate(values):
        producer.produce(settings.decisions_topic, value, str(number))
    assert producer.flush(60) == 0


@pytest.mark.parametrize(
    ("policy", "ms", "size", "cause"),
    [
        ("delete", "604800000", "-1", "retention.ms=604800000"),
        ("compact,delete", "-1", "1000", "retention.bytes=1000"),
        ("delete", "-1", "-1", None),
        ("compact", "604800000", "-1", None),
    ],
)
def test_which_topics_can_expire(policy, ms, size, cause):
    assert expiry({"cleanup.policy": policy, "retention.ms": ms, "retention.bytes": size}) == cause


def test_the_reader_is_ready_once_it_has_everything_and_then_follows(stream_settings, caplog):
    prepare_topic(stream_settings)
    made = [decision(f"wording {number}", "R55") for number in range(1500)]
    put(stream_settings, b'{"text": "secreto"}', None, *(d.to_json() for d in made))
    reader = DecisionReader(stream_settings).start()
    try:
        assert reader.ready.wait(60)
        assert list(reader.log.history()) == [d.id for d in made]
        put(stream_settings, undo(made[0]).to_json())
        wait_for(lambda: made[0].id not in reader.log.history())
    finally:
        reader.stop()
    assert read_decisions(stream_settings).history() == reader.log.history()
    assert "not a decision" in caplog.text and "secreto" not in caplog.text


def test_a_later_releases_decision_is_not_skipped(stream_settings):
    prepare_topic(stream_settings)
    put(stream_settings, b'{"schema": 2, "id": "x"}')
    with pytest.raises(UnusableDecisions, match="later release"):
        read_decisions(stream_settings)


def test_a_topic_that_can_expire_is_refused(apache_kafka, tmp_path):
    settings = fresh_settings(apache_kafka, tmp_path)
    admin = kafka.admin(settings)
    admin.create_topics([NewTopic(settings.decisions_topic, 1)])[settings.decisions_topic].result()
    reader = DecisionReader(settings).start()
    with pytest.raises(UnusableDecisions, match=r"can expire \(retention.ms="):
        wait_for(reader.check)
    assert not reader.ready.is_set()
