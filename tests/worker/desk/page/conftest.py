"""One desk on a real broker serves all these tests, so each uses wordings of its own."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from clinorm.stream.registry import Registry
from clinorm_worker.desk.web import users
from tests.clinorm.decisions.models import later_model
from tests.services import fresh_settings, unavailable
from tests.worker.desk.bench import waiting
from tests.worker.desk.page.coder import PASSWORD, Coder
from tests.worker.desk.running import RunningDesk, publish_results


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        unavailable("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def settings(kafka, tmp_path_factory, cached_model):
    settings = fresh_settings(kafka, tmp_path_factory.mktemp("page"))
    Registry(settings.models, None).deploy(later_model(cached_model).read_bytes())
    return settings


@pytest.fixture(scope="session")
def desk(settings):
    folder = settings.models.parent
    for name in ("first", "second"):
        users.add(folder / "users", name, PASSWORD)
    with RunningDesk(settings, folder, "--desk-users", folder / "users", "--desk-audit-rate", 1) as desk:
        yield desk


@pytest.fixture
def coder(browser, desk):
    coder = Coder(browser, desk, "first")
    yield coder
    coder.page.close()
    assert coder.problems == []


@pytest.fixture
def queue(settings, later):
    """Publishes texts, by id, as waiting for one reason and with R55 as their candidate."""

    def queue(texts, reason="low_confidence", score=0.9, **fields):
        publish_results(settings, [waiting(later, *entry, reason, score) | fields for entry in texts.items()])

    return queue
