"""`clinorm models`: deploy, list, roll back, compare and prune. The trainer adds `upgrade`."""

import signal
import sys
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, cast

import orjson
import typer

from clinorm.cli.flags import with_settings
from clinorm.cli.terminal import print_table
from clinorm.errors import DamagedModel, OutdatedModel
from clinorm.match.features.columns import is_outdated
from clinorm.model.file import read_manifest
from clinorm.model.manifest import Manifest
from clinorm.settings import Settings
from clinorm.stream.registry.follower import warmed
from clinorm.stream.registry.records import RegistryError
from clinorm.stream.registry.registry import Registry, open_registry
from clinorm.stream.registry.rollout import await_workers, mismatch_with_active

app = typer.Typer(no_args_is_help=True)
with_registry = with_settings("models", "redis")

DEFAULT_WAIT = 180.0  # seconds; a new worker compiles the search code when it gets its first model
Wait = Annotated[float, typer.Option(min=0, help="Seconds to wait for workers to switch; 0 does not wait.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
MODEL_HELP = "A model file, the id of a model in the folder (or its start), `active` or `previous`."


@app.command()
@with_registry
def deploy(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    settings: Settings,
    force: Annotated[
        bool, typer.Option("--force", help="Accept a model for another language or code system.")
    ] = False,
    pin: Annotated[bool, typer.Option("--pin", help="Keep `clinorm retrain` from replacing it.")] = False,
    wait: Wait = DEFAULT_WAIT,
) -> None:
    """Check a model, make it the active one, and report which workers have switched."""
    registry = open_registry(settings)
    data = read_model(registry, model)
    candidate = warmed(data)
    if not force and (reason := mismatch_with_active(registry, candidate)):
        raise RegistryError(f"Model {candidate.id} was not deployed: {reason}. --force deploys it anyway.")
    pointer = registry.deploy(data, pin=pin)
    typer.echo(f"Deployed {pointer.model}{', pinned' if pin else ''}.")
    await_workers(registry, pointer, wait)


@app.command("list")
@with_registry
def list_models(settings: Settings, as_json: AsJson = False) -> None:
    """Show the models in the folder, the last active first. Also refills Redis if it has lost the model."""
    registry = open_registry(settings)
    active, record = registry.active(), registry.folder.read_record()
    running = Counter(worker.model for worker in registry.workers())
    rows = [
        {
            "id": model,
            "active": bool(active and model == active.model),
            "pinned": bool(record.pinned and record.active and model == record.active.model),
            "previous": bool(record.active and model == record.active.previous),
            "activated": record.activated.get(model),
            "workers": running[model],
            "manifest": _manifest(registry.folder.model_path(model)),
        }
        for model in sorted(registry.folder.model_ids(), key=lambda model: -record.activated.get(model, 0))
    ]
    if as_json:
        for row in rows:
            typer.echo(orjson.dumps(row))
    elif rows:
        columns = ["model", "state", "last activated", "language", "concepts", "history", "workers"]
        print_table(columns, map(_cells, rows))
    else:
        typer.echo(f"{settings.models} holds no models. `clinorm models deploy MODEL` adds one.")
    in_use = [model for row in rows if row["active"] or row["previous"] if (model := row["manifest"])]
    if any(map(is_outdated, cast(list[Manifest], in_use))):
        typer.echo("This release cannot run an earlier one's model: run `clinorm models upgrade`.", err=True)
    if registry.cache_error:
        typer.echo(registry.cache_error, err=True)
    if active and active != record.active:
        typer.echo(
            f"Redis says that {active.model} is active, by a deploy that this folder does not record. "
            "Either this is not the model folder, or it is an older copy: a deploy settles that.",
            err=True,
        )


def _manifest(path: Path) -> Manifest | None:
    try:
        return read_manifest(path)
    except DamagedModel:
        return None


def _cells(row: dict[str, Any]) -> list[object]:
    manifest = row["manifest"] or {}
    states = [state for state in ("active", "pinned", "previous") if row[state]]
    if not manifest or is_outdated(row["manifest"]):
        states.append("needs upgrade" if manifest else "damaged")
    return [
        row["id"],
        ", ".join(states),
        f"{datetime.fromtimestamp(row['activated']):%Y-%m-%d %H:%M}" if row["activated"] else "",
        *(manifest.get(field, "") for field in ("language", "concepts", "history_rows")),
        row["workers"] or "",
    ]


@app.command()
@with_registry
def rollback(
    settings: Settings,
    model: Annotated[str | None, typer.Argument(help="The id to go back to, if not the previous.")] = None,
    wait: Wait = DEFAULT_WAIT,
) -> None:
    """Go back to the previous model, and pin it so that `clinorm retrain` does not undo this."""
    registry = open_registry(settings)
    target = _stored_id(registry, model) if model else "".join(registry.folder.read_record().earlier[-1:])
    if target and is_outdated(read_manifest(registry.stored(target))):
        raise OutdatedModel(target)
    pointer = registry.rollback(target if model else None)
    typer.echo(f"Rolled back to {pointer.model}. It is pinned until a deploy, or `clinorm models unpin`.")
    await_workers(registry, pointer, wait)


@app.command()
@with_registry
def pin(settings: Settings) -> None:
    """Keep `clinorm retrain` from replacing the active model."""
    typer.echo(f"{open_registry(settings).set_pinned(True).model} is pinned.")


@app.command()
@with_registry
def unpin(settings: Settings) -> None:
    """Let `clinorm retrain` replace the active model again."""
    typer.echo(f"{open_registry(settings).set_pinned(False).model} is not pinned.")


@app.command()
@with_registry
def prune(
    settings: Settings,
    keep: Annotated[int, typer.Option(min=0, help="How many of the last active models to keep.")] = 5,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be deleted.")] = False,
) -> None:
    """Delete old models; never the active one, the one to roll back to, or one that a worker runs."""
    old = open_registry(settings).prune(keep, dry_run=dry_run)
    for model in old:
        typer.echo(f"{'Would delete' if dry_run else 'Deleted'} {model}.")
    if not old:
        typer.echo("There is nothing to delete.")


@app.command()
@with_registry
def watch(settings: Settings) -> None:
    """Refill Redis whenever it loses the model, until stopped. For sites whose workers lack the folder."""
    if not settings.redis:
        raise RegistryError("There is no Redis to keep filled: set CLINORM_REDIS.")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # a container's first process has no default
    registry, said = open_registry(settings), None
    while True:
        pointer = registry.active()
        state = registry.cache_error or (f"{pointer.model} is active." if pointer else "No model is active.")
        if state != said:
            typer.echo(said := state)
        registry.wait_for_change(1)


@app.command()
@with_registry
def diff(
    old: Annotated[str, typer.Argument(help=MODEL_HELP)],
    new: Annotated[str, typer.Argument(help="Likewise.")],
    settings: Settings,
    entries: Annotated[
        Path | None,
        typer.Argument(help="Entries to compare on; by default both models' history and terms."),
    ] = None,
    limit: Annotated[int, typer.Option(min=0, help="Rows to show in each table.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="Print every difference as JSON Lines.")] = False,
) -> None:
    """Show which answers change from one model to another, and which codes are retired."""
    from clinorm.cli.diff import Difference

    registry = open_registry(settings)
    difference = Difference(warmed(read_model(registry, old)), warmed(read_model(registry, new)), entries)
    if as_json:
        for record in difference.records():
            typer.echo(orjson.dumps(record))
    else:
        difference.print(limit)


def read_model(registry: Registry, model: str) -> bytes:
    if Path(model).exists():
        return Path(model).read_bytes()
    if model == "active" and (pointer := registry.active()):
        return registry.fetch(pointer)
    return registry.stored(_stored_id(registry, model))


def _stored_id(registry: Registry, name: str) -> str:
    if name in ("active", "previous"):
        pointer = registry.folder.read_record().active
        if found := pointer and (pointer.model if name == "active" else pointer.previous):
            return found
        raise RegistryError(f"{registry.folder.path} has no {name} model.")
    matching = [model for model in registry.folder.model_ids() if name and model.startswith(name.lower())]
    if len(matching) > 1:
        raise RegistryError(f"{name} could be any of {', '.join(matching)}.")
    if not matching:
        raise RegistryError(f"{name} is neither a file nor a model in {registry.folder.path}.")
    return matching[0]
