"""`clinorm align` and `clinorm compare-aligners`."""

import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clinorm.cli.terminal import print_table
from clinorm.errors import ClinormError
from clinorm.languages.pack import Pack, read_site_files
from clinorm.readers import ReadOptions
from clinorm.readers.options import Encoding, IdColumn, Sheet, TermColumn
from clinorm_trainer.align.dictionary import read_dictionary
from clinorm_trainer.align.known import Known, read_known
from clinorm_trainer.align.sssom import sssom_text
from clinorm_trainer.align.tagger import Level, spacy_tagger

if TYPE_CHECKING:
    from clinorm_trainer.align.corpus import Encode

MIN_CONFIDENCE = 0.3  # a link is only a proposal, so a missed one costs more than a doubtful one


class Method(StrEnum):
    CLINORM = "clinorm"
    PAPER = "paper"


def _language(code: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{2}([-_]\w+)?", code):
        raise typer.BadParameter("give a two-letter code, such as en, es or fr")
    return code.replace("_", "-")


def _dictionary(name: str) -> typer.models.ArgumentInfo:
    return typer.Argument(help=f"The {name} dictionary: a table of id, definition and, optionally, term.")


Specialised = Annotated[Path, _dictionary("specialised")]
General = Annotated[Path, _dictionary("general")]
Language = Annotated[str, typer.Option(help="Of both dictionaries: en, es, fr...", callback=_language)]
Least = Annotated[float, typer.Option("--min-confidence", min=0, max=1, help="Leave out less likely links.")]
EncoderName = Annotated[
    str | None, typer.Option(metavar="MODEL", help="A sentence-transformers model, by name or folder.")
]
Pipeline = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The paper's spaCy pipeline. Default: the smallest installed."),
]
DefinitionColumn = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Column of definitions. Repeatable.", rich_help_panel="Tables"),
]


def align(
    specialised: Specialised,
    general: General,
    language: Language,
    links: Annotated[
        Path | None,
        typer.Option(help="Known links: a table of specialised and general ids, or reviewed SSSOM."),
    ] = None,
    min_confidence: Least = MIN_CONFIDENCE,
    out: Annotated[Path | None, typer.Option(help="Write here instead of to standard output.")] = None,
    encoder: EncoderName = None,
    language_pack: Annotated[
        list[Path] | None, typer.Option(metavar="FOLDER", help="The site's own language files. Repeatable.")
    ] = None,
    ignore_labels: Annotated[bool, typer.Option("--ignore-labels", help="Use definitions alone.")] = False,
    prefix: Annotated[
        list[str] | None, typer.Option(metavar="NAME=IRI", help="What an id's prefix stands for. Repeatable.")
    ] = None,
    method: Annotated[
        Method, typer.Option(help="`paper` is the SVM of Dioşan et al. 2008.")
    ] = Method.CLINORM,
    level: Annotated[Level, typer.Option(help="The paper's words: nouns, adjectives, verbs.")] = Level.NA,
    pipeline: Pipeline = None,
    id_column: IdColumn = None,
    term_column: TermColumn = None,
    definition_column: DefinitionColumn = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Link the concepts of two dictionaries by their definitions, and write the links as SSSOM TSV."""
    expansions = dict(map(_expansion, prefix or ()))
    if method == Method.PAPER and encoder:
        raise ClinormError("the paper's method uses no encoder; leave out --encoder or --method")
    _check_out(out, specialised, general, links)
    options = ReadOptions(encoding=encoding, sheet=sheet, id_column=id_column, term_column=term_column)
    subjects, objects = (read_dictionary(path, options, definition_column) for path in (specialised, general))
    known = read_known(links, subjects, objects, options) if links else Known()

    from clinorm_trainer.align.aligner import Aligner
    from clinorm_trainer.align.corpus import Corpus
    from clinorm_trainer.align.output import output_links
    from clinorm_trainer.align.paper import align_as_paper

    pack = Pack(language, read_site_files(language_pack or ()))
    compared = (subjects.without_terms(), objects.without_terms()) if ignore_labels else (subjects, objects)
    if method == Method.PAPER:
        tag = spacy_tagger(language, pipeline)
        alignment = align_as_paper(Corpus(*compared, pack), tag, level, known.same, known.different)
    else:
        alignment = Aligner(*compared, pack, _encode(encoder), known.same).align(known.same, known.different)
    rows = output_links(subjects, objects, alignment, known, min_confidence)
    content = sssom_text(rows, expansions).encode()
    if out:
        out.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)
    proposed = len(rows) - len(known.same) - len(known.different)
    typer.echo(f"{proposed:,} links proposed and {len(known.same):,} known", err=True)


def compare_aligners(
    specialised: Specialised,
    general: General,
    language: Language,
    links: Annotated[Path, typer.Option(help="Links to learn from.")],
    test_links: Annotated[Path, typer.Option(help="Other links, to measure on.")],
    min_confidence: Least = MIN_CONFIDENCE,
    encoder: EncoderName = None,
    paper: Annotated[bool, typer.Option(help="Run the paper's models, which need spaCy.")] = True,
    pipeline: Pipeline = None,
    id_column: IdColumn = None,
    term_column: TermColumn = None,
    definition_column: DefinitionColumn = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Measure the paper's uS1, sS1 and sS5, and our aligner, on two dictionaries with known links."""
    from clinorm_trainer.align.comparison import Split
    from clinorm_trainer.align.report import report

    options = ReadOptions(encoding=encoding, sheet=sheet, id_column=id_column, term_column=term_column)
    subjects, objects = (read_dictionary(path, options, definition_column) for path in (specialised, general))
    train, test = (list(read_known(path, subjects, objects, options).same) for path in (links, test_links))
    if not train or not test:
        raise ClinormError("--links and --test-links must each hold links between these dictionaries")
    if shared := set(train) & set(test):
        raise ClinormError(f"{len(shared):,} links are in both --links and --test-links; keep each in one")
    tag = spacy_tagger(language, pipeline) if paper else None
    for table in report(
        Split(subjects, objects, train, test), language, tag, _encode(encoder), min_confidence
    ):
        print_table(*table)
        typer.echo()


def _encode(name: str | None) -> "Encode | None":
    from clinorm_trainer.align.corpus import remembering_encoder

    return remembering_encoder(name) if name else None


def _expansion(flag: str) -> tuple[str, str]:
    if not (parts := re.fullmatch(r"([\w.-]+)=([A-Za-z][\w+.-]*:\S+)", flag)):
        raise ClinormError("--prefix takes NAME=IRI, as in DOID=http://purl.obolibrary.org/obo/DOID_")
    return parts[1], parts[2]


def _check_out(out: Path | None, *inputs: Path | None) -> None:
    """Before the work, which may take minutes. A file of links may hold days of review."""
    if out and not out.parent.is_dir():
        raise ClinormError(f"{out.parent} is not a folder")
    if out and out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise ClinormError(f"--out would overwrite the input {out}; name another file")
