"""The page's phrases, one file a language. `{name}` is a blank, and `one|many` is chosen by `{count}`."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from clinorm_schemas.results import REASONS

# Each language, and where its spreadsheets split a CSV file.
SEPARATORS = {"en": ",", "es": ";", "fr": ";"}


@cache
def phrases(language: str) -> dict[str, Any]:
    """By group and name. The English reasons for review are the schema's own."""
    groups = tomllib.loads((Path(__file__).parent / f"{language}.toml").read_text("utf-8"))
    return {"reasons": REASONS} | groups
