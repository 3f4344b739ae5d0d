"""How long one entry takes, through Kafka and through HTTP."""

import time
from collections.abc import Sequence
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import orjson

from benchmarks.cluster import local_cluster, wait_for
from benchmarks.stream.common import Entries, Model, ready_worker, texts_of
from benchmarks.traffic import Feed, Ledger

RATE = 100  # entries a second
REQUESTS = 3000


def latency(model: Model, entries: Entries, seconds: int = 30) -> None:
    """From a producer's send to a consumer's receipt at 100 entries a second, and POST /normalize."""
    texts = texts_of(entries)
    streamed, posted = texts[:-REQUESTS], texts[-REQUESTS:]
    with local_cluster() as cluster:
        worker = ready_worker(cluster, model)
        with (
            Ledger(cluster.settings, streamed, [model]) as ledger,
            Feed(cluster.settings, streamed, RATE) as feed,
        ):
            wait_for(lambda: ledger.unbroken > 5 * RATE)  # while the broker's JVM compiles
            ledger.delays.clear()
            time.sleep(seconds)
            feed.stop()
            wait_for(lambda: ledger.unbroken == feed.sent)
        _show(f"Entry to result at {RATE} a second", ledger.delays)

        times = []
        with closing(HTTPConnection("127.0.0.1", worker.port)) as connection:
            for text in posted:
                start = time.perf_counter()
                connection.request("POST", "/normalize", orjson.dumps({"text": text}))
                assert orjson.loads(connection.getresponse().read())["text"] == text
                times.append(time.perf_counter() - start)
        _show("POST /normalize, one entry", times)


def _show(name: str, seconds: Sequence[float]) -> None:
    median, p99, worst = np.percentile(seconds, [50, 99, 100]) * 1000
    print(f"{name}: median {median:.1f} ms, p99 {p99:.1f} ms, worst {worst:.1f} ms, of {len(seconds):,}")
