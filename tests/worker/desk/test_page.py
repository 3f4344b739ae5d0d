"""The page in headless Chromium, worked by keyboard alone, with a real desk, worker and broker."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from clinorm.stream.decisions.topic import read_decisions
from clinorm.stream.registry import Registry
from clinorm_worker.commands.send import send_entries
from clinorm_worker.desk.web import users
from tests.clinorm.decisions.models import retrained
from tests.services import fresh_settings, unavailable, wait_for
from tests.worker.desk.running import Process, RunningDesk, current, publish, records

pytestmark = pytest.mark.desk
expect.set_options(timeout=60_000)

PASSWORD = "a long enough password"
MARKUP = "<img src=x onerror=alert(1)><b>zzz</b>"


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        unavailable("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def settings(kafka, tmp_path_factory, model_path):
    settings = fresh_settings(kafka, tmp_path_factory.mktemp("page"))
    Registry(settings.models, None).deploy(model_path.read_bytes())
    return settings


@pytest.fixture(scope="module")
def desk(settings):
    folder = settings.models.parent
    for name in ("first", "second"):
        users.add(folder / "users", name, PASSWORD)
    with RunningDesk(settings, folder, "--desk-users", folder / "users", "--desk-audit-rate", 1) as desk:
        yield desk


class Coder:
    def __init__(self, browser, desk, name):
        self.page = browser.new_page()
        self.problems = []
        self.page.on("pageerror", lambda error: self.problems.append(error))
        self.page.on("dialog", lambda dialog: self.problems.append(dialog))
        self.page.on("request", lambda r: r.url.startswith(desk.url) or self.problems.append(r.url))
        self.page.goto(desk.url)
        expect(self.page.locator("#sign-in")).to_be_visible()
        for text, key in [(name, "Tab"), (PASSWORD, "Enter")]:
            self.page.keyboard.insert_text(text)
            self.page.keyboard.press(key)
        self.sees("#rows li", "")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            expect(self.page.locator("body[aria-busy=true]")).to_have_count(0)

    def sees(self, selector, text):
        expect(self.page.locator(selector).filter(has_text=text).first).to_be_visible()

    def look_up(self, text, *counts):
        """Narrows the list, until it has rows with these numbers of entries."""
        self.press("l")
        self.page.keyboard.insert_text(text)
        self.press("Enter")
        expect(self.page.locator("#rows .count")).to_have_text([str(count) for count in counts])
        self.press(
            "l", "Enter"
        )  # rows that came one by one have moved the selection; this puts it on the first

    def search(self, text, code):
        self.press("/")
        self.page.keyboard.insert_text(text)
        self.sees("#options .selected", code)


@pytest.fixture
def coder(browser, desk):
    coder = Coder(browser, desk, "first")
    yield coder
    coder.page.close()
    assert coder.problems == []


def findings(settings, *ids, status):
    """Waits until the entries have that status on `problem-normalized`."""

    def there():
        results = current(settings)
        return all(results.get(i, {}).get("status") == status for i in ids) and results

    results = wait_for(there)
    return [finding for entry_id in ids for finding in results[entry_id]["findings"]]


def test_a_decision_answers_the_queue_then_workers_then_teaches_a_model_and_undo_reverses_it(
    coder, settings, tmp_path
):
    def sent_until(text, wanted):
        """A worker hears of a decision or a model a moment after the test does, so the entry is repeated."""

        def answered():
            send_entries(settings, [{"id": (entry_id := os.urandom(4).hex()), "text": text}])
            first = wait_for(
                lambda: [r for r in records(settings, settings.normalized_topic) if r["id"] == entry_id]
            )[0]
            return wanted(first) and first

        return wait_for(answered)

    with Process(settings, tmp_path / "worker.log", "worker"):
        texts = {"plain": "soponcio", "negated": "niega Soponcio", "variant": "soponcios"}
        send_entries(settings, [{"id": key, "text": text} for key, text in texts.items()])
        coder.look_up("soponcio", 2, 1)
        coder.search("sincope", "R55")
        coder.press("Enter")
        coder.sees("#message", "R55 síncope, for every entry with this wording")

        plain, negated = findings(settings, "plain", "negated", status="coded")
        assert (plain["code"], negated["code"], negated["about"]["code"]) == ("R55", None, "R55")
        directly = sent_until("SOPONCIO", lambda result: result["status"] == "coded")
        assert (directly["sequence"], directly["findings"][0]["decision"]) == (0, plain["decision"])

        lessons = {
            key: row for key, row in read_decisions(settings).history().items() if key == plain["decision"]
        }
        model = retrained(lessons)
        Registry(settings.models, None).deploy(model.to_bytes())
        variant = sent_until("soponcios", lambda result: result["model"] == model.manifest["id"])
        assert (variant["findings"][0]["code"], variant["findings"][0]["decision"]) == ("R55", None)

        coder.page.reload()
        coder.sees("#rows li", "soponcios")
        coder.press("u")
        coder.sees("#message", "Undone")
        findings(settings, "plain", "negated", directly["id"], variant["id"], status="review")
        sent_until("soponcio", lambda result: result["findings"][0]["reason"] == "decision_undone")


def test_one_key_approves_a_candidate_and_a_second_coder_gets_a_conflict(
    coder, browser, desk, settings, normalizer
):
    publish(settings, normalizer, {"ear": "pupa rara izquierda"})
    other = Coder(browser, desk, "second")
    for each in (coder, other):
        each.look_up("pupa", 1)
    shown = coder.page.locator(".concept code").first.inner_text()
    coder.press("1")
    other.press("2")
    other.sees("#message .bad", f"first has just coded “pupa rara izquierda” as {shown}")
    [finding] = findings(settings, "ear", status="coded")
    assert (finding["code"], finding["laterality"]) == (shown, "left")
    other.page.close()


def test_markup_in_an_entry_a_comment_or_an_id_shows_as_text(coder, settings, normalizer):
    publish(settings, normalizer, {MARKUP: MARKUP})
    coder.look_up("zzz", 1)
    expect(coder.page.locator(".examples .text")).to_have_text(MARKUP)
    coder.press("f")
    coder.page.keyboard.insert_text(MARKUP)
    coder.press("Enter", "ArrowRight")
    coder.sees(".note.flag", MARKUP)
    coder.press("ArrowLeft", "ArrowLeft")
    coder.sees(".facts dd", MARKUP)
    expect(coder.page.locator("main img, main b b")).to_have_count(0)


def test_several_codes_and_a_corrected_assertion_for_one_entry_alone(coder, settings, normalizer):
    publish(settings, normalizer, {"one": "chungo del todo", "other": "chungo del todo"})
    coder.look_up("chungo", 2)
    coder.press("e", "s", "a", "m")
    chosen = coder.page.locator(".examples .current small").inner_text().split()[-1]
    for text, code in [("mareo", "R42"), ("fatiga", "R53.83")]:
        coder.search(text, code)
        coder.press("Enter")
    coder.press("Enter")
    answered = findings(settings, chosen, status="coded")
    assert [(f["about"]["code"], f["assertion"]) for f in answered] == [
        ("R42", "suspected"),
        ("R53.83", "suspected"),
    ]
    expect(coder.page.locator("#rows .count")).to_have_text(["1"])


def test_marked_rows_are_decided_and_undone_together(coder, settings, normalizer):
    ids = {"form": "papeleo del seguro", "leave": "papeleo laboral"}
    publish(settings, normalizer, ids)
    coder.look_up("papeleo", 1, 1)
    coder.press("x", "x", "n")
    findings(settings, *ids, status="no_code")
    coder.press("u")
    findings(settings, *ids, status="review")


def test_an_audit_shows_the_precision_and_decisions_can_be_exported(coder, settings, normalizer):
    publish(settings, normalizer, {"audited": "glaucoma"})
    coder.press("ArrowRight", "ArrowRight")
    coder.look_up("glaucoma")
    coder.sees("#subject", "The model chose H40.9")
    coder.press("1")
    coder.sees("#figures", "Precision, 1 audited100% 21% to 100%")
    coder.press("ArrowRight", "ArrowRight")
    with coder.page.expect_download() as download:
        coder.page.get_by_text("Export all as CSV").press("Enter")
    assert '"glaucoma","H40.9"' in download.value.path().read_text("utf-8-sig")
