"""`clinorm worker`, `send`, `tail`, `status` and `replay`."""

import asyncio
import logging
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import orjson
import typer

from clinorm.cli.flags import with_settings
from clinorm.readers import ReadOptions
from clinorm.readers.entries import entries_to_send
from clinorm.readers.options import Encoding, IdColumn, Sheet, TextColumn
from clinorm.settings import Settings
from clinorm_schemas.rejected import REJECT_REASONS
from clinorm_worker.settings import InputSettings, WorkerSettings

KAFKA = ("kafka", "kafka_config")


@with_settings()
def worker(settings: WorkerSettings) -> None:
    """Code the entries that arrive on Kafka, and serve POST /normalize, probes and metrics."""
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):  # one process a core
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    from clinorm_worker.app import Service
    from clinorm_worker.monitoring.logs import configure_logs
    from clinorm_worker.pipeline import Pipeline

    configure_logs(settings.log_level)
    pipeline = Pipeline(settings)

    async def serve() -> None:
        drained = await Service(pipeline).run()
        logging.shutdown()
        os._exit(0 if drained else 1)  # a thread may be stuck, or waiting for a broker that is away

    asyncio.run(serve())


@with_settings(*KAFKA, "entries_topic", "partitions", "replicas", "group")
def send(
    file: Annotated[Path, typer.Argument(help="A text file, a table or JSON Lines; - reads stdin.")],
    settings: Settings,
    backfill: Annotated[
        bool, typer.Option("--backfill", help="Old entries: let live ones go first.")
    ] = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
) -> None:
    """Publish a file of entries, keyed by id. Without ids, they get the file's checksum and their number."""
    from clinorm_worker.commands.backfill import send_backfill
    from clinorm_worker.commands.send import send_entries

    options = ReadOptions(encoding=encoding, sheet=sheet, text_column=text_column, id_column=id_column)
    count = (send_backfill if backfill else send_entries)(settings, entries_to_send(file, options))
    typer.echo(f"Sent {count:,} entries to {settings.entries_topic}.")


@with_settings(*KAFKA, "normalized_topic")
def tail(
    settings: Settings,
    once: Annotated[
        bool, typer.Option("--once", help="Print each entry's current result, and exit.")
    ] = False,
) -> None:
    """Print results as JSON Lines, from the beginning, leaving out repeats and those that do not stand."""
    from clinorm_worker.commands.tail import current_results, follow_results

    for result in current_results(settings) if once else follow_results(settings):
        sys.stdout.buffer.write(orjson.dumps(result, option=orjson.OPT_APPEND_NEWLINE))
        if not once:
            sys.stdout.buffer.flush()


@with_settings(*KAFKA, "redis", "models", "group", "entries_topic", "inputs")
def status(
    settings: InputSettings, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False
) -> None:
    """Show the active model, how many entries wait, and each worker's model, lag and rates."""
    from clinorm_worker.commands.status import gather, show

    report = gather(settings)
    if as_json:
        typer.echo(orjson.dumps(report))
    else:
        show(report)


@with_settings(*KAFKA, "redis", "models", "entries_topic", "normalized_topic", "rejected_topic")
def replay(
    settings: Settings,
    rejected: Annotated[bool, typer.Option("--rejected", help="The messages that were rejected.")] = False,
    reason: Annotated[list[str] | None, typer.Option(help="Only those rejected so. Repeatable.")] = None,
    model: Annotated[str | None, typer.Option(help="The entries whose result came from this model.")] = None,
    retired: Annotated[
        bool, typer.Option("--retired", help="Those with a code that the active model has retired.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and send nothing.")] = False,
) -> None:
    """Submit entries again, for the running workers to answer. What coders decided is kept."""
    from clinorm_worker.commands import replay as choose
    from clinorm_worker.commands.send import send_records

    if bool(rejected or reason) + bool(model) + retired != 1:
        raise typer.BadParameter("give one of --rejected, --model ID and --retired")
    if not set(reason or ()) <= set(REJECT_REASONS):
        raise typer.BadParameter(f"the reasons are {', '.join(REJECT_REASONS)}", param_hint="--reason")
    passed: Counter[str] = Counter()
    if model:
        records = choose.answered_by(settings, model)
    elif retired:
        records = choose.under_retired_codes(settings)
    else:
        records = choose.rejected(settings, reason or set(REJECT_REASONS) - {"nothing_to_code"}, passed)
    if dry_run:
        typer.echo(f"Would submit {sum(1 for _ in records):,} messages.")
    else:
        typer.echo(f"Submitted {send_records(settings, records):,} messages.")
    for why, count in passed.items():
        typer.echo(f"Left out {count:,} that {why}.")
