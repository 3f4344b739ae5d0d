"""Redis, the model folder, the trainer and the model itself going wrong."""

import resource
import signal

import psutil
from redis import Redis

from benchmarks.cluster import WorkerProcess, wait_for
from benchmarks.faults.run import SABOTAGED, Run
from clinorm.stream import kafka
from clinorm.stream.registry import Pointer
from clinorm.stream.registry.cache import MODEL, POINTER
from clinorm_schemas.standing import precedence
from clinorm_worker.commands.tail import events
from tests import sample


def _no_folder(run: Run) -> str:
    """As on another machine: all that the worker knows of models comes from Redis."""
    return str(run.folder / "elsewhere")


def _lose_cache(run: Run, running: WorkerProcess) -> None:
    """With Redis of no use, a running worker goes on and a new one waits, until the folder refills it."""
    starting = run.cluster.start_worker(CLINORM_MODELS=_no_folder(run))
    wait_for(lambda: "Waiting for a model" in starting.log)
    run.flow()
    assert starting.request("/readyz")[0] == 503 and starting.request("/healthz")[0] == 200
    assert running.runs(run.first)
    if not run.redis.process:
        run.redis.start()
    run.cluster.deploy(run.plan.models[1])
    wait_for(lambda: running.runs(run.second) and starting.runs(run.second))
    starting.wait_until_working()
    run.flow()


def redis_stopped(run: Run) -> None:
    [worker] = run.begin(CLINORM_MODELS=_no_folder(run))
    run.redis.stop(signal.SIGKILL)
    wait_for(lambda: worker.metric("clinorm_redis_up") == 0)
    _lose_cache(run, worker)


def redis_flushed(run: Run) -> None:
    [worker] = run.begin(CLINORM_MODELS=_no_folder(run))
    Redis.from_url(run.redis.url).flushall()
    _lose_cache(run, worker)


def redis_holds_truncated_model(run: Run) -> None:
    [worker] = run.begin(CLINORM_MODELS=_no_folder(run))
    data, active = run.plan.models[1].read_bytes(), run.cluster.registry.active()
    assert active
    pointer = Pointer(
        generation=active.generation + 1,
        model=run.second,
        size=len(data),
        previous=run.first,
        owner=active.owner,
    )
    cache = Redis.from_url(run.redis.url)
    cache.mset({POINTER: pointer.model_dump_json(), MODEL: data[: len(data) // 2]})
    wait_for(lambda: worker.metric("clinorm_model_failures_total"))
    worker.process.send_signal(signal.SIGSTOP)  # or it would delete the bad copy before the next has met it
    cache.set(MODEL, data[: len(data) // 2])
    starting = run.cluster.start_worker(CLINORM_MODELS=_no_folder(run))
    wait_for(lambda: starting.metric("clinorm_model_failures_total"))
    worker.process.send_signal(signal.SIGCONT)
    run.flow()
    assert not starting.is_ready() and worker.runs(run.first)
    run.cluster.deploy(run.plan.models[1])
    wait_for(lambda: worker.runs(run.second) and starting.runs(run.second))
    run.flow()


def _deploy_second(run: Run, module: str = "clinorm", file_limit: int | None = None) -> int:
    process = run.cluster.start_command("models", "deploy", run.plan.models[1], "--wait=0", module=module)
    if file_limit is not None:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (file_limit, file_limit))
    process.communicate()
    return process.returncode


def trainer_killed(run: Run) -> None:
    """While it trains; with the model stored but not recorded; and with it recorded but not announced."""
    [worker] = run.begin()
    inputs = ["--thesaurus", sample.THESAURUS, "--history", sample.HISTORY, "--language", "es", "--seed", 7]
    trainer = run.cluster.start_command("retrain", *inputs)
    wait_for(lambda: psutil.Process(trainer.pid).cpu_times().user > 2)
    trainer.kill()
    trainer.communicate()
    assert trainer.returncode == -signal.SIGKILL

    trap = run.sabotage("die-in-write_record")
    assert _deploy_second(run, SABOTAGED) == -signal.SIGKILL
    trap.unlink()
    run.flow()
    assert worker.runs(run.first)

    run.sabotage("die-in-publish")
    assert _deploy_second(run, SABOTAGED) == -signal.SIGKILL
    wait_for(lambda: worker.runs(run.second) and run.second.encode() in _cached_pointer(run))
    run.flow()


def _cached_pointer(run: Run) -> bytes:
    return Redis.from_url(run.redis.url).get(POINTER)  # type: ignore[return-value]


def disk_full(run: Run) -> None:
    """A limit on file size makes writes fail as on a full disk: the worker's logs, and half of a deploy."""
    [worker] = run.begin()
    resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (0, 0))
    assert _deploy_second(run, file_limit=run.plan.models[1].stat().st_size // 2) == 1
    run.flow()
    assert worker.runs(run.first) and list(run.cluster.registry.folder.model_ids()) == [run.first]
    run.cluster.deploy(run.plan.models[1])
    wait_for(lambda: worker.runs(run.second))
    run.flow()


def model_fails_to_score(run: Run) -> None:
    """One that fails its probe is never used. One that breaks later is given up, and nothing is rejected."""
    [worker] = run.begin(module=SABOTAGED)
    breakage = run.sabotage(f"broken-{run.second}")
    run.cluster.deploy(run.plan.models[1])
    wait_for(lambda: worker.metric("clinorm_model_failures_total"))
    run.flow()
    assert worker.runs(run.first) and not run.ledger.by_model[run.second]

    breakage.unlink()
    run.cluster.deploy(run.plan.models[1])
    wait_for(lambda: run.ledger.by_model[run.second])
    breakage.touch()
    run.recover()
    assert worker.runs(run.first) and not run.ledger.rejections


def other_pipeline_deploys(run: Run) -> None:
    """From a folder of its own, with our Redis URL."""
    [worker] = run.begin(CLINORM_MODELS=_no_folder(run))
    process = run.cluster.start_command(
        "models", "deploy", run.plan.models[1], "--models", run.folder / "theirs"
    )
    assert "another pipeline" in process.communicate()[1] and process.returncode == 1
    run.flow()
    assert worker.runs(run.first) and not run.ledger.by_model[run.second]


def replay_after_rollback(run: Run) -> None:
    """A worker sleeps through both with the bad model, and the results' topic gains partitions meanwhile."""
    settings = run.cluster.settings
    sleeper, other = run.begin(workers=2)
    run.cluster.deploy(run.plan.models[1])
    wait_for(lambda: sleeper.runs(run.second) and other.runs(run.second))
    run.flow()
    with run.idle():
        answered = sleeper.metric("clinorm_results_total")
        run.feed.send(run.plan.entries // 10)
        wait_for(lambda: sleeper.metric("clinorm_results_total") > answered)
        sleeper.process.send_signal(signal.SIGSTOP)
    run.flow()
    run.cluster.add_partitions(settings.normalized_topic, 12)
    run.cluster.registry.rollback()
    wait_for(lambda: other.runs(run.first))
    run.flow()
    run.cluster.command("replay", "--model", run.second)
    run.recover()
    sleeper.process.send_signal(signal.SIGCONT)
    wait_for(lambda: sleeper.runs(run.first))
    run.flow()
    best: dict[str, tuple[int, int, bool]] = {}
    for _, result in events(kafka.read_topics(settings, [settings.normalized_topic])):
        rank = *precedence(result), result["model"] == run.second  # so a tie goes to the bad model
        best[result["id"]] = max(rank, best.get(result["id"], rank))
    assert not any(bad for *_, bad in best.values())


def twenty_swaps(run: Run) -> None:
    [worker] = run.begin()
    for swap in range(1, 21):
        model = run.cluster.deploy(run.plan.models[swap % 2])
        before = run.ledger.by_model[model]
        wait_for(lambda: worker.runs(model) and run.ledger.by_model[model] > before)  # noqa: B023
    assert worker.metric("clinorm_model_swaps_total") == 21


FAULTS = [
    replay_after_rollback,
    other_pipeline_deploys,
    redis_stopped,
    redis_flushed,
    redis_holds_truncated_model,
    trainer_killed,
    disk_full,
    model_fails_to_score,
    twenty_swaps,
]
