"""Workers that die, freeze, get stuck, join and leave."""

import signal

from benchmarks.cluster import wait_for
from benchmarks.faults.run import SABOTAGED, Run


def worker_killed(run: Run) -> None:
    victim, _ = run.begin(workers=2)
    victim.stop(signal.SIGKILL)
    run.recover()


def worker_terminated(run: Run) -> None:
    leaver, _ = run.begin(workers=2)
    assert leaver.stop(signal.SIGTERM) == 0, leaver.log
    run.recover()


def worker_frozen(run: Run) -> None:
    """SIGSTOP until the other worker has taken over; the thawed one must rejoin, and do no harm."""
    frozen, other = run.begin(workers=2)
    frozen.process.send_signal(signal.SIGSTOP)
    run.recover()
    frozen.process.send_signal(signal.SIGCONT)
    run.flow()
    assert other.stop() == 0
    run.flow()


def workers_join_and_leave(run: Run) -> None:
    [oldest] = run.begin()
    joiners = [run.cluster.start_worker(), run.cluster.start_worker()]
    for joiner in joiners:
        joiner.wait_until_working()
    for leaver in (oldest, joiners[0]):
        assert leaver.stop() == 0, leaver.log
        run.recover()


def worker_stuck(run: Run) -> None:
    """Liveness fails, the worker ends itself, and its replacement takes up the unfinished batch."""
    [stuck] = run.begin(module=SABOTAGED, CLINORM_STALL_SECONDS="5")
    run.sabotage("hang")
    wait_for(lambda: stuck.request("/healthz")[0] == 503)
    assert stuck.process.wait(120) == 1
    run.cluster.start_worker()
    run.recover()


FAULTS = [worker_killed, worker_terminated, worker_frozen, workers_join_and_leave, worker_stuck]
