"""What `clinorm status` reports: the active model, each process's heartbeat, and the group's lag."""

from contextlib import closing
from typing import Any

from clinorm.cli.terminal import print_table
from clinorm.settings import Settings
from clinorm.stream import kafka
from clinorm.stream.registry.registry import open_registry
from clinorm_worker.intake.offsets import belongs
from clinorm_worker.settings import InputSettings

KAFKA_TIMEOUT = 5.0  # seconds; the rest of the report is still worth having without Kafka
RATES = ("entries_per_second", "reviews_per_second", "rejected_per_second")


def gather(settings: InputSettings) -> dict[str, Any]:
    registry = open_registry(settings)
    active = registry.active()
    workers = [beat.model_dump(exclude={"format"}) for beat in registry.workers()]
    problems = [registry.cache_error] if registry.cache_error else []
    try:
        lag = committed_lag(settings, settings.input_topics)
    except kafka.KafkaUnavailable as error:
        lag = {}
        problems.append(str(error))
    return {"model": active and active.model, "lag": lag, "workers": workers, "problems": problems}


def show(report: dict[str, Any]) -> None:
    print(f"Active model: {report['model'] or 'none'}")
    for topic, behind in report["lag"].items():
        print(f"Waiting on {topic}: {behind:,}")
    for problem in report["problems"]:
        print(problem)
    if not report["workers"]:
        print("No worker is running.")
        return
    rows = []
    for beat in report["workers"]:
        stats = beat["stats"]
        state = beat["error"] or ("ready" if beat["model"] and stats.get("ready", True) else "not ready")
        figures = ["" if stats.get(name) is None else f"{stats[name]:,.0f}" for name in ("lag", *RATES)]
        rows.append([beat["name"], beat["role"], beat["model"] or "none", *figures, state])
    print_table(["Name", "Role", "Model", "Lag", "Entries/s", "Reviews/s", "Rejected/s", "State"], rows)


def committed_lag(settings: Settings, topics: list[str]) -> dict[str, int]:
    """As the broker sees it, so it also counts partitions that no worker has."""
    lag = dict.fromkeys(topics, 0)
    with kafka.explained(settings), closing(kafka.consumer(settings)) as client:
        layouts = kafka.TopicWatch(settings, topics).look(KAFKA_TIMEOUT)
        partitions = kafka.partitions_of(client, topics, KAFKA_TIMEOUT)
        for partition in client.committed(partitions, KAFKA_TIMEOUT):
            oldest, end = kafka.span_of(client, partition, KAFKA_TIMEOUT)
            usable = belongs(partition, layouts) and oldest <= partition.offset <= end
            lag[partition.topic] += end - (partition.offset if usable else oldest)
    return lag
