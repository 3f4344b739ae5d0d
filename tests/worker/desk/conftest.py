import pytest

from clinorm import Normalizer
from clinorm_worker.desk.store import database
from tests.clinorm.decisions.models import later_model
from tests.worker.desk.bench import Bench


@pytest.fixture
def db(tmp_path):
    with database.opened(tmp_path / "desk.db") as db:
        yield db


@pytest.fixture
def bench(db, normalizer):
    return Bench(db, normalizer)


@pytest.fixture(scope="session")
def later(cached_model):
    return Normalizer.load(later_model(cached_model))
