"""Who may sign in: a text file with one `name:scrypt:salt:hash` a line."""

import hashlib
import hmac
import logging
import secrets
from functools import lru_cache
from pathlib import Path

from clinorm.atomic import replacing
from clinorm.errors import ClinormError

log = logging.getLogger(__name__)

SHORTEST_PASSWORD = 12
LONGEST_NAME = 100
_SCHEME = "scrypt"  # with the cost below, 32 MB and three passes; another cost needs another name
_NOBODY = f"{_SCHEME}:00:00"


def _hashed(password: str, salt: str) -> str:
    digest = hashlib.scrypt(password.encode(), salt=salt.encode(), n=2**15, r=8, p=3, maxmem=2**26, dklen=32)
    return f"{_SCHEME}:{salt}:{digest.hex()}"


def is_right(password: str, stored: str | None) -> bool:
    """Takes as long for a name that is not on the list as for one that is."""
    stored = stored or _NOBODY
    return hmac.compare_digest(_hashed(password, stored.split(":")[1]).encode(), stored.encode())


def read(path: Path) -> dict[str, str]:
    return _parsed(path, path.read_bytes())


@lru_cache(1)  # so that a stray line is reported once for each change of the file
def _parsed(path: Path, content: bytes) -> dict[str, str]:
    """A stray line lets nobody in, and keeps nobody else out."""
    users = {}
    for number, line in enumerate(_lines(content), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            name, _, stored = line.strip().partition(":")
            if stored.startswith(f"{_SCHEME}:") and stored.count(":") == 2 and stored.isascii():
                users[name] = stored
            else:
                log.warning("Skipped %s, line %d: not written by `clinorm desk add-user`", path, number)
    return users


def _lines(content: bytes) -> list[str]:
    return content.decode("utf-8-sig", "surrogateescape").splitlines()


def add(path: Path, name: str, password: str) -> None:
    """Adds a coder, or changes the password of one. Every other line stays as it is."""
    name = name.strip()
    if not 0 < len(name) <= LONGEST_NAME or ":" in name or name.startswith("#") or not name.isprintable():
        raise ClinormError(f"a name has 1 to {LONGEST_NAME} characters, no colon, and no # at its start")
    if len(password) < SHORTEST_PASSWORD:
        raise ClinormError(f"a password has at least {SHORTEST_PASSWORD} characters")
    line = f"{name}:{_hashed(password, secrets.token_hex(16))}"
    path = path.resolve()
    lines = _lines(path.read_bytes()) if path.exists() else []
    lines = [line if old.strip().startswith(f"{name}:") else old for old in lines]
    with replacing(path, mode=path.stat().st_mode & 0o777 if path.exists() else 0o600) as draft:
        text = "\n".join(lines if line in lines else [*lines, line]) + "\n"
        draft.write_text(text, "utf-8", "surrogateescape")
