"""Results that release 0.1 published under ids that could collide.

`clinorm adopt` puts each in a list of its own kind. The next message about that problem or that visit gives
the list as empty, so the old result is withdrawn just when its successor is published.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import typer

from clinorm.cli.flags import with_settings
from clinorm.readers.conditions import identifiers
from clinorm.settings import Settings
from clinorm.stream import kafka
from clinorm_worker.messages.conditions import identified_by
from clinorm_worker.messages.hl7 import Segment
from clinorm_worker.messages.identity import Context, digest, joined
from clinorm_worker.messages.lists import Listed, ListTopic, key_of, place_of


def of_visit(context: Context) -> Listed:
    return _emptied(_stay(context))


def of_diagnosis(context: Context, text: str) -> Listed:
    return _emptied((*_stay(context), digest(text)))


def of_identified(segment: Segment, field: int, new_id: str, context: Context) -> Iterator[Listed]:
    sender, patient, visit = _stay(context)
    is_problem = segment.name == "PRB"
    kind = ("PRB",) if is_problem else ("DG1", patient)
    old_id = f"{sender}/{joined((*kind, *filter(None, segment.parts(field)[:2])))}"
    if old_id != new_id:
        yield _emptied((old_id, patient, "" if is_problem else visit))


def _stay(context: Context) -> tuple[str, str, str]:
    sender = joined(tuple(name.partition("^")[0] for name in context.sender))
    return sender, context.first_patient, context.stay.partition("^")[0]


def _emptied(name: tuple[str, ...]) -> Listed:
    return Listed(("former", *name), whole=True, if_known=True)


def lists_of(result: Any) -> Iterator[tuple[str, ...]]:
    """The lists that a standing result belongs to, if no message has put it in any."""
    if result["status"] == "withdrawn":
        return
    yield from map(identified_by, identifiers(result.get("condition")))
    metadata, parts = result.get("metadata"), result["id"].split("/")
    if isinstance(metadata, dict) and metadata.keys() == {"message", "visit"} and len(parts) > 3:
        patient, visit, kind = result.get("patient", ""), metadata["visit"] or "", parts[2]
        stay = "former", "/".join(parts[:2]), patient, visit
        if kind != "VISIT":
            yield "former", result["id"], patient, "" if kind == "PRB" else visit
        if kind != "PRB":
            yield from (stay, (*stay, digest(result["text"])))


@with_settings("kafka", "kafka_config", "normalized_topic")
def adopt(settings: Settings) -> None:
    """Let later HL7 and FHIR messages replace the results of release 0.1. It is safe to run again."""
    typer.echo(f"Adopted {adopt_results(settings):,} results.")


def adopt_results(settings: Settings) -> int:
    from clinorm_worker.commands.tail import current_results

    kafka.ensure_topics(settings, [settings.lists_topic])
    topic, adopted = ListTopic(settings), 0
    results = current_results(settings)
    while chunk := list(islice(results, 10_000)):
        rows = [(key_of(name), r["id"], place_of(r["revision"])) for r in chunk for name in lists_of(r)]
        topic.write(rows)
        adopted += len({member for _, member, _ in rows})
    return adopted
