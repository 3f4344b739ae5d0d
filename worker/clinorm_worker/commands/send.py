"""Publishes entries, as an EHR would."""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

import orjson

from clinorm.settings import Settings
from clinorm.stream import kafka
from clinorm_worker.publish import Delivery, DeliveryFailed, Record

CHUNK = 10_000


def send_entries(
    settings: Settings,
    entries: Iterable[Mapping[str, Any]],
    size: int = CHUNK,
    wait: Callable[[], object] = lambda: None,
) -> int:
    """Blocks until the broker has them all, keyed by id, and gives their number.

    They go `size` at a time, each time that `wait` returns.
    """
    topic = settings.entries_topic
    records = ((topic, str(e["id"]).encode(), orjson.dumps(e), None) for e in entries)
    return send_records(settings, records, size, wait)


def send_records(
    settings: Settings,
    records: Iterable[Record],
    size: int = CHUNK,
    wait: Callable[[], object] = lambda: None,
) -> int:
    kafka.ensure_topics(settings, [settings.entries_topic])
    delivery = Delivery(settings, patient=False)
    records = iter(records)
    count = unsent = 0
    while chunk := list(islice(records, size)):
        wait()
        unsent += len(delivery.deliver(chunk))
        count += len(chunk)
    if unsent:
        raise DeliveryFailed(f"{unsent} of {count} entries are too large for Kafka; the rest were sent")
    return count
