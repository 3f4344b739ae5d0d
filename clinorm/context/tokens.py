"""Cuts a text into folded words and the signs that mean something, with their places in it."""

import re
import unicodedata
from collections.abc import Container
from functools import lru_cache

from clinorm.text.fold import fold

Token = tuple[int, int, str]  # start, end, key

# Keys of tokens that stand for a whole class. Cue files write them the same way.
NUMBER, YEAR, DATE = "#", "#year", "#date"
PLUS, MINUS = "#plus", "#minus"  # a test's result, as opposed to a + or - between two problems

_DASHES = "‐‑‒–—−-"
_LETTER = r"(?:[^\W_]|[\u0300-\u036f\u00ad\u200b-\u200d])"
_TOKEN = re.compile(
    rf"""(?P<date>\d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d)(?!\w)|\d\d?[-/](?:19|20)\d\d(?!\w)|\d{{4}}-\d\d-\d\d)
    |(?P<number>\d+(?:[.,/]\d+)*(?!\w))
    |(?P<word>[^\W_]{_LETTER}*|\#(?:year|date)?)
    |(?P<result>[+-][vV][eE](?!\w))
    |(?P<sign>[,;.?¿+/&|•\n\r，；？{_DASHES}])""",
    re.VERBOSE,
)
_ITEM_NUMBER = re.compile(r"(?m)^ *\d\d?(?:\.-?|\)|-)(?= +\w)")  # "1. asma"
_IN_NUMBER = re.compile(r"[pq]?\d")  # "6q25.2", "t(9;22)(q34;q11)"
_SIGNS = {"¿": "?", "？": "?", "，": ",", "；": ";", "\n": ";", "\r": ";", "|": ";", "•": ";"}

# Finds an item's number and any sign above, but for a hyphen inside a word and a full stop that ends nothing.
SIGN = re.compile(
    rf"[),;.?¿+/&|•\n\r，；？{_DASHES}](?!(?<=\w-)(?![vV][eE]\b)\w|(?<=\.)\Z|(?<=\d\.)\d(?!\d?\.\d)|(?<=\D\)))"
)


def tokens_of(text: str, abbreviations: Container[str] = (), accented: Container[str] = ()) -> list[Token]:
    """A full stop after one of `abbreviations` is dropped, and words in `accented` keep their accents."""
    tokens: list[Token] = []
    for found in _TOKEN.finditer(_ITEM_NUMBER.sub(_blank, text)):
        start, end = found.span()
        key: str | None = found[0]
        if found.lastgroup == "word":
            key, spelling = _keys(found[0])
            key = spelling if spelling in accented else key
        elif found.lastgroup == "number":
            key = YEAR if len(found[0]) == 4 and found[0].startswith(("19", "20")) else NUMBER
        elif found.lastgroup == "date":
            key = DATE
        elif found.lastgroup == "result":
            key = PLUS if text[start] == "+" else MINUS
        elif key != "." or not (tokens and tokens[-1][2] in abbreviations):
            key = _sign(text, start, tokens[-1] if tokens else None)
        else:
            continue
        if key:
            tokens.append((start, end, key))
    return tokens


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


@lru_cache(maxsize=20_000)
def _keys(word: str) -> tuple[str, str]:
    spelling = unicodedata.normalize("NFC", word.lower())
    return spelling if word[0] == "#" else fold(word).replace(" ", ""), spelling


def _sign(text: str, at: int, previous: Token | None) -> str | None:
    """What a sign means, by what stands around it. None if it means nothing."""
    sign, left, right = text[at], text[at - 1 : at] if at else "", text[at + 1 : at + 2]
    if sign in ".,;" and left.isdigit() and _IN_NUMBER.match(text, at + 1):
        return None
    if sign == ".":
        initial = previous is not None and previous[1] - previous[0] == 1
        return None if initial and right.isalnum() else "."
    if sign == "?" and left.isalpha() and right.isalpha() and left.isupper() == right.isupper():
        return None  # a letter that a wrong encoding lost: "neumon?a"
    if sign != "+" and sign not in _DASHES:
        return _SIGNS.get(sign, sign)

    result = PLUS if sign == "+" else MINUS
    follows_word = previous is not None and (previous[2][0].isalnum() or previous[2][0] == "#")
    rest = text[at + 1 : at + 20].lstrip(" \t")
    if left in ("(", "[") and rest[:1] in (")", "]"):
        return result
    if not follows_word:
        return None  # a bullet
    if not rest or rest[0] in ",;.)/+\n\r" or (not left.isspace() and right.isspace()):
        return result
    if sign == "+":
        return "+"
    return "," if left.isspace() or sign in "–—" else None
