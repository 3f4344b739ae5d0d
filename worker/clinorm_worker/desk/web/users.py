"""Who may sign in: a text file with one `name:scrypt:salt:hash` a line."""

import hashlib
import hmac
import os
import secrets
from pathlib import Path

from clinorm.errors import ClinormError, InvalidFile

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
    users = {}
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            name, _, stored = line.strip().partition(":")
            if not stored.startswith(f"{_SCHEME}:") or stored.count(":") != 2:
                raise InvalidFile(f"{path}, line {number}: not written by `clinorm desk add-user`")
            users[name] = stored
    return users


def add(path: Path, name: str, password: str) -> None:
    """Adds a coder, or changes the password of one."""
    name = name.strip()
    if not 0 < len(name) <= LONGEST_NAME or ":" in name or name.startswith("#") or not name.isprintable():
        raise ClinormError(f"a name has 1 to {LONGEST_NAME} characters, no colon, and no # at its start")
    if len(password) < SHORTEST_PASSWORD:
        raise ClinormError(f"a password has at least {SHORTEST_PASSWORD} characters")
    users = (read(path) if path.exists() else {}) | {name: _hashed(password, secrets.token_hex(16))}
    with open(path, "w", encoding="utf-8", opener=lambda file, flags: os.open(file, flags, 0o600)) as out:
        out.write("".join(f"{user}:{stored}\n" for user, stored in users.items()))
