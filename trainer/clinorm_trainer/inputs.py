"""The flags that say what a model is trained from, and the reading of those files."""

import re
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from clinorm.errors import ClinormError
from clinorm.icd.codes import EDITIONS, ICD10, ICD10CM
from clinorm.languages.cues import cues_of
from clinorm.languages.lexicon import Lexicon
from clinorm.languages.pack import Pack, base_language, read_site_files
from clinorm.languages.starter import read_starter
from clinorm.model.successors import Successors
from clinorm.readers import ReadOptions, checksum, read_history, read_thesaurus
from clinorm.readers.codes import system_uri
from clinorm.readers.history import read_checked
from clinorm.readers.options import DEFAULTS
from clinorm.readers.terminologies.maps import add_map
from clinorm.readers.terminologies.successors import read_successors
from clinorm.thesaurus import CheckedRow, HistoryRow, Thesaurus
from clinorm_trainer.align.join import add_lay_terms
from clinorm_trainer.corpus.starter import starter_thesaurus
from clinorm_trainer.options import ENCODER_STEPS, TrainingOptions
from clinorm_trainer.rules import read_always_review, read_word_pairs


def _files(name: str, text: str) -> Any:
    return typer.Option(name, metavar="FILE", help=f"{text} Repeatable.", show_default=False)


@dataclass(frozen=True)
class TrainingInputs:
    language: Annotated[
        str, typer.Option(help="The entries' language: es, en, fr or another two-letter code.")
    ]
    thesaurus: Annotated[
        list[Path] | None,
        _files("--thesaurus", "Concepts and their terms; without one, the starter vocabulary alone."),
    ] = None
    history: Annotated[
        list[Path] | None, _files("--history", "Entries coded before: a table of text, code.")
    ] = None
    checked: Annotated[
        list[Path] | None,
        _files("--checked", "Rows known to be right, to calibrate on: a table of text, code."),
    ] = None
    successors: Annotated[
        list[Path] | None,
        _files("--successors", "What became of retired codes: a table of old, new, or a SNOMED CT release."),
    ] = None
    starter: Annotated[
        bool,
        typer.Option("--starter/--no-starter", help="Add the everyday wordings of the starter vocabulary."),
    ] = True
    initial_encounter: Annotated[
        bool, typer.Option("--initial-encounter", help="Publish an injury under its initial-encounter code.")
    ] = False
    threshold: Annotated[float, typer.Option(min=0.5, max=1, help="The least confidence that is coded.")] = (
        0.9
    )
    always_review: Annotated[
        list[Path] | None,
        _files("--always-review", "A table of codes that always need a person; B20* is a prefix."),
    ] = None
    word_pairs: Annotated[
        list[Path] | None, _files("--word-pairs", "A table of word, other, rule (force or veto).")
    ] = None
    cues: Annotated[
        list[Path] | None, _files("--cues", "More context cues, or those of another language.")
    ] = None
    language_pack: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR", help="The site's own cues.toml, lexicon.toml or starter.tsv. Repeatable."
        ),
    ] = None
    alignment: Annotated[
        list[Path] | None, _files("--alignment", "SSSOM links from the thesaurus to a general dictionary.")
    ] = None
    general: Annotated[
        list[Path] | None, _files("--general", "The dictionary whose lay terms an --alignment adds.")
    ] = None
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME_OR_FOLDER",
            help="A sentence-transformers model to tune for unsure entries. Needs the encoder extra.",
        ),
    ] = None
    encoder_steps: Annotated[int, typer.Option(min=0, help="The most batches that tune the encoder.")] = (
        ENCODER_STEPS
    )
    seed: Annotated[int, typer.Option(min=0, help="Seeds every random choice.")] = 0
    reading: ReadOptions = DEFAULTS

    def read(self) -> tuple[Thesaurus, list[HistoryRow], TrainingOptions]:
        language = self.language.lower().replace("_", "-")
        if not re.fullmatch(r"[a-z]{2}(-[a-z0-9]+)*|(?!spa|esp|eng|fra|fre)[a-z]{3}", language):
            raise ClinormError(f"--language takes a code such as es, en or fr, not {self.language!r}")
        pack = Pack(language, read_site_files(self.language_pack or [], self.cues or []))
        # A fault in a site's pack is found before the long reading.
        cues_of(pack), Lexicon.of(pack), read_starter(pack)
        thesaurus = self._thesaurus(pack)
        successors = read_successors(self.successors or [], self.thesaurus or [], thesaurus, self.reading)
        for alignment, general in self._alignments():
            add_lay_terms(thesaurus, alignment, general, self.reading)
        history = read_history(self.history or [], self.reading, thesaurus, successors)
        texts = chain((term for c in thesaurus.values() for term in c.terms), (row.text for row in history))
        forced, vetoed = read_word_pairs(self.word_pairs or [], pack, texts, self.reading)
        options = TrainingOptions(
            language,
            self.threshold,
            self.seed,
            site_files=pack.site,
            starter=self.starter,
            initial_encounter=self.initial_encounter,
            always_review=read_always_review(self.always_review or [], thesaurus, self.reading, successors),
            forced=forced,
            vetoed=vetoed,
            renamed=successors.renamed,
            split=successors.split,
            encoder=self.encoder,
            encoder_steps=self.encoder_steps,
            inputs=self._checksums(),
        )
        return thesaurus, history, options

    def read_checked(self, thesaurus: Thesaurus, successors: Successors) -> list[CheckedRow]:
        return read_checked(self.checked or [], self.reading, thesaurus, successors)

    def _thesaurus(self, pack: Pack) -> Thesaurus:
        if self.thesaurus:
            return read_thesaurus(self.thesaurus, pack.language, self.reading)
        system = system_uri(self.reading.system, "--system") or (
            ICD10CM if base_language(pack.language) == "en" else ICD10
        )
        if not (self.starter and system in EDITIONS and (problems := read_starter(pack))):
            raise ClinormError("give a --thesaurus: the starter vocabulary is ICD-10, in Spanish and English")
        thesaurus = starter_thesaurus(problems, system)
        for path in self.reading.maps or ():
            add_map(path, thesaurus, self.reading)
        return thesaurus

    def _alignments(self) -> list[tuple[Path, Path]]:
        if len(self.alignment or []) != len(self.general or []):
            raise ClinormError("give one --general dictionary for each --alignment, in the same order")
        return list(zip(self.alignment or [], self.general or [], strict=True))

    def _checksums(self) -> dict[str, str]:
        given = [*vars(self).values(), self.reading.maps]
        paths = [path for value in given for path in (value if isinstance(value, list) else [value])]
        found: dict[str, str] = {}
        for path in paths:
            if isinstance(path, Path):
                found[path.name if path.name not in found else f"{path.name} ({len(found) + 1})"] = checksum(
                    path
                )
        return found
