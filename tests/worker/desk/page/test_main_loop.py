"""The page in headless Chromium, worked by keyboard alone, with a real desk, worker and broker."""

import os

import pytest
from playwright.sync_api import expect

from clinorm.stream.decisions.topic import read_decisions
from clinorm.stream.registry import Registry
from clinorm_worker.commands.send import send_entries
from tests.clinorm.decisions.models import retrained
from tests.services import wait_for
from tests.worker.desk.page.coder import Coder, findings
from tests.worker.desk.running import Process, publish, records

pytestmark = pytest.mark.desk

MARKUP = "<img src=x onerror=alert(1)><b>zzz</b>"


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
        texts = {"plain": "jamacuco", "negated": "niega Jamacuco", "variant": "jamacuco leve"}
        send_entries(settings, [{"id": key, "text": text} for key, text in texts.items()])
        coder.look_up("jamacuco", 2, 1)
        coder.search("sincope", "R55")
        coder.press("Enter")
        coder.sees("#message", "R55 síncope, for every entry with this wording")

        plain, negated = findings(settings, "plain", "negated", status="coded")
        assert (plain["code"], negated["code"], negated["about"]["code"]) == ("R55", None, "R55")
        directly = sent_until("JAMACUCO", lambda result: result["status"] == "coded")
        assert (directly["sequence"], directly["findings"][0]["decision"]) == (0, plain["decision"])

        lessons = {
            key: row for key, row in read_decisions(settings).history().items() if key == plain["decision"]
        }
        model = retrained(lessons)
        Registry(settings.models, None).deploy(model.to_bytes())
        variant = sent_until("jamacuco leve", lambda result: result["model"] == model.manifest["id"])
        assert (variant["findings"][0]["code"], variant["findings"][0]["decision"]) == ("R55", None)

        coder.page.reload()
        coder.sees("#name:disabled", "")
        findings(settings, "variant", status="coded")  # it waited, and the new model has answered it
        coder.press("u")
        coder.sees("#message", "Undone")
        findings(settings, "plain", "negated", directly["id"], variant["id"], status="review")
        sent_until("jamacuco", lambda result: result["findings"][0]["reason"] == "decision_undone")


def test_one_key_approves_a_candidate_and_a_second_coder_gets_a_conflict(
    coder, browser, desk, settings, later
):
    publish(settings, later, {"ear": "pupa rara izquierda"})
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


def test_markup_in_an_entry_a_comment_or_an_id_shows_as_text(coder, settings, later):
    publish(settings, later, {MARKUP: MARKUP})
    coder.look_up("zzz", 1)
    expect(coder.page.locator(".examples .text")).to_have_text(MARKUP)
    coder.press("f")
    coder.page.keyboard.insert_text(MARKUP)
    coder.press("Enter", "ArrowRight")
    coder.sees(".note.flag", MARKUP)
    coder.go_to("Decisions")
    coder.sees(".facts dd", MARKUP)
    expect(coder.page.locator("main img, main b b")).to_have_count(0)


def test_several_codes_and_a_corrected_assertion_for_one_entry_alone(coder, settings, queue):
    queue({"one": "chungo del todo", "other": "chungo del todo"})
    coder.look_up("chungo", 2)
    coder.press("e", "s", "a", "m")
    chosen = coder.page.locator(".examples .current small").inner_text().split()[-1]
    for text, code in [("sincope", "R55"), ("fatiga", "R53.83")]:
        coder.search(text, code)
        coder.press("Enter")
    coder.press("Enter")
    answered = findings(settings, chosen, status="coded")
    assert [(f["about"]["code"], f["assertion"]) for f in answered] == [
        ("R55", "suspected"),
        ("R53.83", "suspected"),
    ]
    expect(coder.page.locator("#rows .count")).to_have_text(["1"])


def test_marked_rows_are_decided_and_undone_together(coder, settings, later):
    ids = {"form": "papeleo del seguro", "leave": "papeleo laboral"}
    publish(settings, later, ids)
    coder.look_up("papeleo", 1, 1)
    coder.press("x", "x", "n")
    findings(settings, *ids, status="no_code")
    coder.page.keyboard.press("u")
    coder.sees("#confirm", "Undo 2 decisions?")
    coder.press("Enter")
    findings(settings, *ids, status="review")


def test_an_audit_shows_the_precision_and_decisions_can_be_exported(coder, settings, later):
    publish(settings, later, {"audited": "glaucoma"})
    coder.press("ArrowRight", "ArrowRight")
    coder.look_up("glaucoma")
    coder.sees("#subject", "The model chose H40.9")
    coder.press("1")
    coder.sees("#figures", "Precision: 1 of 1100% 20.6% to 100%")
    coder.press("ArrowRight", "ArrowRight")
    with coder.page.expect_download() as download:
        coder.page.get_by_text("Export all as CSV").press("Enter")
    assert '"glaucoma","H40.9"' in download.value.path().read_text("utf-8-sig")
