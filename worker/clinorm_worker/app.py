"""The Faust app: two agents on channels of batches, one that scores and one that delivers.

Faust's own consumer and producer stay off. Its consumer acknowledges an event whose agent failed, and
its producer only logs a failed send, so either can lose an entry; `intake` and `publish` do that work.
"""

import asyncio
import logging
import signal
from collections.abc import AsyncIterable, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import faust
import faust.app
from aiohttp import web

from clinorm.errors import ClinormError
from clinorm_worker import memory
from clinorm_worker.batch import Batch
from clinorm_worker.http import Api
from clinorm_worker.intake.consumer import IN_FLIGHT
from clinorm_worker.monitoring.logs import log_loop_error
from clinorm_worker.pipeline import Pipeline

log = logging.getLogger(__name__)

DRAIN_SECONDS = 20.0  # with CLOSE_SECONDS, within the 30 s that Kubernetes gives by default
CLOSE_SECONDS = 5.0


class Stalled(ClinormError):
    """The worker has stopped making progress, and only a restart can help."""


class _AgentsOnly(faust.App):
    logger = logging.getLogger("faust.app")

    class BootStrategy(faust.app.BootStrategy):
        enable_kafka = False
        enable_web = False
        enable_sensors = False

    async def on_first_start(self) -> None:
        """Makes no folder for tables: there are none, and the file system may be read-only."""

    async def on_started(self) -> None:
        """Waits for no table to recover."""
        self.flow_control.resume()


class _Host(faust.Worker):
    logger = logging.getLogger("faust.worker")

    def install_signal_handlers(self) -> None:
        """Faust's would stop the agents before they have drained."""


class Service:
    """One worker process, from its first probe to its last commit."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._loop = asyncio.get_running_loop()
        self._ending = asyncio.Event()
        self._failed = False
        # Faust imports a driver even if it starts none, and its default one breaks with aiokafka 0.15.
        self._app = _AgentsOnly("clinorm", broker="confluent://unused", loop=self._loop)
        self._polled = self._app.channel(maxsize=IN_FLIGHT)
        self._scored = self._app.channel(maxsize=IN_FLIGHT)
        self._agent("score", self._polled, pipeline.score, then=self._scored.put)
        self._agent("deliver", self._scored, pipeline.deliver)

    async def run(self) -> bool:
        """Serves until a signal or a failure, and says whether it ended with everything delivered."""
        self._loop.set_exception_handler(log_loop_error)
        for number in (signal.SIGTERM, signal.SIGINT):
            self._loop.add_signal_handler(number, self._end, None)
        runner = web.AppRunner(Api(self._pipeline).application, access_log=None, shutdown_timeout=1)
        await runner.setup()
        await web.TCPSite(runner, *self._pipeline.settings.http).start()
        log.info("Serving HTTP", extra={"host": runner.addresses[0][0], "port": runner.addresses[0][1]})
        host = _Host(self._app, loop=self._loop, daemon=False, quiet=True, override_logging=False)
        await host.start()
        consuming = self._guarded(self._consume())
        chores = [self._guarded(self._watch()), self._guarded(self._release_memory())]

        await self._ending.wait()
        for chore in chores:
            chore.cancel()
        if self._pipeline.consuming:
            await self._drain(consuming)
        await asyncio.to_thread(self._pipeline.follower.stop)
        await runner.cleanup()
        log.info("Stopped")
        return not self._failed

    def _agent(
        self, name: str, channel: Any, stage: Callable[[Batch], None], then: Callable[..., Any] | None = None
    ) -> None:
        thread = ThreadPoolExecutor(1, name)

        async def process(batches: AsyncIterable[Batch]) -> None:
            async for batch in batches:
                try:
                    await self._loop.run_in_executor(thread, stage, batch)
                except Exception as error:
                    # Faust would restart the agent at the next batch, whose offsets cover this one's too.
                    self._end(error)
                    await asyncio.Future()
                if then:
                    await then(batch)

        self._app.agent(channel, name=name)(process)

    async def _consume(self) -> None:
        await asyncio.to_thread(self._pipeline.prepare)
        # A channel drops whatever is put on it before its agent has subscribed.
        while not (self._polled.subscriber_count and self._scored.subscriber_count):
            await asyncio.sleep(0.01)
        log.info("Ready")

        def hand_on(batch: Any) -> None:
            asyncio.run_coroutine_threadsafe(self._polled.put(batch), self._loop).result()

        await asyncio.to_thread(self._pipeline.intake.run, hand_on)

    async def _watch(self) -> None:
        """Not every supervisor restarts a process whose probe fails, so a stuck worker also ends itself."""
        pipeline, stalled_ticks = self._pipeline, 0
        while True:
            await asyncio.sleep(0.5)
            pipeline.decisions.check()
            stuck = pipeline.stalled_for > pipeline.settings.stall_seconds
            # Ticks, not the clock: time that the process spent suspended is no fault of its own.
            stalled_ticks = stalled_ticks + 1 if stuck and not pipeline.publisher.delivery.waiting else 0
            if stalled_ticks / 2 > pipeline.settings.stall_seconds:
                raise Stalled(f"no progress for {pipeline.stalled_for:.0f} s")

    async def _release_memory(self) -> None:
        """A moment after each swap, when the last batch of the old model is through."""
        released = 0
        while True:
            swaps = self._pipeline.follower.swaps + self._pipeline.follower.failures
            await asyncio.sleep(0.5)
            if swaps != released:
                released = swaps
                await asyncio.to_thread(memory.release)

    async def _drain(self, consuming: "asyncio.Task[None]") -> None:
        intake = self._pipeline.intake
        self._pipeline.consuming = False
        intake.stop()
        deadline = self._loop.time() + DRAIN_SECONDS
        while (
            (intake.in_flight or not consuming.done()) and self._loop.time() < deadline and not self._failed
        ):
            await asyncio.sleep(0.02)
        if intake.in_flight:
            self._failed = True
            log.error("Leaving %d batches unfinished; they will be read again", len(intake.in_flight))
        with suppress(TimeoutError):
            async with asyncio.timeout(CLOSE_SECONDS):
                await consuming
                await asyncio.to_thread(intake.close)

    def _guarded(self, work: Awaitable[None]) -> "asyncio.Task[None]":
        async def run() -> None:
            try:
                await work
            except Exception as error:
                self._end(error)

        return self._loop.create_task(run())

    def _end(self, error: BaseException | None) -> None:
        if error:
            self._failed = True
            log.critical(
                "Cannot go on: %s", error, exc_info=None if isinstance(error, ClinormError) else error
            )
        else:
            log.info("Draining")
        self._ending.set()
