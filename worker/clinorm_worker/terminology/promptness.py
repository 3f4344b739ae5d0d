"""Keeps a search from waiting behind the threads that code entries."""

import asyncio
import sys

USUAL = sys.getswitchinterval()
SHORT = 0.0003  # seconds
QUIET = 30.0  # seconds without a search after which nobody is typing


class Promptness:
    """A request needs the interpreter half a dozen times, and beside a busy thread waits 5 ms each time.

    A shorter wait costs throughput, so it lasts only while searches keep coming.
    """

    def __init__(self) -> None:
        self._timer: asyncio.TimerHandle | None = None

    def renew(self) -> None:
        if self._timer:
            self._timer.cancel()
        sys.setswitchinterval(SHORT)
        self._timer = asyncio.get_running_loop().call_later(QUIET, sys.setswitchinterval, USUAL)
