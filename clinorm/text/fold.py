"""Folds away case, accents and punctuation, and keeps what tells terms apart: ñ, digits and signs."""

import re
import unicodedata
from collections.abc import Container

_DOTTED_INITIALS = re.compile(r"(?<![^\W_])(?:[^\W\d_]\.)+[^\W\d_](?![^\W_])")
# A minus is a sign only where no hyphen could stand: "HIV-", "HIV (-)", "HIV -".
_MINUS = re.compile(
    r"-(?:(?<=\w-)(?![\w-])(?! *\w)|(?<=\w\w-)(?<!\w{5}-)(?= )|(?<=\(-)(?=\))|(?<= -)(?= *$))"
)
_SIGN = "\N{MINUS SIGN}"  # stands for that minus while hyphens become spaces


class _Characters(dict[int, str]):
    """A table for str.translate that works out each character when it is first seen."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        category = unicodedata.category(character)
        if character in "ñÑ":
            folded = "ñ"
        elif character in ("+", _SIGN):
            folded = " + " if character == "+" else " - "
        elif category == "Cf":  # soft hyphens and zero-width characters
            folded = ""
        elif category[0] in "LNM":
            parts = unicodedata.normalize("NFKD", character).casefold()
            # Accents go; the marks of other scripts are vowels or voicing, and stay.
            folded = "".join(p if p.isalnum() or p > "\u2070" or "\u0370" < p < "\u2000" else " "
                             for p in parts if not "\u0300" <= p <= "\u036f")  # fmt: skip
            folded = folded.replace("œ", "oe").replace("æ", "ae")
        else:
            folded = " "
        self[point] = folded
        return folded


_CHARACTERS = _Characters()
# Bytes are translated several times faster. A zero marks a character that they cannot fold, and "?" is what
# one outside Latin-1 is encoded as.
_BYTES = bytes(
    ord(folded) if len(folded := _CHARACTERS[point]) == 1 and folded <= "ÿ" and point != ord("?") else 0
    for point in range(256)
)


def fold(text: str) -> str:
    """A wording's key: its words in lower case, joined by one space."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace(_SIGN, "-").replace("–", "-").replace("＋", "+")
    if "." in text:
        text = _DOTTED_INITIALS.sub(lambda initials: initials[0].replace(".", ""), text)
    if "-" in text:
        text = _MINUS.sub(_SIGN, text)
    folded = text.encode("latin-1", "replace").translate(_BYTES).decode("latin-1")
    return " ".join((text.translate(_CHARACTERS) if "\0" in folded else folded).split())


def wording_of(text: str, capitals: Container[str]) -> str:
    """The folded text; in capitals where those name another concept, as with "IRA" and "ira"."""
    wording = fold(text)
    return wording.upper() if text.isupper() and wording.upper() in capitals else wording
