"""What surrounds a deploy: whether a model can stand in for the active one, and who has switched."""

import time
from collections.abc import Collection
from typing import TYPE_CHECKING

import typer

from clinorm.errors import DamagedModel, OutdatedModel
from clinorm.model.file import read_manifest
from clinorm.model.manifest import Manifest
from clinorm.stream.registry.follower import warmed
from clinorm.stream.registry.records import Heartbeat, Pointer, RegistryError, Superseded
from clinorm.stream.registry.registry import Registry

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer

# Thesauri that name no code system count as two systems when they share less than this of the smaller.
LEAST_SHARED_CODES = 0.05


def active_model(registry: Registry) -> "Normalizer | None":
    """None if no model is active, or if no sound copy of it is left. Raises OutdatedModel."""
    pointer = registry.active()
    try:
        return warmed(registry.fetch(pointer)) if pointer else None
    except OutdatedModel:
        raise
    except (RegistryError, DamagedModel):
        return None


def mismatch_with_active(registry: Registry, candidate: "Normalizer") -> str | None:
    """An earlier release's model is compared by what it says of itself."""
    try:
        active = active_model(registry)
    except OutdatedModel:
        pointer = registry.active()
        old = read_manifest(registry.fetch(pointer)) if pointer else candidate.manifest
        return _declared_mismatch(old, candidate.manifest)
    return mismatch(active, candidate) if active else None


def mismatch(active: "Normalizer", candidate: "Normalizer") -> str | None:
    """Why the candidate does another job than the active model, if it does."""
    old, new = active.manifest, candidate.manifest
    if (reason := _declared_mismatch(old, new)) or (old["systems"] and new["systems"]):
        return reason
    old_codes, new_codes = set(active.concepts.codes), set(candidate.concepts.codes)
    shared = len(old_codes & new_codes)
    if shared < LEAST_SHARED_CODES * min(len(old_codes), len(new_codes)):
        return f"it seems to be for another code system: it has {shared} of the active model's codes"
    return None


def _declared_mismatch(old: Manifest, new: Manifest) -> str | None:
    if old["language"] != new["language"]:
        return f"its language is {new['language']}, and the active model's is {old['language']}"
    lost = sorted(set(old["systems"]) - set(new["systems"])) if new["systems"] else []
    return f"it lacks the active model's code system {', '.join(lost)}" if lost else None


def await_workers(
    registry: Registry, pointer: Pointer, seconds: float, outdated: Collection[str] = ()
) -> None:
    """Waits until every live worker has acted on the pointer, and prints where each stands.

    Raises Superseded if a later deploy won, and RegistryError if a worker refused or was too slow.
    A worker that runs one of the `outdated` models is of an earlier release, and cannot switch.
    """
    deadline = time.monotonic() + seconds
    while True:
        alive = registry.workers()
        workers = [worker for worker in alive if worker.model not in outdated]
        pending = [worker for worker in workers if worker.generation < pointer.generation]
        latest = registry.active() or pointer
        if latest.model != pointer.model:
            raise Superseded(
                f"A later deploy or rollback won: {latest.model} is active, not {pointer.model}."
            )
        if not pending or time.monotonic() >= deadline:
            break
        time.sleep(0.1)
    if registry.cache_error:
        typer.echo(
            f"{registry.cache_error}\nWorkers that have the model folder follow it, and refill Redis "
            "when it is back; so does `clinorm models list`.",
            err=True,
        )
    for worker in alive:
        if worker.model in outdated:
            typer.echo(f"  {worker.role} {worker.name}: keeps {worker.model}; replace it with this release")
    if not alive:
        typer.echo("No running worker was found; each loads the active model when it starts.")
    if seconds > 0:
        for worker in workers:
            typer.echo(f"  {worker.role} {worker.name}: {_standing(worker, pointer)}")
        if behind := sum(worker.model != pointer.model for worker in workers):
            raise RegistryError(
                f"{behind} of {len(workers)} have not switched to {pointer.model}, which stays active. "
                "`clinorm models rollback` goes back."
            )


def _standing(worker: Heartbeat, pointer: Pointer) -> str:
    if worker.model == pointer.model:
        return "switched"
    cause = worker.error if worker.generation >= pointer.generation else "It has not finished loading."
    return f"still on {worker.model or 'no model'}. {cause}"
