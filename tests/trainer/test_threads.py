import gc
import time
from threading import get_ident

from threadpoolctl import threadpool_info

from clinorm_trainer.learn.threads import frugally, in_parallel
from clinorm_trainer.progress import logged_progress


def test_work_keeps_its_order_and_stays_on_one_thread_where_one_core_is_allowed(monkeypatch):
    assert in_parallel(str, range(20)) == [str(number) for number in range(20)]
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert set(in_parallel(lambda _: get_ident(), range(20))) == {get_ident()}


def test_training_holds_blas_to_one_thread_and_gives_the_collector_back():
    with frugally():
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {1}
    assert gc.isenabled()


def test_a_log_moves_during_a_long_step(capsys):
    lines = []
    with logged_progress(pulse=0.01) as progress:
        progress("Fitting", 0, 3)
        progress("Fitting", 1, 3)
        while sum(line.startswith("Fitting: 1 of 3, ") for line in lines) < 2:
            time.sleep(0.01)
            lines += capsys.readouterr().err.splitlines()
    assert lines[0].startswith("Fitting: 0 of 3, ")
