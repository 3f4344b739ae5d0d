"""`clinorm retrain`: the trainer as a job, which deploys only through the gate."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clinorm.cli.flags import with_flags, with_settings
from clinorm.cli.models import DEFAULT_WAIT, Wait
from clinorm.errors import DamagedModel, InvalidFile, OutdatedModel
from clinorm.model.file import ModelFile
from clinorm.readers import ReadOptions, read_labelled
from clinorm.settings import Settings
from clinorm.stream.registry import Record, Registry, RegistryError
from clinorm.stream.registry.follower import warmed
from clinorm.stream.registry.registry import open_registry
from clinorm.stream.registry.rollout import await_workers, mismatch
from clinorm.thesaurus import CheckedRow, HistoryRow, Thesaurus
from clinorm_trainer.inputs import TrainingInputs
from clinorm_trainer.progress import shown_progress
from clinorm_trainer.promote.decisions import ReadDecisions, from_the_desk, read_log
from clinorm_trainer.promote.margins import Margins
from clinorm_trainer.upgrade.command import upgrade_model

if TYPE_CHECKING:
    from clinorm.normalizer import Normalizer
    from clinorm_trainer.options import TrainingOptions
    from clinorm_trainer.promote.gate import Check

REFUSED_STATUS = 3


@dataclass(frozen=True)
class Job:
    inputs: TrainingInputs
    margins: Margins
    must_pass: Annotated[
        Path | None, typer.Option(help="A table of text, code that the new model must get right.")
    ] = None
    decisions: ReadDecisions = None
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Train and judge, but change nothing.")] = False
    keep: Annotated[int | None, typer.Option(min=0, help="After a deploy, prune to this many models.")] = None
    wait: Wait = DEFAULT_WAIT


@dataclass(frozen=True)
class Training:
    """What the new model and the gate's trial model share."""

    thesaurus: Thesaurus
    options: "TrainingOptions"
    checked: list[CheckedRow]
    decided: list[HistoryRow]

    def on(self, history: list[HistoryRow], what: str) -> ModelFile:
        from clinorm_trainer.train import train

        print(f"Training {what} on {len(history):,} history rows.", flush=True)
        with shown_progress() as progress:
            return train(self.thesaurus, history, self.options, progress, self.checked, self.decided)


@with_settings("models", "redis", "kafka", "kafka_config", "decisions_topic")
@with_flags("job", without=["id_column"])
def retrain(job: Job, settings: Settings) -> None:
    """Rebuild the model from thesaurus, history and coders' decisions, and deploy it if it passes the gate.

    Exits with 0 if it deployed or had nothing to do, 3 if the gate refused, and 1 if it failed.
    """
    from clinorm_trainer.promote import gate

    registry = open_registry(settings)
    record = registry.folder.read_record()
    if record.pinned and record.active and not job.dry_run:
        print(f"Model {record.active.model} is pinned, so nothing was trained. See `clinorm models unpin`.")
        return
    active, outdated = _active(registry, record)

    thesaurus, history, options = job.inputs.read()
    required = job.must_pass and read_labelled(
        job.must_pass, ReadOptions(job.inputs.reading.encoding), thesaurus
    )
    if job.must_pass and not required:
        raise InvalidFile(f"{job.must_pass} has no rows")
    checked, log = job.inputs.read_checked(thesaurus, options.successors), read_log(settings, job.decisions)
    decided = from_the_desk(log, thesaurus, options.successors)
    history += decided.rows.values()
    options = replace(options, decisions=list(decided.rows))
    training = Training(thesaurus, options, checked + decided.audits, list(decided.rows.values()))
    # The gate compares answers, and only a rebuilt model can give any. A rollback then leads to that one.
    upgraded = {outdated.manifest["id"]: upgrade_model(outdated, log).to_bytes()} if outdated else {}
    for data in upgraded.values():
        active = warmed(data)
    model = training.on(history, "the new model")
    candidate = warmed(model.to_bytes())

    checks = [gate.must_pass(candidate, required)] if required else []
    if active and active.id != candidate.id:
        checks += _compare(active, candidate, training, history, job.margins)
    for check in checks:
        print(f"  {'pass' if check.passed else 'FAIL'}  {check.name}: {check.finding}")

    if not all(check.passed for check in checks):
        _refuse(job, registry, model)
    elif active and active.id == candidate.id and not outdated:
        print(f"Nothing has changed: model {active.id} stays active.")
    elif job.dry_run:
        print(f"Model {candidate.id} passes the gate, and would be deployed.")
    else:
        pointer = registry.deploy(model.to_bytes(), replacing=record, upgraded=upgraded)
        registry.folder.refused.unlink(missing_ok=True)
        print(f"Deployed {pointer.model}.", flush=True)
        await_workers(registry, pointer, job.wait, outdated=upgraded)
        if job.keep is not None and (old := registry.prune(job.keep)):
            print(f"Deleted {', '.join(old)}.")


def _active(registry: Registry, record: Record) -> tuple["Normalizer | None", ModelFile | None]:
    """The active model or, if it is an earlier release's, its file. Neither if none has been deployed."""
    if (pointer := registry.active()) == record.active:
        try:
            return warmed(data := registry.fetch(pointer)) if pointer else None, None
        except OutdatedModel:
            return None, ModelFile.read(data)
        except (RegistryError, DamagedModel):
            pass
    raise RegistryError(
        f"{registry.folder.path} does not hold a sound copy of the active model, so there is nothing to "
        "compare with. Check CLINORM_MODELS, or settle it with `clinorm models deploy`."
    )


def _compare(
    active: "Normalizer",
    candidate: "Normalizer",
    training: Training,
    history: list[HistoryRow],
    margins: Margins,
) -> list["Check"]:
    from clinorm_trainer.promote import gate

    if reason := mismatch(active, candidate):
        return [gate.Check("same job", False, reason)]
    parts = gate.split(history, active, candidate.concepts, margins, training.options.seed)
    print(
        f"{parts.unseen:,} history rows are new to model {active.id}; {len(parts.held_out):,} are held out."
    )
    if parts.held_out:
        trial = warmed(training.on(parts.training, "a trial model").to_bytes())
        checks = gate.on_held_out(active, trial, parts.held_out, margins)
    else:
        checks = gate.on_threshold(active, candidate)
    checks += gate.on_history_size(active, candidate, margins)
    return checks + gate.on_known_wordings(active, candidate, training.decided, margins)


def _refuse(job: Job, registry: Registry, model: ModelFile) -> None:
    print(f"The gate refused model {model.manifest['id']}; nothing was deployed.")
    if not job.dry_run:
        path = registry.folder.refused
        with registry.folder.locked():
            registry.folder.write_refused(model.to_bytes())
        print(f"To see why: clinorm models diff active {path}")
        print(f"To deploy it all the same: clinorm models deploy {path}")
    raise typer.Exit(REFUSED_STATUS)
