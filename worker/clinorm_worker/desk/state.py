"""What the page and the Kafka side share. All of it is used from the event loop's thread alone."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, TypeVar

from clinorm_schemas.results import Candidate
from clinorm_worker.desk.refusals import NotReady
from clinorm_worker.desk.store.audit import Audit
from clinorm_worker.desk.store.entries import Entries
from clinorm_worker.desk.store.families import Families
from clinorm_worker.desk.store.journal import Journal

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

# Background work gives way to the page after this many entries, which take about 5 ms.
STEP = 64

T = TypeVar("T")


class Desk:
    def __init__(
        self, db: sqlite3.Connection, model: Callable[[], "Normalizer | None"], audit_rate: float
    ) -> None:
        self.db = db
        self.model = model
        self.journal = Journal(db)
        self.audit = Audit(db, audit_rate)
        self.entries = Entries(db, self.journal, self.audit)
        self.families = Families(db)
        self.offered: dict[tuple[str, str], list[Candidate]] = {}  # by row and model; see `rows.offered`
        self.has_decisions = False  # the decisions topic has been read to its end
        self.caught_up = False  # so have the results that were there at the start
        self.troubles: dict[str, dict[str, Any]] = {}  # by the part that has it: a phrase's name and blanks
        self.to_settle = asyncio.Event()
        self.to_send = asyncio.Event()

    @property
    def normalizer(self) -> "Normalizer":
        if not self.has_decisions:
            raise NotReady("no_decisions")
        if (normalizer := self.model()) is None:
            raise NotReady("no_model")
        return normalizer

    async def warm_model(self) -> "Normalizer":
        """Waits until `normalizer` can be had."""
        while not self.has_decisions or self.model() is None:
            await asyncio.sleep(0.05)
        return self.normalizer


async def in_thread(call: Callable[..., T], *arguments: Any) -> T:
    """As `asyncio.to_thread`, but a call that waits for a broker does not keep the process alive."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    outcome.set_running_or_notify_cancel()
    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
