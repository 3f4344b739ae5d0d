"""What the ids in a map stand for, and whether a target can be a code at all."""

import re
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from clinorm.readers.codes import SYSTEMS
from clinorm.readers.tables.columns import name_key
from clinorm.readers.tables.text import read_lines

_OBO = "http://purl.obolibrary.org/obo/"
_PREFIXES = SYSTEMS | {"sctid": SYSTEMS["snomed"], "icd10who": SYSTEMS["icd10"], "umlscui": SYSTEMS["umls"]}
# As far as a system's codes can be told by their form. A code that ends in a dash or `?` is incomplete.
_FORMS = {
    SYSTEMS["snomed"]: r"[1-9]\d{5,17}",
    SYSTEMS["icd10"]: r"[A-Z]\d\d(?:\.?[\dX]{1,2})?[†*+]?",
    SYSTEMS["icd10cm"]: r"[A-Z](?:\d\w|A0)(?:\.?[\dA-Z]{1,4})?",
    SYSTEMS["icd9cm"]: r"(?:\d{2,3}|V\d\d|E\d{3})(?:\.?\d{1,2})?",
}
_ANY_FORM = r"[^\s,;|?]*[^\W_][*†+]?"
_NO_CODE = re.compile(
    r"0+|x+|na|nd|nan|null|none|no|nomap|nomatch|unmapped|unknown|tbd|todo|pendiente|ninguno"
)


def is_code(target: str, system: str | None) -> bool:
    fits = re.fullmatch(_FORMS.get(system or "", _ANY_FORM), target)
    return bool(fits) and not _NO_CODE.fullmatch(name_key(target))


class Curies:
    """SSSOM writes a code after a prefix for its system, which the comments at the file's top explain."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        is_text = path.suffix.lower() in (".tsv", ".csv", ".txt")
        top = takewhile(lambda line: line.startswith("#"), read_lines(path, encoding)) if is_text else ()
        pairs = (re.match(r"""#\s{2,}["']?([\w.-]+)["']?:\s+["']?(\w+:[^\s"']+)""", line) for line in top)
        self._bases = {pair[1]: pair[2] for pair in pairs if pair}

    def split(self, curie: str) -> tuple[str, str | None]:
        """The code as its system writes it, and that system if it is known."""
        for prefix, base in self._bases.items():
            if curie.startswith(base):
                curie = f"{prefix}:{curie.removeprefix(base)}"
        prefix, colon, code = curie.partition(":")
        if not colon or code.startswith("//"):
            return curie, None
        base = self._bases.get(prefix, "")
        names = [prefix, *reversed(base.split("/"))]
        if known := next(filter(None, (_PREFIXES.get(name_key(name)) for name in names)), None):
            return code, known
        if base.startswith("http://snomed.info/"):
            return code, SYSTEMS["snomed"]
        if base.startswith(_OBO) or (not base and re.fullmatch(r"\d{7}", code)):
            own = base.removeprefix(_OBO).rstrip("_") or prefix
            return f"{own}:{code}", f"{_OBO}{own.lower()}.owl"  # in OBO the prefix is part of the code
        return unquote(code), None
