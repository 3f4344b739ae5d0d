"""Runs the desk's parts together. If one fails unexpectedly the process ends, and a restart carries on."""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import web

from clinorm.settings import Address
from clinorm.stream.kafka import KafkaUnavailable
from clinorm.stream.registry import Follower
from clinorm.stream.registry.registry import open_registry
from clinorm_worker.desk.settings import DeskSettings
from clinorm_worker.desk.state import STEP, Desk
from clinorm_worker.desk.store import database
from clinorm_worker.desk.stream import outbox
from clinorm_worker.desk.stream.inbox import Inbox
from clinorm_worker.desk.web.api import application
from clinorm_worker.monitoring.logs import log_loop_error
from clinorm_worker.publish import DeliveryFailed

log = logging.getLogger(__name__)

RETRY_DELAY = 2.0  # seconds
GIVE_WAY = 0.001  # between steps of background work, for the page's requests
LAST_SENDS = 5.0  # at shutdown; what is left goes out after the next start
DAY = 86_400


async def serve(settings: DeskSettings) -> None:
    """Until SIGTERM or SIGINT."""
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    loop.set_exception_handler(log_loop_error)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stopping.set)
    with database.opened(settings.desk_db) as db:
        follower = Follower(open_registry(settings), role="desk")
        desk = Desk(db, lambda: follower.normalizer, settings.desk_audit_rate)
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
            _purge(desk, settings.desk_retention_days * DAY),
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


async def _persistently(desk: Desk, doing: str, part: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await part()
        except (KafkaUnavailable, DeliveryFailed) as error:
            log.warning("Stopped %s, and will try again: %s", doing, error)
            desk.troubles[doing] = (
                "There is trouble with Kafka. Decisions are kept, and sent when it is back."
            )
            await asyncio.sleep(RETRY_DELAY)


async def _settle(desk: Desk) -> None:
    model = None
    while True:
        desk.to_settle.clear()
        normalizer = await desk.warm_model()
        if normalizer.id != model:
            model = normalizer.id
            desk.entries.reconsider_waiting()
            # A full collection over the libraries and the model would hold up the page for 100 ms.
            gc.unfreeze()
            gc.collect()
            gc.freeze()
        if desk.entries.catch_up(normalizer, STEP):
            desk.to_send.set()
            await asyncio.sleep(GIVE_WAY)
        else:
            with suppress(TimeoutError):
                await asyncio.wait_for(desk.to_settle.wait(), 1)


async def _purge(desk: Desk, retention: float) -> None:
    while True:
        await asyncio.sleep(min(60, retention))
        purged = False
        while desk.entries.purge(time.time() - retention, STEP):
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
