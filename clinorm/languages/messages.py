"""The words of hospital messages. A message does not say its language, so all languages are read as one."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def message_words(section: str) -> list[tuple[str, Any]]:
    """The keys and values of one section of every language's messages.toml."""
    paths = [folder / "messages.toml" for folder in files("clinorm.languages").iterdir()]
    documents = [tomllib.loads(path.read_text("utf-8")) for path in sorted(paths, key=str) if path.is_file()]
    return [item for document in documents for item in document.get(section, {}).items()]
