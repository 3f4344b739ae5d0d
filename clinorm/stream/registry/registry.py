"""The folder and Redis as one: what is active, its bytes, and the changes that operators make."""

import logging
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from clinorm.errors import DamagedModel
from clinorm.model.file import read_manifest
from clinorm.settings import Settings
from clinorm.stream.registry.cache import POINTER, ModelCache
from clinorm.stream.registry.folder import ModelFolder
from clinorm.stream.registry.records import (
    CacheUnavailable,
    Heartbeat,
    Pointer,
    Record,
    RegistryError,
    Superseded,
)

log = logging.getLogger(__name__)

REFILL_PAUSE = 5.0  # seconds after a failed refill; each attempt reads, checks and sends a whole model
TAKEN = (
    "Redis holds the model of another pipeline's folder. Give each pipeline a Redis database of its own, "
    f"such as redis://host:6379/1. If that folder is gone, delete the key {POINTER} and restart the workers."
)


class Registry:
    """Needs a folder, a Redis URL or both. Only a process that has the folder can change the model.

    Losing Redis fails nothing that the folder can answer; `cache_error` then says what is wrong.
    """

    def __init__(self, folder: Path | None, redis_url: str | None = None) -> None:
        if folder is None and not redis_url:
            raise RegistryError("Set CLINORM_MODELS to the model folder, or CLINORM_REDIS to its cache.")
        self._folder = ModelFolder(Path(folder)) if folder else None
        self._cache = ModelCache(redis_url) if redis_url else None
        self.cache_error: str | None = None
        self._refill_at, self._refill_error = 0.0, ""
        self._owner: str | None = None  # of the first pointer that Redis gave

    @property
    def folder(self) -> ModelFolder:
        if self._folder is None:
            raise RegistryError("This needs the model folder: set CLINORM_MODELS or pass --models.")
        return self._folder

    def active(self) -> Pointer | None:
        """The later of the folder's pointer and Redis's. Refills Redis from the folder if it is behind."""
        recorded = self._folder.read_record().active if self._folder else None
        cached = None
        if self._cache:
            with self._tolerating_cache():
                cached = self._cached(self._cache, recorded)
                if recorded and (cached is None or cached.generation <= recorded.generation):
                    self._refill(self._cache, recorded, cached)
        return max(filter(None, [recorded, cached]), key=lambda pointer: pointer.generation, default=None)

    def fetch(self, pointer: Pointer) -> bytes:
        """The pointer's model, checked against its hash: from the folder, or else from Redis."""
        try:
            return self.stored(pointer.model)
        except (RegistryError, DamagedModel, OSError):
            if self._cache is None:
                raise
        data = self._cache.model(pointer)
        if data is None:
            raise RegistryError(f"Neither the model folder nor Redis has a sound copy of {pointer.model}.")
        try:
            return _checked(pointer.model, data)
        except DamagedModel:
            self._cache.drop_model()  # which makes any process that has the folder put it back
            raise

    def stored(self, model_id: str) -> bytes:
        """A model of the folder, checked against its hash."""
        try:
            return _checked(model_id, self.folder.model_path(model_id).read_bytes())
        except FileNotFoundError:
            raise RegistryError(f"{self.folder.path} has no model {model_id}.") from None

    def wait_for_change(self, timeout: float) -> None:
        """Blocks for at most `timeout` seconds; less if Redis announces a change. For one thread only."""
        if self._cache:
            self._cache.wait_for_change(timeout)
        else:
            time.sleep(timeout)

    def deploy(
        self,
        data: bytes,
        *,
        pin: bool = False,
        replacing: Record | None = None,
        upgraded: Mapping[str, bytes] | None = None,
    ) -> Pointer:
        """Stores a model and makes it active. Raises DamagedModel.

        With `replacing`, raises Superseded unless that is still the folder's active model and pin.
        `upgraded` are rebuilt models, each of which takes the place of that id on the way back.
        """
        model_id = _id_of(data)
        with self.folder.locked():
            record = self.folder.read_record()
            if replacing and (record.active, record.pinned) != (replacing.active, replacing.pinned):
                raise Superseded("The active model was changed or pinned meanwhile, and is left as it is.")
            known = self._known(record)
            self.folder.write_model(model_id, data)
            earlier = record.earlier + ([record.active.model] if record.active else [])
            for old, rebuilt in (upgraded or {}).items():
                self.folder.write_model(new := _id_of(rebuilt), rebuilt)
                earlier = [new if other == old else other for other in earlier if other != new]
                record.activated[new] = record.activated.get(old, 0)
            record.earlier = [other for other in earlier if other != model_id]
            record.pinned = pin
            return self._activate(record, known, model_id, data)

    def rollback(self, model_id: str | None = None) -> Pointer:
        """Goes back one model, or to the given one, and pins it. Those passed over leave the way back."""
        with self.folder.locked():
            record = self.folder.read_record()
            if model_id is None and not record.earlier:
                raise RegistryError("There is no earlier model to roll back to.")
            model_id = model_id or record.earlier[-1]
            data = self.stored(model_id)
            if model_id in record.earlier:
                del record.earlier[record.earlier.index(model_id) :]
            record.pinned = True
            return self._activate(record, self._known(record), model_id, data, rollback=True)

    def set_pinned(self, pinned: bool) -> Pointer:
        with self.folder.locked():
            record = self.folder.read_record()
            if record.active is None:
                raise RegistryError("No model is active.")
            record.pinned = pinned
            self.folder.write_record(record)
            return record.active

    def prune(self, keep: int, *, dry_run: bool = False) -> list[str]:
        """Deletes all but the `keep` last active models, and returns their ids.

        The active model, the one to roll back to and any that a worker runs are always kept.
        """
        with self.folder.locked():
            record = self.folder.read_record()
            active = self.active()
            if record.active is None or active is None:
                raise RegistryError("No model is active, so none is known to be old.")
            stored = sorted(self.folder.model_ids(), key=lambda model: -record.activated.get(model, 0))
            needed = {record.active.model, record.active.previous, active.model, active.previous}
            needed.update(worker.model for worker in self.workers())
            old = [model for model in stored[keep:] if model not in needed]
            if not dry_run:
                record.earlier = [model for model in record.earlier if model not in old]
                record.activated = {model: at for model, at in record.activated.items() if model not in old}
                for model in old:  # before the record, which a full disk has no room for
                    self.folder.model_path(model).unlink()
                self.folder.write_record(record)
            return old

    def beat(self, heartbeat: Heartbeat) -> None:
        """Says that a worker is alive, wherever that can be written. Never raises."""
        # Beside Redis, a folder that is not there belongs to another machine.
        if self._folder and (self._cache is None or self._folder.path.is_dir()):
            with suppress(OSError):  # a read-only or full disk is no reason to stop coding
                self._folder.beat(heartbeat)
        if self._cache and self.cache_error != TAKEN:
            with suppress(RegistryError):
                self._cache.beat(heartbeat)

    def leave(self, name: str) -> None:
        if self._folder:
            with suppress(OSError):
                self._folder.leave(name)
        if self._cache:
            with suppress(RegistryError):
                self._cache.leave(name)

    def workers(self) -> list[Heartbeat]:
        """The last heartbeat of each live worker and desk, by name."""
        heard = self._folder.heartbeats() if self._folder else []
        if self._cache:
            with self._tolerating_cache():
                self._cached(self._cache, self._folder.read_record().active if self._folder else None)
                heard += self._cache.heartbeats()
        return list({beat.name: beat for beat in sorted(heard, key=lambda b: (b.name, b.time))}.values())

    def check(self) -> None:
        """Raises UnsuitableRedis. A Redis that is only away is no error."""
        if self._cache:
            with suppress(CacheUnavailable):
                self._cache.pointer()

    def close(self) -> None:
        if self._cache:
            self._cache.close()

    def _cached(self, cache: ModelCache, recorded: Pointer | None) -> Pointer | None:
        """Redis's pointer. Another pipeline's makes Redis unavailable to this one."""
        if (cached := cache.pointer()) is None:
            return None
        if recorded:
            ours = self._is_folders(cached, recorded)
        else:
            self._owner = self._owner or cached.owner
            ours = cached.owner in (None, self._owner)
        if not ours:
            raise CacheUnavailable(TAKEN)
        return cached

    def _is_folders(self, cached: Pointer, recorded: Pointer | None) -> bool:
        if recorded and recorded.owner and cached.owner:
            return recorded.owner == cached.owner
        # A record that was deleted, or written by release 0.1, names no owner.
        return self.folder.model_path(cached.model).exists()

    def _known(self, record: Record) -> list[Pointer]:
        """The pointers that a new one follows. Raises, before anything is changed, if Redis is not ours."""
        cached = None
        if self._cache:
            with self._tolerating_cache():
                cached = self._cache.pointer()
        if cached and not self._is_folders(cached, record.active):
            raise RegistryError(TAKEN)
        return [pointer for pointer in (record.active, cached) if pointer]

    def _activate(
        self, record: Record, known: list[Pointer], model_id: str, data: bytes, rollback: bool = False
    ) -> Pointer:
        record.earlier = [model for model in record.earlier if self.folder.model_path(model).exists()]
        record.activated[model_id] = time.time()
        record.active = Pointer(
            # Generations follow the clock, so that they still rise after the folder is restored.
            generation=max([time.time_ns() // 1_000_000, *(pointer.generation + 1 for pointer in known)]),
            model=model_id,
            size=len(data),
            previous=record.earlier[-1] if record.earlier else None,
            rollbacks=max((pointer.rollbacks for pointer in known), default=0) + rollback,
            owner=next((pointer.owner for pointer in known if pointer.owner), secrets.token_hex(8)),
        )
        self.folder.write_record(record)
        if self._cache:
            with self._tolerating_cache():
                self._cache.publish(record.active, data)
        return record.active

    def _refill(self, cache: ModelCache, recorded: Pointer, cached: Pointer | None) -> None:
        if cached == recorded and cache.has_model(recorded):
            return
        if time.monotonic() < self._refill_at:
            raise CacheUnavailable(self._refill_error)
        try:
            cache.publish(recorded, self.stored(recorded.model))
        except (RegistryError, DamagedModel, OSError) as error:
            self._refill_at = time.monotonic() + REFILL_PAUSE
            self._refill_error = f"Cannot put model {recorded.model} into Redis. {error}"
            raise CacheUnavailable(self._refill_error) from None
        log.info("Put model %s into Redis from the model folder", recorded.model)

    @contextmanager
    def _tolerating_cache(self) -> Iterator[None]:
        try:
            yield
        except CacheUnavailable as error:
            self.cache_error = str(error)
        else:
            self.cache_error = None


def _id_of(data: bytes) -> str:
    return str(read_manifest(data)["id"])


def _checked(model_id: str, data: bytes) -> bytes:
    if (found := _id_of(data)) != model_id:
        raise DamagedModel(f"What is stored as model {model_id} is model {found}.")
    return data


def open_registry(settings: Settings) -> Registry:
    return Registry(settings.models, settings.redis.get_secret_value() if settings.redis else None)
