"""The whole pipeline beside two peers' retrieval alone, on one core, in one run.

    python -m benchmarks.speed FOLDER [--model MODEL]

FOLDER has thesaurus.tsv, and either entries.txt or a suite's checked.tsv and test.tsv, whose texts are the
entries. If it has history.tsv, the peers index that too. Needs the `bench` extra. Rates are entries per
CPU-second, on distinct entries that the model has never seen; each is the median of interleaved rounds.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from statistics import median
from typing import Annotated

import numpy as np
import typer
from threadpoolctl import threadpool_limits

from clinorm.cli.terminal import print_table
from clinorm.normalizer import Normalizer
from clinorm.readers import read_entries, read_thesaurus
from clinorm.text.fold import fold

TOP = 30
_BATCH = 1000
Run = Callable[[Sequence[str]], object]


def bm25s_peer(terms: Sequence[str]) -> Run:
    import bm25s

    def trigrams(texts: Sequence[str]) -> list[list[str]]:
        return [
            [padded[at : at + 3] for at in range(len(padded) - 2)]
            for padded in (f" {t.lower()} " for t in texts)
        ]

    peer = bm25s.BM25(backend="numba")
    peer.index(trigrams(terms), show_progress=False)
    return lambda texts: peer.retrieve(trigrams(texts), k=TOP, n_threads=1, show_progress=False)


def scikit_learn_peer(terms: Sequence[str]) -> Run:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sparse_dot_topn import sp_matmul_topn

    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
    index = vectorizer.fit_transform(terms).T.tocsr()
    return lambda texts: sp_matmul_topn(vectorizer.transform(texts), index, top_n=TOP)


def rate(run: Run, texts: Sequence[str]) -> float:
    start = time.process_time()
    for first in range(0, len(texts), _BATCH):
        run(texts[first : first + _BATCH])
    return len(texts) / (time.process_time() - start)


def command(*arguments: str | Path) -> tuple[float, float]:
    """Runs clinorm, and returns its CPU seconds and the seconds that passed."""

    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, start = spent(), time.perf_counter()
    subprocess.run([sys.executable, "-m", "clinorm", *arguments], stdout=subprocess.DEVNULL, check=True)
    return spent() - before, time.perf_counter() - start


def timed_training(thesaurus: Path, language: str, model: Path, *flags: str) -> tuple[float, float, float]:
    """CPU seconds, seconds that passed, and the most gigabytes that any command so far has used."""
    seconds = command("train", "--thesaurus", thesaurus, "--language", language, "--out", model, *flags)
    return *seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20


def texts_in(folder: Path, *names: str) -> list[str]:
    files = filter(Path.exists, map(folder.joinpath, names))
    return [entry["text"] for file in files for entry in read_entries(file)]


def main(
    folder: Path,
    model: Annotated[
        Path | None, typer.Option(help="A model of the folder's thesaurus; else one is trained.")
    ] = None,
    language: str = "en",
    rounds: int = 5,
    brief: Annotated[bool, typer.Option(help="Only the library and bm25s.")] = False,
) -> None:
    scratch = Path((temporary := tempfile.TemporaryDirectory()).name)
    if model is None:
        model = scratch / "model"
        history = [f"--history={file}" for file in folder.glob("history.tsv")]
        _, seconds, peak = timed_training(folder / "thesaurus.tsv", language, model, *history)
        print(f"Training: {seconds:.0f} s, {peak:.1f} GB")
    normalizer = Normalizer.load(model)
    terms = [
        term
        for concept in read_thesaurus([folder / "thesaurus.tsv"], language).values()
        for term in concept.terms
    ]
    terms += dict.fromkeys(texts_in(folder, "history.tsv"))
    lines = texts_in(folder, "entries.txt", "checked.tsv", "test.tsv")
    new = [*{fold(text): text for text in lines if not normalizer.matcher.knows(text)}.values()]
    # A stream as hospitals see it: three entries in four are known wordings, the common ones often.
    random = Random(0)
    stream = (
        random.choices(random.sample(terms, 5000), [1 / rank for rank in range(1, 5001)], k=3 * len(new))
        + new
    )
    random.shuffle(stream)
    (scratch / "one.txt").write_text(new[0], "utf-8")
    (scratch / "many.txt").write_text(
        "\n".join(new * 5), "utf-8"
    )  # repeats are batches apart: no cache sees them

    def from_the_command_line() -> float:
        one, many = (
            command("normalize", "--model", model, "--jobs=1", scratch / name)[0]
            for name in ("one.txt", "many.txt")
        )
        return 5 * len(new) / (many - one)

    bm25s = bm25s_peer(terms)
    for run in (normalizer.normalize, bm25s):
        run(new[:100])
    measures: dict[str, Callable[[], float]] = {
        "clinorm, library": lambda: rate(normalizer.normalize, new),
        "bm25s, retrieval only": lambda: rate(bm25s, new),
    }
    if not brief:
        scikit_learn = scikit_learn_peer(terms)
        measures |= {
            "clinorm normalize, after start-up": from_the_command_line,
            "scikit-learn with sparse_dot_topn, retrieval only": lambda: rate(scikit_learn, new[::5]),
            "clinorm, library, stream with repeats": lambda: rate(normalizer.normalize, stream),
        }
    with threadpool_limits(1):
        found = [{name: measure() for name, measure in measures.items()} for _ in range(rounds)]
    rates = {name: median(each[name] for each in found) for name in measures}
    peers = [value for name, value in rates.items() if "retrieval" in name]
    rows = [
        [name, f"{value:,.0f}", *(f"{value / peer:.2f}" for peer in peers)] for name, value in rates.items()
    ]
    ratios = ["× bm25s", "× scikit-learn"][: len(peers)]
    print_table([f"{len(new):,} new entries", "Per CPU-second", *ratios], rows)
    for arguments in () if brief else (["normalize", "--model", model, scratch / "one.txt"], ["--help"]):
        seconds = median(command(*arguments)[1] for _ in range(rounds))
        print(f"clinorm {arguments[0]}, start to exit: {seconds:.2f} s")
    temporary.cleanup()


if __name__ == "__main__":
    typer.run(main)
