"""Checks the starter vocabulary: its codes against a list, and its wordings against people's labels.

    python -m benchmarks.starter --system icd10 --list THESAURUS --history FILE

Agreement counts the history rows whose wording is one of the starter's firm wordings.
"""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from clinorm.icd.codes import standard
from clinorm.icd.defaults import IcdList
from clinorm.languages.pack import Pack
from clinorm.languages.starter import read_starter
from clinorm.readers import ReadOptions, read_history, read_thesaurus
from clinorm.readers.codes import system_uri
from clinorm.text.fold import fold


def main(
    system: Annotated[str, typer.Option()],
    official: Annotated[Path | None, typer.Option("--list")] = None,
    history: Path | None = None,
    language: str = "es",
    show: Annotated[int, typer.Option(help="Print this many of the commonest disagreements.")] = 0,
) -> None:
    uri, problems = system_uri(system, "--system") or "", read_starter(Pack(language))
    print(
        f"{len(problems):,} problems, {sum(len(p.wordings) + len(p.doubtful) for p in problems):,} wordings"
    )
    if official:
        icd = IcdList(read_thesaurus([official], language, ReadOptions(system=system)))
        given = {c.of(uri).rstrip("?") for p in problems for c in (p.codes, *p.history_codes.values())} - {""}
        lacking = sorted(
            code for code in given if code not in icd.by_code or not icd.by_code[code].selectable
        )
        print(f"{len(given):,} codes, of which {len(lacking)} are not final in the list: {' '.join(lacking)}")
    if history:
        code_of = {
            fold(w): p.codes.of(uri) for p in problems for w in p.wordings if p.codes.of(uri)[-1:] != "?"
        }
        rows = [
            (wording, ours, standard(code) or code)
            for text, code in read_history([history])
            if (ours := code_of.get(wording := fold(text)))
        ]
        same, category = (sum(ours[:n] == theirs[:n] for _, ours, theirs in rows) / len(rows) for n in (8, 3))
        print(f"{len(rows):,} history rows: {same:.3f} have the same code, {category:.3f} the same category")
        for row, count in Counter(row for row in rows if row[1] != row[2]).most_common(show):
            print(count, *row)


if __name__ == "__main__":
    typer.run(main)
