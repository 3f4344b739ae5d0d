"""A language's pack: its cues, lexicon and starter vocabulary, as bundled and as a site extends them."""

import codecs
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clinorm.errors import InvalidFile

_BUNDLED = Path(__file__).parent
_SUFFIXES = (".toml", ".tsv")
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

SiteFiles = Mapping[
    str, Mapping[str, str]
]  # by the name that a pack gives a file, then by the site's: its text


def base_language(tag: str) -> str:
    """`es` for es-AR and es_AR."""
    return tag.replace("_", "-").partition("-")[0].lower()


@dataclass(frozen=True)
class Pack:
    language: str
    site: SiteFiles = field(default_factory=dict)

    def texts(self, name: str) -> dict[str, str]:
        """By its file's name: the bundled text, if the language has one, and then the site's."""
        bundled = _BUNDLED / base_language(self.language) / name
        own = {f"the bundled {name}": bundled.read_text("utf-8")} if bundled.is_file() else {}
        return {**own, **self.site.get(name, {})}

    def tables(self, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for file, text in self.texts(name).items():
            try:
                yield file, tomllib.loads(text)
            except ValueError as error:
                raise InvalidFile(f"{file} is not valid TOML: {error}") from None


def read_site_files(folders: Iterable[Path], cue_files: Iterable[Path] = ()) -> dict[str, dict[str, str]]:
    """A model keeps these texts, so that a later release can lay them over its own pack."""
    names = {path.name for suffix in _SUFFIXES for path in _BUNDLED.glob(f"*/*{suffix}")}
    files = [("cues.toml", path) for path in cue_files]
    for folder in folders:
        # Not what an editor or a Mac leaves beside a file.
        paths = [path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~"))]
        found = [path for path in paths if path.suffix.lower() in _SUFFIXES]
        missing = {Path(name).stem: name for name in names - {path.name.lower() for path in found}}
        for path in paths:
            if name := missing.get(path.name.lower().partition(".")[0]):
                raise InvalidFile(f"{path} would not be read: save it as {name}")
        if not found or any(path.name.lower() not in names for path in found):
            raise InvalidFile(f"{folder} is no language pack, whose files are {', '.join(sorted(names))}")
        files += [(path.name.lower(), path) for path in found]
    site: dict[str, dict[str, str]] = {}
    for name, path in files:
        try:
            given = site.setdefault(name, {})
            # A spreadsheet saves tab-separated "Unicode text" as UTF-16.
            encoding = "utf-16" if path.read_bytes().startswith(_UTF16_MARKS) else "utf-8-sig"
            given[path.name + "*" * len(given) * (path.name in given)] = path.read_text(encoding)
        except UnicodeDecodeError:
            raise InvalidFile(f"{path} must be saved as UTF-8") from None
    return site
