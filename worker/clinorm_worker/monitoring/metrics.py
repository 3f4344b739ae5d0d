"""Every metric that the worker gives. No label holds anything of an entry."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from clinorm_worker.monitoring.tally import LATENCY_BOUNDS
from clinorm_worker.pipeline import Pipeline


class Metrics:
    """Reads the pipeline's state when it is scraped."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.requests: Counter[str] = Counter()  # by HTTP status
        self.registry = CollectorRegistry()
        self._pipeline = pipeline
        self.registry.register(self)
        ProcessCollector(registry=self.registry)

    def collect(self) -> Iterator[Metric]:
        pipeline = self._pipeline
        tally, follower, intake = pipeline.tally, pipeline.follower, pipeline.intake
        normalizer = follower.normalizer

        yield _counters("clinorm_results", "Entries delivered.", "status", tally.results)
        yield _counters("clinorm_rejected", "Entries and messages rejected.", "reason", tally.rejected)
        yield _counters(
            "clinorm_http_requests", "Requests, but for probes and metrics.", "code", self.requests
        )
        for name, meaning, count in [
            ("clinorm_missed_entries", "Offsets that fell out of retention unread.", intake.offsets.missed),
            ("clinorm_delivery_retries", "Sends that timed out.", pipeline.publisher.delivery.retries),
            ("clinorm_model_swaps", "Models taken into use.", follower.swaps),
            ("clinorm_model_failures", "Failures to fetch, load or run a model.", follower.failures),
        ]:
            yield CounterMetricFamily(name, meaning, count)

        buckets = [*zip(map(str, map(float, LATENCY_BOUNDS)), tally.latency_within, strict=True)]
        yield HistogramMetricFamily(
            "clinorm_latency_seconds",
            "From a message's timestamp to the delivery of its result.",
            [*buckets, ("+Inf", tally.latency_count)],
            tally.latency_sum,
        )
        lag = GaugeMetricFamily("clinorm_lag", "Offsets not yet answered.", labels=["topic", "partition"])
        for (topic, partition), behind in pipeline.lag.items():
            lag.add_metric([topic, str(partition)], behind)
        yield lag
        yield GaugeMetricFamily(
            "clinorm_lag_seconds", "Age of the oldest entry in hand.", pipeline.lag_seconds
        )
        yield GaugeMetricFamily(
            "clinorm_ready", "1 with Kafka, a warm model and all decisions.", pipeline.ready
        )
        yield GaugeMetricFamily("clinorm_kafka_up", "1 if Kafka answers.", pipeline.kafka_up)
        if pipeline.settings.redis:
            yield GaugeMetricFamily(
                "clinorm_redis_up", "1 if Redis answers.", not follower.registry.cache_error
            )
        model = GaugeMetricFamily("clinorm_model_info", "The model in use.", labels=["model"])
        if normalizer:
            model.add_metric([normalizer.id], 1)
        yield model


def _counters(name: str, meaning: str, label: str, counts: Mapping[Any, int]) -> Metric:
    family = CounterMetricFamily(name, meaning, labels=[label])
    for value, count in list(counts.items()):
        family.add_metric([value], count)
    return family
