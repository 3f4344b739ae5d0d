import csv
import random
from pathlib import Path

import typer
import yaml
from typer.testing import CliRunner

from clinorm_trainer.align.dictionary import Dictionary

FRENCH = Path(__file__).parent / "french"
SPECIALISED, GENERAL, LINKS = (FRENCH / f"{name}.tsv" for name in ("specialised", "general", "links"))


def run(command, *arguments):
    app = typer.Typer()
    app.command()(command)
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def parse_sssom(text):
    lines = text.splitlines()
    metadata = yaml.safe_load("\n".join(line[1:] for line in lines if line.startswith("#")))
    return metadata, list(
        csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t")
    )


def write_table(path, rows):
    """Rows are dicts; a missing key is an empty cell."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list({key: 0 for row in rows for key in row}), delimiter="\t")
        writer.writeheader()
        writer.writerows(rows)
    return path


def dictionary(*concepts):
    """From definitions, or pairs of label and definition."""
    pairs = [("", concept) if isinstance(concept, str) else concept for concept in concepts]
    ids = [f"X:{number}" for number in range(len(pairs))]
    return Dictionary(ids, [[label] if label else [] for label, _ in pairs], [text for _, text in pairs])


def invented(size, linked, shared=6):
    """Dictionaries of invented words. The first `linked` concepts of each have `shared` words in common."""
    chance = random.Random(0)
    words = ["".join(chance.choices("bcdfgklmnprtvaiou", k=8)) for _ in range(5 * size)]
    ours = [chance.sample(words, 10) for _ in range(size)]
    theirs = [chance.sample(own, shared) + chance.sample(words, 10 - shared) for own in ours[:linked]]
    return (
        dictionary(*map(" ".join, ours)),
        dictionary(*map(" ".join, theirs)),
        [(n, n) for n in range(linked)],
    )
