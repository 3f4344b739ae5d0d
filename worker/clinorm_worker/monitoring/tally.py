"""Counts what the worker has delivered, by the batch: a Prometheus call for each entry costs too much."""

import logging
import time
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Sequence
from operator import itemgetter
from typing import get_args

from clinorm_schemas.rejected import REJECT_REASONS, Rejected
from clinorm_schemas.results import Status
from clinorm_worker.batch import Batch

log = logging.getLogger(__name__)

LATENCY_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600)  # seconds
RATE_WINDOW = 10.0  # seconds
REJECTION_LOG_INTERVAL = 1.0  # seconds; a flood of bad messages must not become a flood of lines


class Tally:
    def __init__(self) -> None:
        # Every key is there from the start, so that other threads can read while this one counts.
        self.results: Counter[str] = Counter(dict.fromkeys(get_args(Status), 0))
        self.rejected: Counter[str] = Counter(dict.fromkeys(REJECT_REASONS, 0))
        self.latency_within = [0] * len(LATENCY_BOUNDS)
        self.latency_count = 0
        self.latency_sum = 0.0
        self._samples = deque([(time.monotonic(), self._totals())])
        self._logged = 0.0

    def count(self, batch: Batch, rejections: Sequence[Rejected]) -> None:
        self.results.update(map(itemgetter("status"), batch.results))
        self.results["rejected"] += len(batch.unusable)
        now = time.time()
        stamps = sorted([message.timestamp()[1] for message in batch.messages])
        for index, bound in enumerate(LATENCY_BOUNDS):
            self.latency_within[index] += len(stamps) - bisect_left(stamps, (now - bound) * 1000)
        self.latency_count += len(stamps)
        self.latency_sum += max(now * len(stamps) - sum(stamps) / 1000, 0)
        if rejections:
            self.rejected.update(map(itemgetter("reason"), rejections))
            self._log([rejected for rejected in rejections if rejected["reason"] != "nothing_to_code"])

    def rates(self) -> dict[str, float]:
        """Entries, reviews and rejections a second, over the last few calls."""
        now, totals = time.monotonic(), self._totals()
        while len(self._samples) > 1 and now - self._samples[0][0] > RATE_WINDOW:
            self._samples.popleft()
        then, before = self._samples[0]
        self._samples.append((now, totals))
        return {name: (totals[name] - before[name]) / max(now - then, 1e-3) for name in totals}

    def _totals(self) -> dict[str, int]:
        return {
            "entries_per_second": self.results.total(),
            "reviews_per_second": self.results["review"],
            "rejected_per_second": self.results["rejected"],
        }

    def _log(self, rejections: Sequence[Rejected]) -> None:
        if rejections and time.monotonic() - self._logged > REJECTION_LOG_INTERVAL:
            self._logged = time.monotonic()
            source = rejections[0]["source"]
            place = {"topic": source["topic"], "partition": source["partition"], "offset": source["offset"]}
            log.warning(
                "Rejected %d entries; the first as %s", len(rejections), rejections[0]["reason"], extra=place
            )
