"""Lines of a text file."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any

from clinorm.errors import InvalidFile

MAX_LINE = 1_000_000  # characters
_GZIP = b"\x1f\x8b"
_SAVE_AS = "save it as UTF-8, or name its encoding with --encoding (cp1252 from Windows, utf-16)"


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Lines with their ends, without a byte-order mark. `-` is standard input."""
    with ExitStack() as stack:
        binary: Any = (
            sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb", buffering=2**20))
        )
        if binary.peek().startswith(_GZIP):
            raise InvalidFile(f"{path} is compressed with gzip; unpack it first")
        try:
            codec = codecs.lookup(encoding or "utf-8").name
            "".encode(codec)  # refuses codecs that are not for text, such as hex
        except LookupError:
            raise InvalidFile(f"--encoding {encoding} is not a known encoding; try cp1252") from None
        if codec.startswith("utf-8"):
            codec = "utf-8-sig"
        elif _is_utf8(binary.peek()):
            # Any bytes decode as Latin-1, so nothing later would notice the garbled accents.
            raise InvalidFile(
                f"{path} is UTF-8, but --encoding says {encoding}; save all files in one encoding"
            )
        yield from decode_lines(binary, str(path), codec, _SAVE_AS)


def decode_lines(
    binary: IO[bytes], where: str, codec: str = "utf-8-sig", fix: str = "use the file as it was shipped"
) -> Iterator[str]:
    text = io.TextIOWrapper(binary, codec, newline="")
    try:
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE), ""), 1):
            if number == 1 and "\0" in line:  # UTF-16, or not text at all
                raise UnicodeError
            if len(line) == MAX_LINE:
                raise InvalidFile(f"{where}, line {number}: over the limit of {MAX_LINE:,} characters")
            yield line
    except UnicodeError:
        raise InvalidFile(f"{where} is not {codec.removesuffix('-sig').upper()} text; {fix}") from None


def _is_utf8(start: bytes) -> bool:
    try:
        return not codecs.getincrementaldecoder("utf-8")().decode(start).isascii()
    except UnicodeError:
        return False
