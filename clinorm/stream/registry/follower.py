"""Keeps a process on the active model: loads and warms each new one beside the old, then swaps."""

import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from clinorm.errors import ClinormError, DamagedModel
from clinorm.stream.registry.records import Heartbeat, Pointer, RegistryError
from clinorm.stream.registry.registry import Registry

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

log = logging.getLogger(__name__)

POLL_INTERVAL = 0.25  # seconds
BEAT_INTERVAL = 2.0
LONGEST_RETRY = 8.0  # between attempts to fetch a model that is missing or damaged
REFUSAL = 300.0  # before a sound file that would not load or score is tried again


class Follower:
    """Read `normalizer` once a batch, and keep it no longer: that is the whole hot swap.

    It is None until a model is warm. If a new model cannot be fetched, loaded or warmed, the old one
    stays and `error` says why. `on_swap` and `stats` are called from the follower's own threads.
    """

    def __init__(
        self,
        registry: Registry,
        *,
        role: str = "worker",
        name: str | None = None,
        stats: Callable[[], Mapping[str, float | None]] = dict,
        on_swap: Callable[["Normalizer"], None] = lambda normalizer: None,
    ) -> None:
        self.registry = registry
        self.name = name or f"{socket.gethostname()}-{os.getpid()}"
        self.normalizer: Normalizer | None = None
        self.error: str | None = None
        self.swaps = 0
        self.failures = 0
        self.rollbacks = 0  # as of the model in use; set after `normalizer`, so read it before
        self._role, self._stats, self._on_swap = role, stats, on_swap
        self._generation = 0
        self._retry_at = 0.0
        self._retry_delay = POLL_INTERVAL
        self._discarded: set[str] = set()
        self._changed = threading.Condition()
        self._beat_now = threading.Event()
        self._stopping = threading.Event()
        self._loader = threading.Thread(target=self._follow, name="model-follower", daemon=True)
        # A thread of its own, so that a worker which is busy loading still counts as alive.
        self._heart = threading.Thread(target=self._beat, name="heartbeat", daemon=True)

    def start(self) -> "Follower":
        self.registry.check()
        self._loader.start()
        self._heart.start()
        return self

    def stop(self) -> None:
        """Takes the process off the list of workers. Does not wait for a model that is being loaded."""
        self._stopping.set()
        self._beat_now.set()
        if self._heart.is_alive():
            self._heart.join()

    def wait(self, timeout: float | None = None) -> "Normalizer | None":
        """Blocks until there is a warm model; returns None if `timeout` seconds pass first."""
        with self._changed:
            return self._changed.wait_for(lambda: self.normalizer, timeout)

    def catch_up(self) -> None:
        """Blocks until the model that is active now has been taken into use, or refused."""
        with suppress(RegistryError, OSError):  # the follower's own thread reports these
            pointer = self.registry.active()
            while pointer and self._generation < pointer.generation and not self._stopping.wait(0.02):
                pointer = self.registry.active()

    def discard(self, normalizer: "Normalizer") -> None:
        """Gives up a model that was warm but can no longer score, until it is deployed again.

        `normalizer` is None until the model before it has been loaded from the folder, if it can be.
        """
        with self._changed:
            if self.normalizer is normalizer:
                self.normalizer = None
                self._discarded.add(normalizer.id)
                self._retry_at = 0.0
                self._fail(f"Model {normalizer.id} failed while scoring.")

    def _follow(self) -> None:
        cache_error = None
        while not self._stopping.is_set():
            try:
                pointer = self.registry.active()
                if pointer and pointer.generation >= self._generation:
                    self._consider(pointer)
            except Exception as error:
                self._fail(f"Cannot tell which model is active: {_describe(error)}")
                self._stopping.wait(1)
            if bool(self.registry.cache_error) != bool(cache_error):
                cache_error = self.registry.cache_error
                log.warning("%s", cache_error or "Redis is back")
            self.registry.wait_for_change(POLL_INTERVAL)

    def _consider(self, pointer: Pointer) -> None:
        if pointer.generation > self._generation:
            self._discarded.clear()
            self._retry_at, self._retry_delay = 0.0, POLL_INTERVAL
        with self._changed:
            if self.normalizer and self.normalizer.id == pointer.model:
                self._settle(pointer, self.normalizer)
                return
        if time.monotonic() < self._retry_at:
            return
        self._retry_delay = min(2 * self._retry_delay, LONGEST_RETRY)
        if pointer.model not in self._discarded:
            try:
                data = self.registry.fetch(pointer)
                self._retry_delay = REFUSAL
                with _yielding_quickly():
                    self._swap(warmed(data), pointer)
                return
            except Exception as error:
                self._generation = pointer.generation
                self._fail(f"Cannot use model {pointer.model}: {_describe(error)}")
        self._retry_at = time.monotonic() + self._retry_delay
        if self.normalizer is None and pointer.previous and pointer.previous not in self._discarded:
            self._fall_back(pointer, pointer.previous)

    def _fall_back(self, pointer: Pointer, previous: str) -> None:
        """A worker that starts while the active model is unusable runs what its running peers kept."""
        try:
            self._swap(warmed(self.registry.stored(previous)), pointer)
        except Exception as error:
            log.error("Cannot fall back on model %s: %s", previous, _describe(error))

    def _swap(self, normalizer: "Normalizer", pointer: Pointer) -> None:
        self._on_swap(normalizer)
        with self._changed:
            self.normalizer = normalizer
            self.swaps += 1
            self._settle(pointer, normalizer)
            self._changed.notify_all()
        self._beat_now.set()
        log.info("Now running model %s", normalizer.id)

    def _settle(self, pointer: Pointer, normalizer: "Normalizer") -> None:
        self.rollbacks = pointer.rollbacks
        if normalizer.id == pointer.model:
            self.error = None
            self._retry_at, self._retry_delay = 0.0, POLL_INTERVAL
        if self._generation != pointer.generation:
            self._generation = pointer.generation
            self._beat_now.set()

    def _fail(self, message: str) -> None:
        self.failures += 1
        if message != self.error:
            log.error("%s", message)
        self.error = message
        self._beat_now.set()

    def _beat(self) -> None:
        while not self._stopping.is_set():
            self._beat_now.clear()
            try:
                self.registry.beat(self._heartbeat())
            except Exception as error:
                log.error("Cannot send a heartbeat: %s", _describe(error))
            if not self._stopping.is_set():
                self._beat_now.wait(BEAT_INTERVAL)
        self.registry.leave(self.name)

    def _heartbeat(self) -> Heartbeat:
        stats = dict(self._stats())
        with self._changed:
            return Heartbeat(
                name=self.name,
                role=self._role,
                time=time.time(),
                model=self.normalizer.id if self.normalizer else None,
                generation=self._generation,
                error=self.error,
                stats=stats,
            )


def warmed(data: bytes) -> "Normalizer":
    """A model that has been seen to score. Raises DamagedModel."""
    from clinorm.normalizer import Normalizer

    try:
        normalizer = Normalizer.load(data)
        normalizer.warm()
    except (ClinormError, MemoryError):
        raise
    except Exception as error:
        raise DamagedModel(f"the model cannot be loaded, or cannot score: {_describe(error)}") from None
    return normalizer


@contextmanager
def _yielding_quickly() -> Iterator[None]:
    """Scoring gives up the interpreter at each kernel, and beside a busy thread waits 5 ms to get it back.

    That adds up to a gap in the output. A short wait at all times would cost throughput instead.
    """
    usual = sys.getswitchinterval()
    sys.setswitchinterval(0.0005)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


def _describe(error: Exception) -> str:
    """Only our own errors and the system's are known to hold no entry text."""
    return str(error) if isinstance(error, ClinormError | OSError) else type(error).__name__
