"""How many known wordings move between coded and review when history grows by 1%.

python -m benchmarks.stability SUITE --language es
"""

from pathlib import Path
from typing import Annotated

import typer

from clinorm.normalizer import Normalizer
from clinorm.readers import read_history, read_thesaurus
from clinorm.text.fold import fold
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.train import train


def main(suite: Path, language: Annotated[str, typer.Option()]) -> None:
    thesaurus = read_thesaurus([suite / "thesaurus.tsv"], language)
    history = read_history([suite / "history.tsv"], thesaurus=thesaurus)
    earlier = history[: len(history) * 100 // 101]
    texts = sorted({row.text for row in earlier})
    before, after = (
        Normalizer.load(train(thesaurus, rows, TrainingOptions(language)).to_bytes()).normalize(texts)
        for rows in (earlier, history)
    )
    moved = [old["text"] for old, new in zip(before, after, strict=True) if old["status"] != new["status"]]
    added = {fold(row.text) for row in history[len(earlier) :]}
    print(
        f"{suite.name}: {len(moved):,} of {len(texts):,} known wordings moved ({len(moved) / len(texts):.2%})"
    )
    print(f"{sum(fold(text) in added for text in moved):,} of those are among the added rows")


if __name__ == "__main__":
    typer.run(main)
