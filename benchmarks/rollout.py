"""Two workers take a suite's test entries through a deploy, a rollback and a kill -9.

python -m benchmarks.rollout SUITE --language es
"""

import signal
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import orjson
import typer

from benchmarks.cluster import Cluster, local_cluster, train_pair, wait_for
from clinorm.readers import read_entries
from clinorm.stream import kafka
from clinorm_schemas.results import Result
from clinorm_worker.commands.send import send_entries
from clinorm_worker.commands.tail import events


class Report(NamedTuple):
    entries: int
    missing: int
    different: int  # from what `clinorm normalize` gives with the model that the result names
    repeats: int
    by_model: Counter[str]


def roll_out(cluster: Cluster, models: Sequence[Path], texts: Sequence[str]) -> Report:
    settings = cluster.settings
    entries = [{"id": f"e-{number}", "text": text, "revision": 1} for number, text in enumerate(texts)]
    fifths = iter([entries[start::5] for start in range(5)])

    def results() -> list[Result]:
        return [result for _, result in events(kafka.read_topics(settings, [settings.normalized_topic]))]

    def answer_next_fifth() -> None:
        send_entries(settings, fifth := next(fifths))
        wait_for(lambda: {entry["id"] for entry in fifth} <= {result["id"] for result in results()})

    cluster.deploy(models[0])
    workers = [cluster.start_worker(), cluster.start_worker()]
    for worker in workers:
        wait_for(lambda: "Took" in worker.log)  # noqa: B023
    answer_next_fifth()
    cluster.command("models", "deploy", models[1])
    answer_next_fifth()
    cluster.command("models", "rollback")
    answer_next_fifth()
    send_entries(settings, next(fifths))
    workers[0].stop(signal.SIGKILL)
    answer_next_fifth()
    wait_for(lambda: not sum(orjson.loads(cluster.command("status", "--json"))["lag"].values()))

    file = cluster.folder / "entries.jsonl"
    file.write_bytes(b"\n".join(map(orjson.dumps, entries)))
    expected = {}
    for model in models:
        for result in map(orjson.loads, cluster.command("normalize", "--model", model, file).splitlines()):
            expected[result["model"], result["id"]] = result
    found = results()
    answered = {result["id"] for result in found}
    return Report(
        entries=len(entries),
        missing=sum(entry["id"] not in answered for entry in entries),
        different=sum(
            result | {"sequence": 0} != expected[result["model"], result["id"]] for result in found
        ),
        repeats=len(found) - len(answered),
        by_model=Counter(result["model"] for result in found),
    )


def main(
    suite: Annotated[Path, typer.Argument(help="A folder with thesaurus.tsv, history.tsv and test.tsv.")],
    language: Annotated[str, typer.Option()],
) -> None:
    with local_cluster() as cluster:
        models = train_pair(suite / "thesaurus.tsv", suite / "history.tsv", language, cluster.folder)
        report = roll_out(cluster, models, [entry["text"] for entry in read_entries(suite / "test.tsv")])
    print(report)
    raise typer.Exit(bool(report.missing or report.different))


if __name__ == "__main__":
    typer.run(main)
