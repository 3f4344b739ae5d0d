"""Cuts a text into folded words and signs, with their places in it. Only harmless signs are left out."""

import re
import unicodedata
from collections.abc import Container
from functools import lru_cache

from clinorm.text.fold import fold

Token = tuple[int, int, str]  # start, end, key

# Keys of tokens that stand for a whole class. Cue files write the first five the same way.
NUMBER, YEAR, DATE = "#", "#year", "#date"
PLUS, MINUS = "#plus", "#minus"  # a test's result, as opposed to a + or - between two problems
DASH = "#dash"  # after a word: a result, or the end of an item
EMPTY, TICK = "#empty", "#tick"  # before a problem: it is probably denied, or it is affirmed
UNREAD = "#unread"

_DASHES = "‐‑‒–—−-"
_HARMLESS = r"""\s()\[\]{}"'`´‘’“”«»%°®™©_¡\u0300-\u0334\u0339-\u036f\u00ad\u200b-\u200f\ufe0f\ufeff"""
_IN_WORD = r"[\u0300-\u0334\u0339-\u036f\u00ad\u200b-\u200d\u0900-\u0dff\u3099\u309a]"  # besides letters
_TOKEN = re.compile(
    rf"""(?![ ])(?:
    (?P<date>\d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d)(?!\w)|\d\d?[-/](?:19|20)\d\d(?!\w)|\d{{4}}-\d\d-\d\d
        |['’]\d\d(?!\w))
    |(?P<number>\d+(?:[.,/]\d+)*(?!\w))
    |(?P<empty>\[\s*\]|\(\s*\))
    |(?P<unread>__+|(?::|--+)(?=\s*\Z))  # a form's field that was left blank
    |(?P<tick>\[[xX✓✔]\])
    |(?P<word>[^\W_]+(?:{_IN_WORD}[^\W_]*)*|\#(?:year|date|plus|minus)\b)
    |(?P<result>[+-][vV][eE](?!\w))
    |(?P<sign>[^{_HARMLESS}]|[\n\r]))""",
    re.VERBOSE,
)
_BULLET = re.compile(
    r"(?m)^[ \t]*(?:\d\d?(?:\.-?|\)|-)(?= +\w)|\d\d?(?:\.-?|\))(?=[^\W\d])|[*#>]+(?!year|date|plus|minus))"
)
_FIRST_ITEM = re.compile(r"1(\.-|[.)-]) ")
_IN_NUMBER = re.compile(r"[pq]?\d")  # "6q25.2", "t(9;22)(q34;q11)"
_SIGNS = {
    **{sign: sign for sign in ",;.:?/&"},
    **dict.fromkeys("¿？", "?"),
    **dict.fromkeys("\n\r；|•·●▪", ";"),
    **dict.fromkeys("☐□✗✘❌≠∅¬", EMPTY),
    **dict.fromkeys("☑✓✔✅", TICK),
    "，": ",",
    "：": ":",
}

# Finds what only tokens can tell: a bullet, a year, a code, initials in brackets, and any sign but a comma,
# a hyphen inside a word and a full stop that ends nothing.
NOTABLE = re.compile(
    rf"[^\w,{_HARMLESS}](?!(?<=\w-)(?![vV][eE]\b)\w|(?<=\.)\Z|(?<=\d\.)\d(?!\d?\.\d))|[\n\r\[]|__"
    r"|\d(?:\)|(?<=[^\W\d]\d)\d|\d{3}|(?<=['’]\d)\d|-\d\d?-\d)|\((?:\s*|[A-Z]{2,6})\)"
)


def tokens_of(text: str, abbreviations: Container[str] = (), accented: Container[str] = ()) -> list[Token]:
    """A full stop after one of `abbreviations` is dropped, and words in `accented` keep their accents."""
    tokens: list[Token] = []
    if not text[:1].isalpha() or "\n" in text:
        text = _without_bullets(text)
    for found in _TOKEN.finditer(text):
        start, end = found.span()
        kind, written = found.lastgroup, found[0]
        key: str | None
        if kind == "word":
            key, spelling = _keys(written)
            key = spelling if spelling in accented else key
        elif kind == "number":
            key = YEAR if len(written) == 4 and written.startswith(("19", "20")) else NUMBER
        elif kind == "result":
            key = PLUS if text[start] == "+" else MINUS
        elif kind != "sign":
            key = f"#{kind}"
        elif written == "." and tokens and tokens[-1][2] in abbreviations:
            continue
        else:
            key = _sign(text, start, tokens[-1] if tokens else None)
        if key:
            tokens.append((start, end, key))
    return tokens


def _without_bullets(text: str) -> str:
    """As long as the text. In "1) hta 2) asma" the later numbers become semicolons."""
    if first := _FIRST_ITEM.match(text):
        for number in range(2, 30):
            item = f" {number}{first[1]} "
            if item not in text:
                break
            text = text.replace(item, ";".center(len(item)), 1)
    return _BULLET.sub(lambda found: " " * len(found[0]), text)


@lru_cache(maxsize=20_000)
def _keys(word: str) -> tuple[str, str]:
    spelling = unicodedata.normalize("NFC", word.lower())
    return spelling if word[0] == "#" else fold(word).replace(" ", ""), spelling


def _sign(text: str, at: int, previous: Token | None) -> str | None:
    """What a sign means, by what stands around it. None if it means nothing."""
    sign, left, right = text[at], text[at - 1 : at] if at else "", text[at + 1 : at + 2]
    if sign in ".,;:" and left.isdigit() and _IN_NUMBER.match(text, at + 1):
        return None
    if sign == "." and previous and previous[1] - previous[0] == 1 and right.isalnum():
        return None  # "H.T.A."
    if sign in "?\ufffd" and left.isalpha() and right.isalpha() and left.isupper() == right.isupper():
        return None  # a letter that a wrong encoding lost: "neumon?a"
    if sign == "!" and previous and not right.isalnum():
        return None
    if sign != "+" and sign not in _DASHES:
        return _SIGNS.get(sign, UNREAD)

    rest = text[at + 1 : at + 20].lstrip(" \t")
    if left in ("(", "[") and rest[:1] in (")", "]"):
        return PLUS if sign == "+" else MINUS
    if sign in "-−" and right.isalpha() and not left.strip(" \t\n\r,;:("):
        return EMPTY  # "-fever"
    follows_word = previous is not None and (previous[2][0].isalnum() or previous[2][0] in "#:")
    if not follows_word or (previous and previous[2] == ":" and rest[:1].isalnum()):
        return None  # a bullet
    if not rest or rest[0] in ",;.)/+\n\r" or (not left.isspace() and right.isspace()):
        return PLUS if sign == "+" else DASH
    if sign == "+":
        return "+"
    return "-" if left.isspace() or sign in "–—" else None
