"""Redis: a copy of the active model for workers without the folder, news of changes, and heartbeats."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import redis
from pydantic import ValidationError
from redis.backoff import NoBackoff
from redis.exceptions import AskError, ClusterCrossSlotError, ClusterDownError
from redis.retry import Retry

from clinorm.stream.registry.records import (
    HEARTBEAT_LIFETIME,
    CacheUnavailable,
    Heartbeat,
    Pointer,
    RegistryError,
    UnsuitableRedis,
)

POINTER = "clinorm:active"
MODEL = "clinorm:model"  # only ever the active one, so that old patient text does not linger
STAGED = "clinorm:staged:"
WORKER = "clinorm:worker:"
CHANGES = "clinorm:changes"

QUESTION_TIMEOUT = 2.0  # seconds
TRANSFER_TIMEOUT = 30.0  # for one chunk
STAGED_LIFETIME = 600  # for the chunks of a process that dies half-way
CHUNK = 32 * 2**20  # bytes; Redis takes no value over 512 MB, and serves nobody else while it copies one

_CLUSTER = "CLINORM_REDIS names a Redis Cluster, which is not supported. Use a Redis of one shard."
_SENTINEL = "CLINORM_REDIS names a Redis Sentinel. Use an address that always leads to the primary."


class ModelCache:
    """Methods raise CacheUnavailable when Redis is away, and reconnect on the next call."""

    def __init__(self, url: str) -> None:
        self._quick = _client(url, QUESTION_TIMEOUT)
        self._bulk = _client(url, TRANSFER_TIMEOUT)
        self._news: Any = None

    def pointer(self) -> Pointer | None:
        """Raises UnsuitableRedis."""
        with _reaching():
            # The second key is in another slot, so that any node of a cluster gives itself away.
            return _parse(self._quick.mget(POINTER, CHANGES)[0])

    def has_model(self, pointer: Pointer) -> bool:
        """Whether the cached model has the pointer's size. Only a fetch checks its content."""
        with _reaching():
            return bool(sum(map(self._quick.strlen, _keys(MODEL, pointer))) == pointer.size)

    def model(self, pointer: Pointer) -> bytes | None:
        """The cached bytes, unchecked; None if some are missing, or if they are meant as another model."""
        if self.pointer() != pointer:
            return None
        with _reaching():
            chunks = [self._bulk.get(key) for key in _keys(MODEL, pointer)]
        return b"".join(chunks) if all(chunks) and self.pointer() == pointer else None

    def drop_model(self) -> None:
        with _reaching():
            self._quick.delete(MODEL)

    def publish(self, pointer: Pointer, data: bytes) -> None:
        """Makes pointer and model appear in one step and announces them, unless Redis has a later pointer."""
        # Processes that refill Redis at once write the same keys, so that it holds one copy.
        staged, final = _keys(f"{STAGED}{pointer.generation}", pointer), _keys(MODEL, pointer)

        def put_in_place(transaction: Any) -> None:
            cached = _parse(transaction.get(POINTER))
            done = cached == pointer and self.has_model(pointer)
            if not done and (cached is None or _gives_way(cached, pointer)):
                old = list(self._quick.scan_iter(match=f"{MODEL}*", count=1000))
                transaction.multi()
                transaction.delete(POINTER, *old)
                for source, target in zip(staged, final, strict=True):
                    transaction.rename(source, target).persist(target)
                transaction.set(POINTER, pointer.model_dump_json())

        with _reaching():
            self._quick.ping()  # a Redis that hangs must not cost a whole transfer's timeout
            try:
                for number, key in enumerate(staged):
                    chunk = memoryview(data)[number * CHUNK : (number + 1) * CHUNK]
                    self._bulk.set(key, chunk, ex=STAGED_LIFETIME)
                self._quick.transaction(put_in_place, POINTER)
            finally:
                self._quick.delete(*staged)
            self._quick.publish(CHANGES, pointer.generation)

    def wait_for_change(self, timeout: float) -> None:
        """Returns at an announcement, or after `timeout` seconds. Never raises. For one thread only."""
        try:
            if self._news is None:
                self._news = self._quick.pubsub()
                self._news.subscribe(CHANGES)
            self._news.get_message(timeout=timeout)
        except redis.RedisError:
            self._stop_listening()
            time.sleep(timeout)

    def beat(self, heartbeat: Heartbeat) -> None:
        with _reaching():
            self._quick.set(WORKER + heartbeat.name, heartbeat.model_dump_json(), ex=int(HEARTBEAT_LIFETIME))

    def leave(self, name: str) -> None:
        with _reaching():
            self._quick.delete(WORKER + name)

    def heartbeats(self) -> list[Heartbeat]:
        with _reaching():
            keys = list(self._quick.scan_iter(match=f"{WORKER}*", count=1000))
            stored = self._quick.mget(keys) if keys else []
        alive = []
        for raw in filter(None, stored):
            with suppress(ValidationError):
                alive.append(Heartbeat.model_validate_json(raw))
        return alive

    def close(self) -> None:
        self._stop_listening()
        self._quick.close()
        self._bulk.close()

    def _stop_listening(self) -> None:
        if self._news is not None:
            self._news.close()
            self._news = None


def _gives_way(cached: Pointer, pointer: Pointer) -> bool:
    return cached.generation <= pointer.generation and cached.owner in (None, pointer.owner)


def _keys(first: str, pointer: Pointer) -> list[str]:
    return [first, *(f"{first}:{number}" for number in range(1, -(-pointer.size // CHUNK)))]


def _client(url: str, timeout: float) -> Any:
    try:
        client = redis.Redis.from_url(
            url, socket_connect_timeout=QUESTION_TIMEOUT, socket_timeout=timeout, retry=Retry(NoBackoff(), 0)
        )
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)  # opens nothing, but fails on an unknown option
    except (ValueError, TypeError, redis.RedisError):
        # The library's own message can quote a part of the password.
        raise RegistryError(
            "The Redis URL is not valid. Its form is redis://[user:password@]host:port/db, or rediss:// "
            "for TLS with options such as ?ssl_ca_certs=FILE; percent-encode the password."
        ) from None
    return client


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except (ClusterCrossSlotError, ClusterDownError, AskError):
        raise UnsuitableRedis(_CLUSTER) from None
    except redis.ResponseError as error:
        if "cluster mode" in str(error):
            raise UnsuitableRedis(_CLUSTER) from None
        if str(error).lower().startswith(("unknown command 'mget'", "unknown command 'select'")):
            raise UnsuitableRedis(_SENTINEL) from None
        # A failed transaction's message quotes its command, and with it a part of the model.
        cause = str(error).rpartition("caused error: ")[2].partition(", with args")[0]
        raise CacheUnavailable(f"Redis refused: {cause}") from None
    except redis.RedisError as error:
        raise CacheUnavailable(f"Redis is unavailable: {error}") from None


def _parse(raw: bytes | None) -> Pointer | None:
    """An unreadable pointer counts as none, so that the folder's replaces it."""
    try:
        return Pointer.model_validate_json(raw) if raw else None
    except ValidationError:
        return None
