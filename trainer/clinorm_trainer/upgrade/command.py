"""`clinorm models upgrade`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clinorm.cli.flags import with_settings
from clinorm.cli.models import DEFAULT_WAIT, MODEL_HELP, Wait, read_model
from clinorm.errors import ClinormError, OutdatedModel
from clinorm.model.file import ModelFile
from clinorm.settings import Settings
from clinorm.stream.registry import Registry, RegistryError
from clinorm.stream.registry.follower import warmed
from clinorm.stream.registry.registry import open_registry
from clinorm.stream.registry.rollout import await_workers
from clinorm_trainer.progress import shown_progress
from clinorm_trainer.promote.decisions import ReadDecisions, read_log

if TYPE_CHECKING:
    from clinorm.stream.decisions.log import DecisionLog


@with_settings("models", "redis", "kafka", "kafka_config", "decisions_topic")
def upgrade(
    settings: Settings,
    old: Annotated[str | None, typer.Argument(help=MODEL_HELP, show_default=False)] = None,
    out: Annotated[Path | None, typer.Option(help="The model file to write.")] = None,
    decisions: ReadDecisions = None,
    wait: Wait = DEFAULT_WAIT,
) -> None:
    """Rebuild a model of an earlier release from what it holds.

    With no model, do so for the folder's active and previous ones, and deploy them.
    """
    if (old is None) != (out is None):
        raise typer.BadParameter("give both a model and --out, or neither to upgrade the model folder")
    registry = open_registry(settings)

    def upgraded(data: bytes) -> ModelFile:
        file = ModelFile.read(data)
        needs_log = file.manifest["format"] == 1 and file.manifest["decisions"]
        return upgrade_model(file, read_log(settings, decisions) if needs_log else None)

    if old and out:
        upgraded(read_model(registry, old)).save(out)
        print(f"Wrote {out}.")
        return
    record = registry.folder.read_record()
    if record.active is None or registry.active() != record.active:
        raise RegistryError(f"{settings.models} does not hold the active model. Check CLINORM_MODELS.")
    outdated = _outdated(registry, record.active.model, record.active.previous)
    if not outdated:
        print(f"Model {record.active.model} is active, and there is nothing to upgrade.")
        return
    models = {model: upgraded(data).to_bytes() for model, data in outdated.items()}
    active = models.get(record.active.model) or registry.stored(record.active.model)
    pointer = registry.deploy(active, pin=record.pinned, replacing=record, upgraded=models)
    back = f"; a rollback leads to {pointer.previous}" if pointer.previous else ""
    print(f"Deployed {pointer.model}{', pinned' if record.pinned else ''}{back}.", flush=True)
    await_workers(registry, pointer, wait, outdated=models)


def upgrade_model(old: ModelFile, log: "DecisionLog | None") -> ModelFile:
    """A model that has been seen to score. Prints counts, and no entry text."""
    from clinorm_trainer.upgrade.rebuild import answers_kept, rebuilt

    before = old.manifest
    print(f"Rebuilding model {before['id']}.", flush=True)
    decided, learned = log.history() if log else {}, set(before["decisions"])
    with shown_progress() as progress:
        new = rebuilt(old, progress, [row for decision, row in decided.items() if decision in learned])
    kept = answers_kept(old, warmed(new.to_bytes()).matcher)
    print(f"Model {before['id']} is now {new.manifest['id']}.")
    if kept.coded:
        print(
            f"  Of the {kept.coded:,} history wordings that it coded, {kept.same_first:,} keep their first "
            f"code, and {kept.now_review:,} now go to review."
        )
    if (unused := before["history_rows"] - new.manifest["history_rows"]) > 0:
        print(f"  {unused:,} history rows teach nothing: their code is a category with no default code.")
    return new


def _outdated(registry: Registry, active: str, previous: str | None) -> dict[str, bytes]:
    """A previous model that is lost or damaged does not hold up the active one."""
    found = {}
    for model in filter(None, [active, previous]):
        try:
            warmed(data := registry.stored(model))
        except OutdatedModel:
            found[model] = data
        except ClinormError as error:
            if model == active:
                raise
            typer.echo(f"The previous model is left as it is: {error}", err=True)
    return found
