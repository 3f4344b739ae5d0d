"""Signing in. Sessions are kept in memory, so a restart signs everybody out."""

import asyncio
import logging
import secrets
import time
from pathlib import Path
from typing import NamedTuple

from clinorm.errors import InvalidFile
from clinorm_worker.desk.refusals import NotReady
from clinorm_worker.desk.web import users

log = logging.getLogger(__name__)

LIFETIME = 12 * 3600  # seconds
ATTEMPTS = 5  # wrong passwords for one name from one address, within PAUSE seconds
PAUSE = 60
MOST_WAITING = 20  # checks of a password, each of which takes a core for a fraction of a second


class TooManyAttempts(Exception):
    pass


class Session(NamedTuple):
    name: str
    password: str  # as stored: changing it, or removing the coder, ends the session
    ends: float


class Sessions:
    def __init__(self, path: Path) -> None:
        if not users.read(path):
            raise InvalidFile(f"{path} names nobody; add a coder with `clinorm desk add-user`")
        self._path = path
        self._open: dict[str, Session] = {}
        self._attempts: list[tuple[float, str, str]] = []
        self._checking = asyncio.Lock()
        self._waiting = 0

    async def sign_in(self, name: str, password: str, address: str) -> str | None:
        """A token, or None if the name or the password is wrong."""
        now = time.monotonic()
        self._attempts = [attempt for attempt in self._attempts if attempt[0] > now - PAUSE]
        if self._waiting >= MOST_WAITING or sum(a[1:] == (name, address) for a in self._attempts) >= ATTEMPTS:
            raise TooManyAttempts
        self._attempts.append((now, name, address))
        stored = self._password(name)
        self._waiting += 1
        try:
            async with self._checking:
                right = await asyncio.to_thread(users.is_right, password, stored)
        finally:
            self._waiting -= 1
        if not (right and stored):
            return None
        self._attempts = [attempt for attempt in self._attempts if attempt[1:] != (name, address)]
        self._open = {token: session for token, session in self._open.items() if session.ends > time.time()}
        token = secrets.token_urlsafe(32)
        self._open[token] = Session(name, stored, time.time() + LIFETIME)
        return token

    def name(self, token: str) -> str | None:
        session = self._open.get(token)
        if session and session.ends > time.time() and self._password(session.name) == session.password:
            return session.name
        return None

    def _password(self, name: str) -> str | None:
        try:
            return users.read(self._path).get(name)
        except OSError as error:
            log.error("Cannot read the list of coders: %s", error)
            raise NotReady("no_coders") from None

    def sign_out(self, token: str) -> None:
        self._open.pop(token, None)
