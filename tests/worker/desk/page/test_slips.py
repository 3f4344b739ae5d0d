"""A slip of the hand or of the network decides nothing that the coder did not see."""

from itertools import permutations

import pytest
from playwright.sync_api import expect

from tests.worker.desk.page.coder import Coder, findings

pytestmark = pytest.mark.desk


def titles(coder):
    return expect(coder.page.locator("#rows li b"))


def test_the_second_half_of_a_double_click_does_not_decide_the_next_row(coder, queue):
    queue({f"click {letter}": f"clicado {letter * 3}" for letter in "bcd"})
    coder.look_up("clicado", 1, 1, 1)
    for target, left in [(".concept", 2), ("#keys button:has-text('No code')", 1)]:
        coder.page.locator(target).first.hover()
        for clicks in (1, 2):
            coder.page.mouse.down(click_count=clicks)
            coder.page.mouse.up(click_count=clicks)
            expect(coder.page.locator("body[aria-busy=true]")).to_have_count(0)
        titles(coder).to_have_count(left)


def test_the_second_half_of_a_double_press_does_not_decide_the_next_row(coder, queue):
    queue({f"press {letter}": f"pulsado {letter * 3}" for letter in "bc"})
    coder.look_up("pulsado", 1, 1)
    coder.page.evaluate("""async () => {
        const key = {key: "1", bubbles: true};
        const press = () => document.body.dispatchEvent(new KeyboardEvent("keydown", key));
        press();
        await new Promise((done) => new MutationObserver(done).observe(document.body, {attributes: true}));
        press();
    }""")
    expect(coder.page.locator("body[aria-busy=true]")).to_have_count(0)
    titles(coder).to_have_count(1)


def test_no_group_gets_a_code_before_all_of_it_has_been_on_the_screen(coder, queue, settings):
    orders = [" ".join(words) for words in permutations(["plegado", "hombro", "codo", "rodilla"])]
    queue(dict(zip(orders, orders, strict=True)))
    coder.page.set_viewport_size({"width": 1000, "height": 640})
    coder.look_up("plegado", *[1] * len(orders))
    coder.sees("#rows .alike", "+23")
    coder.press("*", "1")
    coder.sees("#message", "Nothing is saved yet")
    coder.press("Escape", "1", "g")
    coder.sees("#message", "Nothing is saved yet")
    titles(coder).to_have_count(23)
    while coder.page.locator("#offer").is_visible():
        coder.press("g")
    findings(settings, *orders, status="coded")


def test_enter_on_a_code_that_the_thesaurus_lacks_gives_nothing(coder, queue, settings):
    queue({"typed": "tecleado"})
    coder.look_up("tecleado", 1)
    coder.press("/")
    coder.page.keyboard.insert_text("N18.2")
    coder.sees("#place", "has no code N18.2")
    coder.press("Enter", "Escape")
    coder.search("E 10,9", "E10.9")
    coder.press("Enter")
    assert findings(settings, "typed", status="coded")[0]["code"] == "E10.9"


def test_bulk_approval_takes_the_likely_rows_and_a_conflict_leaves_the_other_marks(
    coder, desk, browser, queue, settings
):
    queue({"likely": "montón bueno", "taken": "montón ajeno"})
    queue({"contact": "montón contactado"}, "not_a_diagnosis")
    queue({"zero": "montón nulo"}, score=0.0)
    coder.look_up("montón", 1, 1, 1, 1)
    coder.page.locator("#mark-all").click()
    coder.press("a")
    expect(coder.page.locator(".controls")).to_have_count(0)
    other = Coder(browser, desk, "second")
    other.look_up("montón ajeno", 1)
    other.press("n")
    other.page.close()
    coder.press("1")
    coder.sees("#message .bad", "second has just decided")
    coder.sees("#subject", "3 rows marked")
    coder.press("1")
    coder.sees("#message", "2 rows stay marked")
    assert findings(settings, "likely", status="coded")[0]["assertion"] == "present"
    findings(settings, "contact", "zero", status="review")


def test_after_a_lost_reply_a_retry_succeeds_and_undo_takes_back_that_very_step(coder, queue, settings):
    queue({"earlier": "perdido antes", "lost": "perdido luego"})
    coder.look_up("perdido antes", 1)
    coder.press("1")
    coder.look_up("perdido luego", 1)
    coder.page.route("**/api/decide", lambda route: (route.fetch(), route.abort()), times=1)
    coder.press("1")
    coder.sees("#message .bad", "may or may not be saved")
    coder.press("1")
    coder.sees("#message", "“perdido luego”: R55")
    coder.press("u")
    coder.sees("#message", "Undone: “perdido luego”")
    findings(settings, "lost", status="review")
    findings(settings, "earlier", status="coded")


def test_undo_reaches_neither_a_colleagues_new_decision_nor_the_last_coders_steps(
    coder, desk, browser, queue, settings
):
    queue({"mine": "turnos míos", "theirs": "turnos suyos", "left": "turnos dejados"})
    for text in ("dejados", "míos"):
        coder.look_up(f"turnos {text}", 1)
        coder.press("1")
    coder.go_to("Decisions")
    expect(coder.page.locator("#keys button")).to_have_text(["XMark", "UUndo selected", "?All keys"])
    other = Coder(browser, desk, "second")
    other.look_up("turnos suyos", 1)
    other.press("1")
    other.page.close()
    coder.press("u", "u")
    coder.sees("#message", "already been undone")
    coder.go_to("Queue")
    coder.page.context.clear_cookies()
    coder.sign_in("second")
    expect(coder.page.locator("#name")).to_have_value("second")
    coder.press("u")
    coder.sees("#message", "nothing of yours to undo")
    findings(settings, "mine", status="review")
    findings(settings, "theirs", "left", status="coded")


def test_letters_typed_while_a_decision_is_on_its_way_are_kept(coder, queue):
    queue({"slow": "lentitud una", "slower": "lentitud otra"})
    coder.look_up("lentitud", 1, 1)
    held = []
    coder.page.route("**/api/decide", lambda route: held.append(route), times=1)
    with coder.page.expect_request("**/api/decide"):
        coder.page.keyboard.type("1/fatiga")
    coder.sees("#options .selected", "R53.83")
    held[0].continue_()
    titles(coder).to_have_count(1)
    expect(coder.page.locator("#search")).to_have_value("fatiga")
    coder.sees("#options .selected", "R53.83")


def test_a_cancelled_comment_is_gone_and_a_reply_shows_under_its_question(coder, queue):
    queue({"asked": "preguntado", "not asked": "preguntado"}, "ambiguous_wording")
    coder.look_up("preguntado", 2)
    for text, key in [("olvídalo", "Escape"), ("¿cuál?", "Enter")]:
        coder.press("f")
        coder.page.keyboard.insert_text(text)
        coder.press(key)
    expect(coder.page.locator("#rows .count")).to_have_text(["1"])
    expect(coder.page.locator(".note.flag")).to_have_count(0)
    coder.go_to("Flagged")
    coder.look_up("preguntado", 1)
    coder.press("f")
    coder.page.keyboard.insert_text("el segundo")
    coder.press("Enter")
    expect(coder.page.locator(".note.flag p")).to_contain_text([": ¿cuál?", ": el segundo"])
