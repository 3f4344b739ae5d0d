"""The files of a terminology release, alike in a folder and in a zip."""

import hashlib
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path, PurePath
from typing import IO

from clinorm.errors import InvalidFile
from clinorm.readers.tables.delimited import split_lines
from clinorm.readers.tables.text import decode_lines

_DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


def checksum(path: Path) -> str:
    """The SHA-256 of a file, or of a folder's file names and contents."""
    if path.is_dir():
        listing = "".join(f"{name} {checksum(path / name)}\n" for name in _files_under(path))
        return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _files_under(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


class Release:
    """A folder or a zip. Given one file of a release, it is the files beside that one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._zipped = path.suffix.lower() == ".zip"
        self._folder = path if path.is_dir() else path.parent
        in_rf2 = path.is_file() and not self._zipped and self._folder.name == "Terminology"
        if in_rf2:
            self._folder = self._folder.parent  # which also holds the refset of preferred terms
        if self._zipped:
            with path.open("rb") as file:
                try:
                    self._names = sorted(zipfile.ZipFile(file).namelist())
                except _DAMAGED_ZIP:
                    raise InvalidFile(f"{path} is not a zip, or is damaged") from None
        elif path.is_dir() or in_rf2:
            self._names = _files_under(self._folder)
        else:
            self._names = sorted(file.name for file in self._folder.iterdir())

    def find(self, pattern: str) -> list[str]:
        """The files whose name, without its folder, fits a regular expression."""
        shown = (name for name in self._names if not PurePath(name).name.startswith("._"))  # macOS adds these
        return [name for name in shown if re.fullmatch(pattern, PurePath(name).name, re.IGNORECASE)]

    def where(self, name: str) -> str:
        return f"{self.path}: {name}" if self._zipped else str(self._folder / name)

    def lines(self, name: str) -> Iterator[str]:
        """A file's lines. Every standard here is UTF-8, whatever a site's own tables are."""
        with self._open(name) as file:
            yield from decode_lines(file, self.where(name))

    def read(self, name: str, limit: int) -> bytes:
        """A document's bytes, since XML names its own encoding."""
        with self._open(name) as file:
            if len(data := file.read(limit + 1)) > limit:
                raise InvalidFile(f"{self.where(name)} is over the limit of {limit >> 20} MB")
        return data

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        if not self._zipped:
            with (self._folder / name).open("rb") as file:
                yield file
            return
        try:
            with zipfile.ZipFile(self.path) as archive, archive.open(name) as member:
                yield member
        except _DAMAGED_ZIP:
            raise InvalidFile(f"{self.where(name)} is damaged, or has a password") from None

    def rows(self, name: str, columns: Sequence[str], holding: str = "") -> Iterator[tuple[str, ...]]:
        """Two or more named columns of a tab-separated file, which has no quoting.

        `holding` passes over lines without that text before they are split, which is most of the cost.
        """
        lines = self.lines(name)
        first = next(lines, "")
        tabs = "\t" in first
        header = [cell.strip().strip('"').lower() for cell in first.split("\t" if tabs else ",")]
        if missing := [column for column in columns if column.lower() not in header]:
            raise InvalidFile(f"{self.where(name)}: its first line does not name the column {missing[0]}")
        pick = itemgetter(*(header.index(column.lower()) for column in columns))
        rows: Iterator[tuple[int, list[str]]]
        if tabs and not first.startswith('"'):
            rows = (
                (n, line.rstrip("\r\n").split("\t")) for n, line in enumerate(lines, 2) if holding in line
            )
        else:  # exported again from a database, with CSV's quoting
            rows = split_lines(enumerate(lines, 2), "\t" if tabs else ",", self.where(name))
        for number, cells in rows:
            if len(cells) == len(header) and any(cells):
                yield pick(cells)
            elif "".join(cells).strip():
                raise self.damaged_line(name, number)

    def damaged_line(self, name: str, number: int) -> InvalidFile:
        return InvalidFile(f"{self.where(name)}, line {number}: cut short, or has the wrong number of fields")
