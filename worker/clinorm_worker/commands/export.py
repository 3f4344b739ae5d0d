"""`clinorm export`."""

from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from clinorm.cli.flags import with_settings
from clinorm.cli.normalize import BATCH, tally
from clinorm.cli.output import open_output
from clinorm.settings import Settings
from clinorm_worker.commands.tail import current_results


@with_settings("kafka", "kafka_config", "normalized_topic")
def export(
    settings: Settings,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .parquet, .csv, .tsv or .xlsx file.")],
) -> None:
    """Write the results that stand on the topic as a table, with one row for each finding."""
    statuses: Counter[str] = Counter()
    with open_output(out, None) as output:
        results = current_results(settings)
        while batch := list(islice(results, BATCH)):
            output.write(output.encode(batch, ()))
            statuses.update(result["status"] for result in batch)
    typer.echo(f"{out}: {tally(statuses)}", err=True)
