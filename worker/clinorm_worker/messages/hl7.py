"""HL7 v2's encoding rules: character sets, segments, fields and escapes.

Only the wanted segments are split. The parsers on offer build a tree of the whole message, which costs
many times more than coding its entries, and they log a field's text when an escape is wrong.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clinorm_schemas.rejected import InvalidMessage

# Python's names for those in MSH-18's table. Senders that say Latin-1 mean Windows's superset of it.
CHARACTER_SETS = {
    **dict.fromkeys(["8859/1", "ISO IR100", "LATIN1", "LATIN-1"], "cp1252"),
    **dict.fromkeys(["UNICODE", "UNICODE UTF-8", "ISO IR192"], "utf-8"),
    "GB 18030-2000": "gb18030",
    "KS X 1001": "euc_kr",
    "BIG-5": "big5",
}
# ASCII is what an empty MSH-18 means, and senders leave either in place whatever they write.
_UNSAID = ("", '""', "ASCII", "US-ASCII", "ISO IR6")

_FRAMING = b"\x0b\x1c\r\n \t"  # MLLP's, and blank lines
_HEADER = re.compile(rb"MSH([^\w\s])([^\w\s]{2,5}?)\1")
_NEXT_MESSAGE = re.compile(rb"(?<=[\r\n\x0b])(?=MSH[^\w\s]{5})")


class Syntax(NamedTuple):
    field: str
    component: str
    repetition: str
    escape: str
    subcomponent: str
    codec: str


class Segment:
    def __init__(self, line: str, syntax: Syntax) -> None:
        self._syntax = syntax
        self._fields = line.split(syntax.field)
        self.name = self._fields[0]
        if self.name == "MSH":
            self._fields.insert(1, syntax.field)  # the separator itself counts as MSH-1

    def parts(self, number: int) -> list[str]:
        """The components of a field's first repetition, padded so that any usual one can be indexed."""
        return self._components(self._raw(number).partition(self._syntax.repetition)[0])

    def repetitions(self, number: int) -> list[list[str]]:
        return [self._components(raw) for raw in self._raw(number).split(self._syntax.repetition)]

    def subcomponents(self, component: str) -> list[str]:
        return component.split(self._syntax.subcomponent or "&")

    def is_null(self, number: int) -> bool:
        """Whether the sender asks for the field to be cleared, and has not merely left it out."""
        return self._raw(number).strip() == '""'

    def _components(self, raw: str) -> list[str]:
        parts = [self._plain(part) if part else "" for part in raw.split(self._syntax.component)]
        return parts + [""] * (9 - len(parts))

    def text(self, number: int) -> str:
        """A whole field of text, with any separator that its sender forgot to escape."""
        return self._plain(self._raw(number))

    def _raw(self, number: int) -> str:
        return self._fields[number] if number < len(self._fields) else ""

    def _plain(self, raw: str) -> str:
        raw = raw.strip()
        if raw == '""':  # HL7's null
            return ""
        if not (escape := self._syntax.escape) or escape not in raw:
            return raw
        mark = re.escape(escape)
        # One character may be spread over several hexadecimal escapes in a row.
        hexadecimal = r"X(?:[0-9A-Fa-f]{2})+"
        codes = rf"[FSRETHN]|{hexadecimal}(?:{mark}{mark}{hexadecimal})*|\.[a-z]{{2}}[ +\d-]{{0,4}}"
        return re.sub(f"{mark}({codes}){mark}", self._unescaped, raw).strip()

    def _unescaped(self, found: re.Match[str]) -> str:
        code = found[1]
        if code[0] == "X":
            return _decoded(bytes.fromhex(re.sub("[^0-9A-Fa-f]", "", code)), self._syntax.codec)
        if code[0] == ".":
            return "\n" if code[1:3] in ("br", "sp", "ce") else " "
        return dict(zip("FSRET", self._syntax, strict=False)).get(code, "")


def messages(value: bytes) -> list[bytes]:
    """The messages of a record, which may hold a batch."""
    found = _NEXT_MESSAGE.split(value.strip(_FRAMING))
    return found[1:] if found[0].startswith((b"FHS", b"BHS")) else found


def segments(message: bytes, names: tuple[str, ...], encoding: str) -> Iterator[Segment]:
    """The MSH, and each segment with one of the names. Raises InvalidMessage."""
    syntax = _syntax(message, encoding)
    text = _decoded(message.rstrip(_FRAMING), syntax.codec)
    starts = tuple(name + syntax.field for name in ("MSH", *names))
    if not text.startswith(starts[0]):
        raise InvalidMessage("invalid_encoding", f"the MSH segment is not in {syntax.codec}")
    # A line end that no segment follows is part of a text.
    for line in re.split(rf"[\r\n](?=[A-Z][A-Z0-9]{{2}}(?:{re.escape(syntax.field)}|[\r\n]|$))", text):
        if line.startswith(starts):
            yield Segment(line, syntax)


def _syntax(message: bytes, encoding: str) -> Syntax:
    header = _HEADER.match(message)
    if header is None or not header[0].isascii():
        raise InvalidMessage("invalid_message", "not HL7 v2: it does not start with an MSH segment")
    field = header[1].decode()
    component, repetition, escape, subcomponent = [*header[2].decode(), "", ""][:4]
    fields = re.split(rb"[\r\n]", message, maxsplit=1)[0].decode("latin-1").split(field)
    named = fields[17].partition(repetition)[0].strip().upper() if len(fields) > 17 else ""
    named = re.sub(r"^ISO[-_ ]IR[-_ ]?", "ISO IR", named)
    codec = encoding if named in _UNSAID else CHARACTER_SETS.get(named)
    if codec is None:
        if not (found := re.fullmatch(r"(?:ISO[-_ ]?)?8859[-/](\d\d?)|UTF-?8|(?:WINDOWS-|CP)125\d", named)):
            raise InvalidMessage("invalid_encoding", "MSH-18 names a character set that is not supported")
        codec = CHARACTER_SETS.get(f"8859/{found[1]}", f"iso8859-{found[1]}") if found[1] else named
    return Syntax(field, component, repetition, escape, subcomponent, codec)


def _decoded(data: bytes, codec: str) -> str:
    try:
        return data.decode(codec)
    except (UnicodeError, LookupError):
        detail = f"not {codec}: have the sender fill MSH-18, or set the topic's `encoding`"
        raise InvalidMessage("invalid_encoding", detail) from None
