"""Accuracy, F1 and coverage on suite folders, beside a trigram TF-IDF baseline.

    python -m benchmarks.accuracy SUITE... --language es

A suite folder has thesaurus.tsv, history.tsv and test.tsv. The model is trained with the defaults.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Annotated

import numpy as np
import typer
from sklearn.feature_extraction.text import TfidfVectorizer

from clinorm.cli.terminal import print_table
from clinorm.match.matcher import Matcher
from clinorm.normalizer import Normalizer
from clinorm.readers import LabelledRow, ReadOptions, read_history, read_labelled, read_thesaurus
from clinorm.text.fold import fold
from clinorm.thesaurus import HistoryRow, Thesaurus
from clinorm_schemas.results import Result
from clinorm_trainer.corpus.noise import mistyped
from clinorm_trainer.evaluate.outcomes import evaluate
from clinorm_trainer.evaluate.quality import Outcomes, measure
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.train import train

_SHORTEST_MISTYPED = 8  # letters


def nearest_codes(
    thesaurus: Thesaurus, history: Sequence[HistoryRow], texts: Sequence[str]
) -> tuple[list[str], list[float]]:
    """The commonest code of each text's nearest wording, and the cosine."""
    codes: dict[str, Counter[str]] = defaultdict(Counter)
    for text, code in [
        *history,
        *((term, c.code) for c in thesaurus.values() if c.selectable for term in c.terms),
    ]:
        codes[fold(text)][code] += 1
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
    wordings, answers = (
        vectorizer.fit_transform(codes).T.tocsr(),
        [c.most_common(1)[0][0] for c in codes.values()],
    )
    queries = vectorizer.transform(map(fold, texts))
    nearest, cosines = [], []
    for start in range(0, len(texts), 200):
        block = (queries[start : start + 200] @ wordings).toarray()
        nearest += block.argmax(1).tolist()
        cosines += block.max(1).round(5).tolist()
    return [answers[found] for found in nearest], cosines


def baseline(thesaurus: Thesaurus, history: Sequence[HistoryRow], rows: Sequence[LabelledRow]) -> Outcomes:
    codes, cosines = nearest_codes(thesaurus, history, [row.text for row in rows])
    return Outcomes(
        right=np.array([code in row.codes for code, row in zip(codes, rows, strict=True)]),
        has_concept=np.array([any(code in thesaurus for code in row.codes) for row in rows]),
        confidence=np.array(cosines),
        coded=np.array(cosines) >= 0.9,
        known=np.array(cosines) >= 0.9999,
    )


def under_typos(normalizer: Normalizer, rows: Sequence[LabelledRow], seed: int = 0) -> dict[str, float]:
    """Puts one typo into each known wording, and compares the answers."""
    texts = sorted({row.text for row in rows if normalizer.matcher.knows(row.text)})
    texts, random = (
        [text for text in texts if sum(map(str.isalpha, text)) >= _SHORTEST_MISTYPED],
        Random(seed),
    )
    pairs = list(
        zip(
            normalizer.normalize(texts), normalizer.normalize(mistyped(t, random) for t in texts), strict=True
        )
    )
    kept = [_first_codes(clean) == _first_codes(noisy) for clean, noisy in pairs]
    still = [noisy["status"] == "coded" for clean, noisy in pairs if clean["status"] == "coded"]
    return (
        {"typo_keeps_code": float(np.mean(kept)), "typo_still_coded": float(np.mean(still))} if still else {}
    )


def _first_codes(result: Result) -> list[str]:
    return [finding["candidates"][0]["code"] for finding in result["findings"] if finding["candidates"]]


def main(
    suites: list[Path],
    language: Annotated[str, typer.Option()],
    rows: Annotated[int | None, typer.Option(help="Measure on the first rows of test.tsv only.")] = None,
    keep: Annotated[Path | None, typer.Option(help="A folder to save the models in.")] = None,
    encoder: Annotated[str | None, typer.Option(help="As for `clinorm train`.")] = None,
) -> None:
    for suite in suites:
        thesaurus = read_thesaurus([suite / "thesaurus.tsv"], language)
        history = read_history([suite / "history.tsv"], ReadOptions(), thesaurus)
        test = read_labelled(suite / "test.tsv", ReadOptions(), thesaurus)[:rows]
        file = train(thesaurus, history, TrainingOptions(language, encoder=encoder))
        if keep:
            file.save(keep / f"{suite.name}.clinorm")
        normalizer = Normalizer(Matcher(file))
        figures = {
            "clinorm": measure(evaluate(normalizer, test)) | under_typos(normalizer, test),
            "trigram TF-IDF": measure(baseline(thesaurus, history, test)),
        }
        names = [name for name in figures["clinorm"] if name != "rows"]
        table = [[name, *(_shown(found.get(name)) for found in figures.values())] for name in names]
        print_table([f"{suite.name}, {len(test):,} rows", *figures], table)


def _shown(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


if __name__ == "__main__":
    typer.run(main)
