"""Puts raw records on a cluster's topics, and reads them back."""

import orjson

from clinorm.stream import kafka
from clinorm_worker.commands.send import send_records
from clinorm_worker.commands.tail import current_results
from tests.services import wait_for


def put(settings, *values, key=b"one partition"):
    encoded = [orjson.dumps(value) if isinstance(value, dict) else value for value in values]
    send_records(settings, [(settings.entries_topic, key, value, None) for value in encoded])


def read(settings, topic):
    return [orjson.loads(message.value()) for message in kafka.read_topics(settings, [topic]) if message]


def state(settings):
    return {result["id"]: result for result in current_results(settings)}


def result_of(settings, entry_id, **expected):
    """Waits until the entry's standing result has these fields."""

    def found():
        result = state(settings).get(entry_id)
        return result if result and expected.items() <= result.items() else None

    return wait_for(found)
