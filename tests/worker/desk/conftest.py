import pytest

from tests.worker.desk.bench import Bench
from worker.desk import database


@pytest.fixture
def db(tmp_path):
    with database.opened(tmp_path / "desk.db") as db:
        yield db


@pytest.fixture
def bench(db, normalizer):
    return Bench(db, normalizer)
