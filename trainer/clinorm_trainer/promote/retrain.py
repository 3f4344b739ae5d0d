"""`clinorm retrain`: the trainer as a job, which deploys only through the gate."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clinorm.cli.flags import with_flags, with_settings
from clinorm.cli.models import DEFAULT_WAIT, Wait
from clinorm.errors import ClinormError, InvalidFile
from clinorm.readers import ReadOptions, read_labelled
from clinorm.settings import Settings
from clinorm.stream.registry import Registry, RegistryError
from clinorm.stream.registry.follower import warmed
from clinorm.stream.registry.registry import open_registry
from clinorm.stream.registry.rollout import active_model, await_workers, mismatch
from clinorm.thesaurus import HistoryRow, Thesaurus
from clinorm_trainer.inputs import TrainingInputs
from clinorm_trainer.progress import shown_progress
from clinorm_trainer.promote.margins import Margins

if TYPE_CHECKING:
    from clinorm.model.file import ModelFile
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
    decisions: Annotated[
        bool | None,
        typer.Option(
            "--decisions/--no-decisions",
            help="Learn from coders' decisions on Kafka. By default it does if a broker is set.",
        ),
    ] = None
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Train and judge, but change nothing.")] = False
    keep: Annotated[int | None, typer.Option(min=0, help="After a deploy, prune to this many models.")] = None
    wait: Wait = DEFAULT_WAIT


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
    active = active_model(registry)
    if registry.active() != record.active or (record.active and active is None):
        raise RegistryError(
            f"{settings.models} does not hold a sound copy of the active model, so there is nothing to "
            "compare with. Check CLINORM_MODELS, or settle it with `clinorm models deploy`."
        )

    thesaurus, history, options = job.inputs.read()
    required = job.must_pass and read_labelled(
        job.must_pass, ReadOptions(job.inputs.reading.encoding), thesaurus
    )
    if job.must_pass and not required:
        raise InvalidFile(f"{job.must_pass} has no rows")
    lessons = _lessons(job, settings, thesaurus)
    history += lessons.values()
    model = _train(thesaurus, history, replace(options, decisions=list(lessons)), "the new model")
    candidate = warmed(model.to_bytes())

    checks = [gate.must_pass(candidate, required)] if required else []
    if active and active.id != candidate.id:
        checks += _compare(active, candidate, thesaurus, history, options, lessons.values(), job.margins)
    for check in checks:
        print(f"  {'pass' if check.passed else 'FAIL'}  {check.name}: {check.finding}")

    if not all(check.passed for check in checks):
        _refuse(job, registry, model)
    elif active and active.id == candidate.id:
        print(f"Nothing has changed: model {active.id} stays active.")
    elif job.dry_run:
        print(f"Model {candidate.id} passes the gate, and would be deployed.")
    else:
        pointer = registry.deploy(model.to_bytes(), replacing=record)
        registry.folder.refused.unlink(missing_ok=True)
        print(f"Deployed {pointer.model}.", flush=True)
        await_workers(registry, pointer, job.wait)
        if job.keep is not None and (old := registry.prune(job.keep)):
            print(f"Deleted {', '.join(old)}.")


def _compare(
    active: "Normalizer",
    candidate: "Normalizer",
    thesaurus: Thesaurus,
    history: list[HistoryRow],
    options: "TrainingOptions",
    decided: Iterable[HistoryRow],
    margins: Margins,
) -> list["Check"]:
    from clinorm_trainer.promote import gate

    if reason := mismatch(active, candidate):
        return [gate.Check("same job", False, reason)]
    parts = gate.split(history, active, margins, options.seed)
    print(
        f"{parts.unseen:,} history rows are new to model {active.id}; {len(parts.held_out):,} are held out."
    )
    if parts.held_out:
        trial = warmed(_train(thesaurus, parts.training, options, "a trial model").to_bytes())
        checks = gate.on_held_out(active, trial, parts.held_out, margins)
    else:
        checks = gate.on_threshold(active, candidate)
    return checks + gate.on_known_wordings(active, candidate, decided, margins)


def _lessons(job: Job, settings: Settings, thesaurus: Thesaurus) -> dict[str, HistoryRow]:
    """Coders' decisions by id. Only these and the history files teach: results are never read."""
    if not ("kafka" in settings.model_fields_set if job.decisions is None else job.decisions):
        if job.decisions is None:
            print("CLINORM_KAFKA is not set, so coders' decisions are not read.")
        return {}
    from clinorm.stream.decisions.topic import read_decisions

    try:
        decided = read_decisions(settings).history()
    except ClinormError as error:
        raise ClinormError(f"coders' decisions cannot be read, so nothing was trained: {error}") from None
    lessons = {decision: row for decision, row in decided.items() if row.code in thesaurus}
    print(f"Learning from {len(lessons):,} decisions; {len(decided) - len(lessons):,} have a retired code.")
    return lessons


def _train(
    thesaurus: Thesaurus, history: list[HistoryRow], options: "TrainingOptions", what: str
) -> "ModelFile":
    from clinorm_trainer.train import train

    print(f"Training {what} on {len(history):,} history rows.", flush=True)
    with shown_progress() as progress:
        return train(thesaurus, history, options, progress)


def _refuse(job: Job, registry: Registry, model: "ModelFile") -> None:
    print(f"The gate refused model {model.manifest['id']}; nothing was deployed.")
    if not job.dry_run:
        path = registry.folder.refused
        with registry.folder.locked():
            registry.folder.write_refused(model.to_bytes())
        print(f"To see why: clinorm models diff active {path}")
        print(f"To deploy it all the same: clinorm models deploy {path}")
    raise typer.Exit(REFUSED_STATUS)
