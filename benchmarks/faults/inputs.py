"""Input whose offsets have gaps, input that is mostly rubbish, and input that swells."""

import time
from collections import Counter
from itertools import cycle, islice

import orjson

from benchmarks.cluster import wait_for
from benchmarks.faults.run import SABOTAGED, Run
from benchmarks.faults.sabotage import POISON
from benchmarks.traffic import send_swelling
from clinorm.stream import kafka
from clinorm_worker.commands.send import send_entries, send_records
from clinorm_worker.commands.tail import current_results

MEMORY_LIMIT = 800 * 10**6  # bytes
CORRECTIONS = [
    b'{"id": "%s", "revision": "5", "withdrawn": true}',
    b'{"id": "%s", "revision": 5.0, "withdrawn": true}',
    b'{"id": "%s", "revision": 5, "text": "neumon\xeda"}',
    b'{"id": "%s", "revision": 5, "text": "hta", "metadata": NaN}',
    b'{"id": "%s", "revision": "fifth", "text": "hta"}',
    b"%s is not JSON",
]
BAD_MESSAGES = [
    (b'{"id": "cut", "text": "as', "invalid_json"),
    (b'{"id": "latin", "text": "neumon\xeda"}', "invalid_encoding"),
    (b"", "invalid_json"),
    (b"[" * 2000, "invalid_json"),
    (b'["asma"]', "not_an_entry"),
    (b'{"text": "asma"}', "missing_id"),
    (b'{"id": "blank", "text": " "}', "empty_text"),
    (orjson.dumps({"id": "long", "text": "a" * 1001}), "text_too_long"),
]


def _wait_until_committed(run: Run) -> None:
    def lag() -> int:
        return sum(orjson.loads(run.cluster.command("status", "--json"))["lag"].values())

    wait_for(lambda: lag() == 0)


def transactional_input(run: Run) -> None:
    """Every other transaction is aborted, and the partitions end in markers."""
    settings, feed = run.cluster.settings, run.feed
    worker = run.cluster.start_worker()
    producer = kafka.producer(settings, {"transactional.id": settings.group})
    producer.init_transactions(60)
    while feed.sent < run.plan.entries:
        count = run.plan.entries // 20
        producer.begin_transaction()
        for topic, key, value, _ in feed.records(count):
            producer.produce(topic, value, key)
        producer.commit_transaction(60)
        feed.sent += count
        producer.begin_transaction()
        for number in range(100):
            producer.produce(settings.entries_topic, b'{"id": "aborted", "text": "asma"}', str(number))
        producer.flush()
        producer.abort_transaction(60)
    run.catch_up()
    _wait_until_committed(run)
    assert "aborted" not in run.ledger.copies
    assert worker.is_ready()


def compacted_input(run: Run) -> None:
    """The worker starts on a topic from which compaction has removed older revisions."""
    settings, feed = run.cluster.settings, run.feed
    compaction = {"cleanup.policy": "compact", "segment.ms": 200, "min.cleanable.dirty.ratio": 0.001}
    run.cluster.configure_topic(settings.entries_topic, compaction)
    for _ in range(5):
        send_entries(settings, [{"id": f"revised-{n}", "text": feed.texts[0]} for n in range(200)])
        feed.send(run.plan.entries // 5)

    def has_gaps() -> bool:
        time.sleep(0.5)
        feed.send(60)  # a segment is closed, and can be compacted, only when a later record comes
        messages = kafka.read_topics(settings, [settings.entries_topic])
        return sum(message is not None for message in messages) <= feed.sent + 200

    wait_for(has_gaps)
    run.cluster.start_worker()
    run.catch_up()
    _wait_until_committed(run)
    assert all(f"revised-{n}" in run.ledger.copies for n in range(200))


def bad_message_flood(run: Run) -> None:
    """Half as many bad messages as entries, at once, with entries among them that make scoring raise."""
    settings = run.cluster.settings
    [worker] = run.begin(module=SABOTAGED)
    bad = list(islice(cycle(BAD_MESSAGES), run.plan.entries // 2))
    for place in range(0, len(bad), len(bad) // 10):
        bad[place] = orjson.dumps({"id": "poison", "text": POISON}), "scoring_failed"
    send_records(settings, [(settings.entries_topic, None, value, None) for value, _ in bad])
    run.recover()
    wait_for(lambda: len(run.ledger.rejections) == len(bad))
    assert Counter(reason for reason, _ in run.ledger.rejections.values()) == Counter(r for _, r in bad)
    assert POISON not in worker.log


def unreadable_corrections(run: Run) -> None:
    """Each entry's next revision is damaged, and meets a new worker. None may keep its old code."""
    settings = run.cluster.settings
    [worker] = run.begin()
    keys = [b"corrected-%d" % number for number in range(run.plan.entries // 100)]
    send_entries(settings, [{"id": key.decode(), "revision": 4, "text": "asma"} for key in keys])
    run.flow()
    assert worker.stop() == 0
    corrections = zip(keys, cycle(CORRECTIONS), strict=False)
    send_records(settings, [(settings.entries_topic, key, value % key, None) for key, value in corrections])
    run.cluster.start_worker()
    run.recover()
    standing = [result for result in current_results(settings) if result["id"].startswith("corrected")]
    assert [(r["revision"], r["findings"]) for r in standing] == [(5, [])] * len(keys)


def swelling_input(run: Run) -> None:
    """A backlog that is small on the broker and large in memory."""
    count = min(run.plan.entries // 20, 3000)
    send_swelling(run.cluster.settings, count)
    [worker] = run.begin()
    assert all(f"swelling-{number}" in run.ledger.copies for number in range(2 * count))
    assert worker.peak_memory < MEMORY_LIMIT, worker.peak_memory


FAULTS = [swelling_input, transactional_input, compacted_input, bad_message_flood, unreadable_corrections]
