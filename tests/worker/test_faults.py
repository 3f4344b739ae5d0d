"""The fault suite at a small size. Faults mostly wait, so several run side by side."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.faults.catalogue import FAULTS
from benchmarks.faults.run import Plan, run_fault
from deploy import stack
from tests import sample
from tests.services import unavailable

pytestmark = pytest.mark.faults

SIDE_BY_SIDE = 4
# Another fault here, or a quicker test elsewhere, goes through all that these do.
LEFT_TO_THE_FULL_SUITE = {
    "broker_restarted",
    "other_pipeline_deploys",
    "redis_flushed",
    "swelling_input",
    "unreadable_corrections",
    "worker_frozen",
    "worker_killed",
    "worker_terminated",
}
SHORT_TIMEOUTS = {"CLINORM_RDKAFKA_SESSION_TIMEOUT_MS": "6000", "CLINORM_RDKAFKA_MESSAGE_TIMEOUT_MS": "4000"}


@pytest.fixture(scope="module")
def outcomes(request, apache_kafka, model_path, second_model_path, tmp_path_factory):
    try:
        stack.program("redis-server")
    except stack.Unavailable as error:
        unavailable(f"needs Redis: {error}")
    texts = sample.ENTRIES.read_text("utf-8").splitlines()
    plan = Plan(apache_kafka, [model_path, second_model_path], texts, 2000, 200, SHORT_TIMEOUTS)
    chosen = [
        item.callspec.params["fault"] for item in request.session.items if item.module is request.module
    ]
    pool = ThreadPoolExecutor(SIDE_BY_SIDE)
    yield {name: pool.submit(run_fault, FAULTS[name], plan, tmp_path_factory.mktemp(name)) for name in chosen}
    pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("fault", [name for name in FAULTS if name not in LEFT_TO_THE_FULL_SUITE])
def test_no_entry_is_lost_or_changed(outcomes, fault):
    outcome = outcomes[fault].result()
    assert outcome.entries >= 2000
    assert (outcome.lost, outcome.wrong) == (0, 0)
