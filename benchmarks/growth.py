"""How training and speed change with ten times the thesaurus, and how time grows with an entry's length.

    python -m benchmarks.growth FOLDER

FOLDER has thesaurus.tsv and entries.txt.
"""

import csv
import tempfile
from pathlib import Path
from random import Random

import typer

from benchmarks.speed import rate, timed_training
from clinorm.cli.terminal import print_table
from clinorm.normalizer import Normalizer
from clinorm.readers import read_thesaurus
from clinorm.thesaurus import Thesaurus


def write_multiplied(thesaurus: Thesaurus, times: int, path: Path) -> None:
    """Each further copy of a concept adds one word to all its terms: a real word, or two halves of some."""
    random = Random(0)
    words = sorted({w for c in thesaurus.values() for w in c.terms[0].split() if len(w) > 5 and w.isalpha()})
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t")
        writer.writerow(["code", "term"])
        for code, concept in thesaurus.items():
            writer.writerows([code, term] for term in concept.terms)
            for copy in range(1, times):
                word = random.choice(words)
                word = word[:4] + random.choice(words)[4:] if random.random() < 0.2 else word
                writer.writerows([f"{copy}-{code}", f"{word} {term}"] for term in concept.terms)


def main(folder: Path, language: str = "en", times: int = 10) -> None:
    thesaurus = read_thesaurus([folder / "thesaurus.tsv"], language)
    entries = (folder / "entries.txt").read_text("utf-8").splitlines()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        table, model = Path(scratch, "thesaurus.tsv"), Path(scratch, "model")
        for factor in (1, times):
            write_multiplied(thesaurus, factor, table)
            seconds, _, peak = timed_training(table, language, model)
            normalizer = Normalizer.load(model)
            normalizer.warm()
            speed = max(rate(normalizer.normalize, entries) for _ in range(3))
            figures = normalizer.manifest["terms"], seconds, 1024 * peak, model.stat().st_size / 2**20, speed
            rows.append([f"{figure:,.0f}" for figure in figures])
            if factor == 1:
                _print_lengths(normalizer, entries)
    print_table(["Terms", "Training CPU-s", "Training MB", "Model MB", "Entries per CPU-second"], rows)


def _print_lengths(normalizer: Normalizer, entries: list[str]) -> None:
    random, rows = Random(0), []
    for length in (100, 300, 1000):
        lists = (
            [joint.join(random.sample(entries, 60))[:length] for _ in range(200)] for joint in (" ", ", ")
        )
        rows.append([length, *(f"{1e3 / rate(normalizer.normalize, texts):.2f}" for texts in lists)])
    print_table(["Characters", "Run-on text, ms", "List with commas, ms"], rows)


if __name__ == "__main__":
    typer.run(main)
