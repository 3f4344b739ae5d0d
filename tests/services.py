"""Kafka and Redis for tests: one broker a run, and topics of its own for each test.

Without Apache Kafka, `kafka` is the embedded broker, and tests that need `apache_kafka` or
`redis_server` are skipped; with CI=true they fail. CLINORM_TEST_KAFKA names a running broker to use.
"""

import os
import signal
import warnings

import pytest

from benchmarks.cluster import fresh_settings, wait_for
from clinorm.stream.kafka import embedded_broker
from deploy import stack

__all__ = ["fresh_settings", "wait_for"]


def unavailable(why):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(why)


@pytest.fixture(scope="session")
def _broker(tmp_path_factory):
    """The broker's address, and why it is not Apache Kafka (None if it is)."""
    if address := os.environ.get("CLINORM_TEST_KAFKA"):
        yield address, None
        return
    server = stack.Kafka(tmp_path_factory.mktemp("kafka"))
    try:
        server.start()
    except stack.Unavailable as error:
        why = f"needs Apache Kafka: {error}"
    else:
        yield server.address, None
        server.stop(signal.SIGKILL)
        return
    if os.environ.get("CI") == "true":
        pytest.fail(why)
    warnings.warn(f"stream tests ran on the embedded broker; the rest {why}", stacklevel=1)
    with embedded_broker() as address:
        yield address, why


@pytest.fixture(scope="session")
def kafka(_broker):
    return _broker[0]


@pytest.fixture(scope="session")
def apache_kafka(_broker):
    address, why_not = _broker
    if why_not:
        unavailable(why_not)
    return address


@pytest.fixture
def redis_server(tmp_path):
    """A Redis of the test's own, with `.url`, `.stop()` and `.start()`."""
    server = stack.Redis(tmp_path / "redis")
    try:
        server.start()
    except stack.Unavailable as error:
        unavailable(f"needs Redis: {error}")
    yield server
    server.stop(signal.SIGKILL)


@pytest.fixture
def stream_settings(kafka, tmp_path):
    return fresh_settings(kafka, tmp_path)
