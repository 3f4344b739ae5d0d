"""A steady stream of entries, and a ledger of what became of each."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import product
from pathlib import Path
from random import Random
from string import ascii_lowercase
from typing import Any, Self

import orjson

from benchmarks.cluster import wait_for
from clinorm import Normalizer
from clinorm.settings import Settings
from clinorm.stream import kafka
from clinorm_worker.publish import Delivery, Record


class _Background:
    """Runs `work` in a thread for the length of a `with` block, and raises what it raised."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._outcome: Future[None] = Future()
        self._outcome.set_result(None)

    def work(self) -> None:
        raise NotImplementedError

    def wait_until(self, condition: Callable[[], bool]) -> None:
        wait_for(lambda: condition() or self._outcome.done())
        if not condition():
            raise RuntimeError("the thread has ended") from self._outcome.exception()

    def stop(self) -> None:
        self.stopping.set()
        self._outcome.result(120)

    def __enter__(self) -> Self:
        thread = ThreadPoolExecutor(1)
        self._outcome = thread.submit(self.work)
        thread.shutdown(wait=False)
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Feed(_Background):
    """Sends entries "0", "1", ... at `rate` a second, going round `texts`. `sent` is how many so far."""

    def __init__(self, settings: Settings, texts: Sequence[str], rate: float) -> None:
        super().__init__()
        self.sent = 0
        self.texts = texts
        self._rate = rate
        self.pause = threading.Lock()  # the steady stream waits while it is held
        self._settings = settings
        self._topic = settings.entries_topic
        self.reconnect()

    def reconnect(self) -> None:
        """A new producer, which knows the topic as it is now."""
        self._delivery = Delivery(self._settings)

    def records(self, count: int) -> list[Record]:
        texts, numbers = self.texts, range(self.sent, self.sent + count)
        entries = ({"id": str(number), "text": texts[number % len(texts)]} for number in numbers)
        return [(self._topic, entry["id"].encode(), orjson.dumps(entry), None) for entry in entries]

    def send(self, count: int) -> None:
        self._delivery.deliver(self.records(count))
        self.sent += count

    def send_up_to(self, total: int) -> None:
        while self.sent < total:
            self.send(min(total - self.sent, 10_000))

    def work(self) -> None:
        count = 1 if self._rate <= 100 else round(self._rate / 50)
        due = time.monotonic()
        while not self.stopping.wait(max(due - time.monotonic(), 0)):
            with self.pause:
                self.send(count)
            due = max(due + count / self._rate, time.monotonic() - 1)  # an outage leaves no flood behind

    def __exit__(self, *_: object) -> None:
        self._delivery.patient = False  # a run that has failed may have left the broker down
        super().__exit__()


def send_swelling(settings: Settings, count: int) -> None:
    """That many entries with 200 KB of spaces, and as many with 333 problems, packed by zstd."""
    client = kafka.producer(settings, {"compression.type": "zstd"})
    pairs = ["".join(pair) for pair in product(ascii_lowercase, repeat=2)]
    for number in range(2 * count):
        entry = {"id": f"swelling-{number}", "text": "asma", "metadata": " " * 200_000}
        if number >= count:
            entry = {"id": entry["id"], "text": ";".join(Random(number).sample(pairs, 333))}
        client.produce(settings.entries_topic, orjson.dumps(entry), entry["id"])
        client.poll(0)
    client.flush()


class Ledger(_Background):
    """Follows the results, and compares each of a Feed's with what the model that it names gives."""

    def __init__(self, settings: Settings, texts: Sequence[str], models: Sequence[Path]) -> None:
        super().__init__()
        self.copies: Counter[str] = Counter()  # results on problem-normalized, by id
        self.by_model: Counter[str] = Counter()
        self.wrong: list[str] = []
        self.rejections: dict[tuple[int, int], tuple[str, bool]] = {}  # by position: reason, truncated
        self.unbroken = 0  # every entry before this one has a result
        self.published: list[int] = []  # each result's timestamp, in milliseconds
        self.delays: list[float] = []  # seconds from each entry's timestamp to its result's arrival here
        self._settings = settings
        self._texts = texts
        self._expected = {model.id: model.normalize(texts) for model in map(Normalizer.load, models)}

    @property
    def repeats(self) -> int:
        return sum(count - 1 for entry_id, count in self.copies.items() if entry_id.isdecimal())

    def work(self) -> None:
        topics = [self._settings.normalized_topic, self._settings.rejected_topic]
        for message in kafka.read_topics(self._settings, topics, follow=True):
            if self.stopping.is_set():
                return
            if message is None:
                continue
            event = orjson.loads(message.value() or b"")
            if source := event.get("source"):
                self.rejections[source["partition"], source["offset"]] = event["reason"], source["truncated"]
            else:
                self.published.append(message.timestamp()[1])
                self._enter(event)

    def _enter(self, result: dict[str, Any]) -> None:
        entry_id = result["id"]
        self.delays.append(time.time() - result["revision"] / 1000)
        if entry_id.isdecimal():
            expected = self._expected[result["model"]][int(entry_id) % len(self._texts)]
            if result != {
                **expected,
                "id": entry_id,
                "revision": result["revision"],
                "sequence": result["sequence"],
            }:
                self.wrong.append(entry_id)
        self.by_model[result["model"]] += 1
        self.copies[entry_id] += 1
        while str(self.unbroken) in self.copies:
            self.unbroken += 1
