"""Runs the desk's parts together. If one fails unexpectedly the process ends, and a restart carries on."""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from aiohttp import web

from clinorm.settings import Address
from clinorm.stream.kafka import KafkaUnavailable
from clinorm.stream.registry import Follower
from clinorm.stream.registry.registry import open_registry
from clinorm_worker.desk.coding.overview import backlog
from clinorm_worker.desk.settings import DeskSettings
from clinorm_worker.desk.state import STEP, Desk
from clinorm_worker.desk.store import database, retention, tallies
from clinorm_worker.desk.store.renewal import Renewal
from clinorm_worker.desk.stream import outbox
from clinorm_worker.desk.stream.inbox import Inbox
from clinorm_worker.desk.web.api import application
from clinorm_worker.monitoring.logs import log_loop_error
from clinorm_worker.publish import DeliveryFailed

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

log = logging.getLogger(__name__)

RETRY_DELAY = 2.0  # seconds
GIVE_WAY = 0.001  # between steps of background work, for the page's requests
LAST_SENDS = 5.0  # at shutdown; what is left goes out after the next start
OLD_AT_ONCE = 20_000  # entries of an earlier release's database
DAY = 86_400


async def serve(settings: DeskSettings) -> None:
    """Until SIGTERM or SIGINT."""
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    loop.set_exception_handler(log_loop_error)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stopping.set)
    with database.opened(settings.desk_db) as db:
        follower = Follower(open_registry(settings), role="desk", on_swap=_prepare)
        desk = Desk(db, lambda: follower.normalizer, settings.desk_audit_rate)
        while desk.entries.index_old(OLD_AT_ONCE):
            log.info("Upgrading %s", settings.desk_db)
        runner = web.AppRunner(application(desk, settings), access_log=None, shutdown_timeout=2)
        await runner.setup()
        await web.TCPSite(runner, *settings.http).start()
        address = Address(settings.http.host, runner.addresses[0][1])
        log.info("The desk is at %s", settings.desk_url or f"http://{address}/")
        follower.start()
        inbox = Inbox(desk, settings)
        parts = [
            _persistently(desk, "reading", inbox.follow),
            _persistently(desk, "recalling", inbox.recall),
            _persistently(desk, "sending", lambda: outbox.send(desk, settings)),
            _settle(desk),
            _keep_house(desk, settings.desk_retention_days * DAY),
            _stop(desk, runner, stopping),
        ]
        tasks = [asyncio.ensure_future(part) for part in parts]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            await runner.cleanup()
            follower.stop()


def _prepare(normalizer: "Normalizer") -> None:
    """In the follower's thread, so that no coder waits for a new model's indexes."""
    normalizer.prepare_search()
    normalizer.concepts.children(normalizer.concepts.codes[0])


async def _persistently(desk: Desk, doing: str, part: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await part()
        except (KafkaUnavailable, DeliveryFailed) as error:
            log.warning("Stopped %s, and will try again: %s", doing, error)
            desk.troubles[doing] = {"name": "kafka"}
            await asyncio.sleep(RETRY_DELAY)


async def _settle(desk: Desk) -> None:
    """The background work, a step at a time. What coders have decided comes first."""
    model, renewal = None, None
    while True:
        desk.to_settle.clear()
        normalizer = await desk.warm_model()
        if normalizer.id != model:
            model, renewal = normalizer.id, None
            desk.entries.reconsider_waiting()
            # A full collection over the libraries and the model would hold up the page for 100 ms.
            gc.unfreeze()
            gc.collect()
            gc.freeze()
        if renewal is None and desk.caught_up:
            renewal = Renewal(desk.db, desk.entries, desk.journal, desk.audit, normalizer)
        if (
            desk.entries.catch_up(normalizer, STEP)
            or desk.families.catch_up(normalizer, STEP // 4)
            or (renewal and renewal.step(STEP // 4))
        ):
            desk.to_send.set()
            await asyncio.sleep(GIVE_WAY)
        else:
            with suppress(TimeoutError):
                await asyncio.wait_for(desk.to_settle.wait(), 1)


async def _keep_house(desk: Desk, kept_for: float) -> None:
    while True:
        await asyncio.sleep(min(60, kept_for))
        tallies.note_backlog(desk.db, **backlog(desk))
        purged = False
        while retention.purge(desk.db, desk.audit, time.time() - kept_for, STEP):
            purged = True
            await asyncio.sleep(GIVE_WAY)
        if purged:
            desk.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # or their text would linger in the log


async def _stop(desk: Desk, runner: web.AppRunner, stopping: asyncio.Event) -> None:
    await stopping.wait()
    for site in runner.sites:
        await site.stop()
    deadline = time.monotonic() + LAST_SENDS
    while (desk.journal.unsent(1) or desk.entries.unsent(1)) and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
