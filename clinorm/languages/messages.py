"""The words of hospital messages. A message does not say its language, so all languages are read as one."""

from functools import cache
from pathlib import Path
from typing import Any

from clinorm.errors import InvalidFile
from clinorm.languages.pack import Pack, read_site_files

_FILE = "messages.toml"
MEANINGS = ("withdrawn", "negated", "suspected", "family", "history", "present")  # the strongest first


def status_words(site_pack: Path | None = None) -> dict[str, Any]:
    """Each word's meaning."""
    return {word: meaning for meaning, words in _section("statuses", site_pack) for word in words}


@cache
def relatives_roles(site_pack: Path | None = None) -> dict[str, str]:
    """Each relative's code in HL7's RoleCode system."""
    return dict(_section("relatives", site_pack))


@cache
def _section(name: str, site_pack: Path | None) -> list[tuple[str, Any]]:
    packs = [Pack(path.parent.name) for path in sorted(Path(__file__).parent.glob(f"*/{_FILE}"))]
    if site_pack:
        packs.append(Pack("", read_site_files([site_pack])))
    items = []
    for file, document in (found for pack in packs for found in pack.tables(_FILE)):
        if not all(_is_valid(*section) for section in document.items()):
            raise InvalidFile(
                f"{file} takes [relatives], and [statuses] with lists for {', '.join(MEANINGS)}"
            )
        items += document.get(name, {}).items()
    return items


def _is_valid(section: str, table: Any) -> bool:
    if not isinstance(table, dict):
        return False
    if section == "relatives":
        return all(isinstance(code, str) for code in table.values())
    return section == "statuses" and all(
        meaning in MEANINGS and isinstance(words, list) and all(isinstance(word, str) for word in words)
        for meaning, words in table.items()
    )
