"""The flags that say how to read a file, and the object that carries them to the readers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer


def _flag(name: str, metavar: str, text: str, panel: str = "Tables") -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


Encoding = Annotated[
    str | None,
    _flag("--encoding", "NAME", "Encoding of tables and text files, if not UTF-8: cp1252, utf-16."),
]
Sheet = Annotated[
    list[str] | None, _flag("--sheet", "NAME", "Sheet to read, where several have the columns. Repeatable.")
]
TextColumn = Annotated[list[str] | None, _flag("--text-column", "NAME", "Column of entry texts. Repeatable.")]
CodeColumn = Annotated[list[str] | None, _flag("--code-column", "NAME", "Column of codes. Repeatable.")]
IdColumn = Annotated[list[str] | None, _flag("--id-column", "NAME", "Column of entry ids.")]
TermColumn = Annotated[list[str] | None, _flag("--term-column", "NAME", "Column of terms. Repeatable.")]
System = Annotated[
    str | None,
    _flag("--system", "URI", "Code system of files that name none: a URI, or icd10, snomed...", "Thesauri"),
]
SystemVersion = Annotated[
    str | None, _flag("--system-version", "TEXT", "Version of files that name none.", "Thesauri")
]
Subtree = Annotated[
    list[str] | None,
    _flag("--subtree", "CODE", "Keep only this concept and its descendants. Repeatable.", "Thesauri"),
]
Vocabulary = Annotated[
    list[str] | None,
    _flag("--vocabulary", "NAME", "Athena vocabulary or UMLS source whose codes to use.", "Thesauri"),
]
Maps = Annotated[
    list[Path] | None, _flag("--map", "FILE", "Adds a second code to each result. Repeatable.", "Thesauri")
]
MapSystem = Annotated[
    str | None, _flag("--map-system", "URI", "Code system of a map's targets, if it names none.", "Thesauri")
]


@dataclass(frozen=True)
class ReadOptions:
    """One field a flag. A column or sheet flag is repeated when a command's files differ."""

    encoding: Encoding = None
    sheet: Sheet = None
    text_column: TextColumn = None
    code_column: CodeColumn = None
    id_column: IdColumn = None
    term_column: TermColumn = None
    system: System = None
    system_version: SystemVersion = None
    subtree: Subtree = None
    vocabulary: Vocabulary = None
    maps: Maps = None
    map_system: MapSystem = None


DEFAULTS = ReadOptions()
