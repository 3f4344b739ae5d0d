"""What the page gives a coder: their language, the classification, groups, and room for the candidates."""

import socket

import pytest
from playwright.sync_api import expect

from tests.services import fresh_settings
from tests.worker.desk.bench import holding_back
from tests.worker.desk.page.coder import Coder, findings
from tests.worker.desk.running import RunningDesk, publish_results

pytestmark = pytest.mark.desk


def test_the_page_follows_the_browsers_language_until_it_is_switched(browser, desk, queue):
    queue({"spoken": "hablado"}, "tie", assertion="suspected")
    coder = Coder(browser, desk, "first", locale="es-PE")
    coder.look_up("hablado", 1)
    coder.sees(".note.why", "Dos conceptos encajan")
    coder.sees(".given", "estado del emisorsospecha")
    coder.press("n")
    coder.go_to("Decisiones")
    with coder.page.expect_download() as download:
        coder.page.get_by_text("Exportar todo").click()
    exported = download.value.path().read_text("utf-8-sig")
    assert exported.startswith('"id";"fecha"')
    assert '"sin código";"vigente";"expresión";"hablado";"";""' in exported
    assert coder.page.title() == "Mesa de revisión de clinorm"
    coder.page.select_option("#language", "fr")
    coder.sees("#views", "Décisions")
    coder.page.reload()
    coder.go_to("Bilan")
    coder.sees("figure.reasons", "Deux concepts conviennent")
    coder.sees("figure.coders", "first")
    assert coder.problems == []
    coder.page.close()


def test_two_wrong_of_448_do_not_read_as_a_precision_of_100(coder):
    precision = {"right": 446, "judged": 448, "low": 0.9838, "high": 0.9988}
    coder.page.route(
        "**/api/status", lambda route: route.fulfill(json=route.fetch().json() | {"precision": precision})
    )
    coder.sees("#figures", "446 of 44899.5% 98.3% to 99.8%")
    coder.page.unroute_all(behavior="ignoreErrors")


def test_a_desk_that_starts_while_kafka_is_away_says_so_and_does_not_call_the_queue_empty(browser, tmp_path):
    with socket.socket() as away:
        away.bind(("127.0.0.1", 0))
        settings = fresh_settings(f"127.0.0.1:{away.getsockname()[1]}", tmp_path)
        with RunningDesk(settings, tmp_path) as desk, browser.new_page(locale="es") as page:
            page.goto(desk.url)
            expect(page.locator("#trouble")).to_contain_text("tiene que leer de Kafka")
            expect(page.locator("#rows")).to_have_text("Aún sin cargar.")
            assert "clinorm_desk_unsent 0" in page.request.get(f"{desk.url}metrics").text()


def test_wordings_that_are_alike_are_confirmed_together_but_for_one_that_is_unticked(coder, queue, settings):
    queue(
        {
            "head": "pachucho del hombro",
            "again": "pachucho del hombro",
            "order": "hombro pachucho",
            "typo": "pachucho de hmobro",
        }
    )
    coder.look_up("pachucho", 2, 1, 1)
    coder.sees("#rows .alike", "+2")
    coder.press("1")
    coder.page.locator("#offer label", has_text="hmobro").click()
    coder.press("g")
    assert {finding["code"] for finding in findings(settings, "head", "order", status="coded")} == {"R55"}
    expect(coder.page.locator("#rows li b")).to_have_text(["pachucho de hmobro"])


def test_a_correction_says_how_many_keep_their_own_answer_and_offers_to_change_them(coder, queue, settings):
    queue({"lca 1": "lca", "lca 2": "lca"})
    coder.look_up("lca", 2)
    coder.press("1", "1")
    coder.go_to("Coded")
    coder.look_up("lca", 1, 1)
    coder.press("s")
    coder.search("fatiga", "R53.83")
    coder.press("Enter")
    coder.sees("#message", "1 other entry or phrase keeps its own answer")
    coder.press("g")
    expect(coder.page.locator("#rows small")).to_contain_text(["R53.83", "R53.83"])


def test_what_was_held_back_comes_up_with_the_whole_entry_after_the_part_that_held_it(coder, settings, later):
    publish_results(settings, [holding_back(later, "held", "asma", "jerigonza")])
    coder.look_up("jerigonza", 1)
    coder.sees(".others", "asma held back")
    coder.press("n")
    coder.sees(".others", "jerigonza no code")
    coder.press("a", "1")
    assert [f["assertion"] for f in findings(settings, "held", status="coded")] == ["suspected", "present"]


def test_a_coder_reaches_every_entry_of_a_row_and_walks_the_classification(coder, queue, settings):
    queue({f"many {number}": "numeroso" for number in range(10)}, "ambiguous_wording", patient={"age": 81})
    coder.look_up("numeroso", 10)
    coder.press(*"e" * 9)
    coder.sees("#subject", "Entry 10 of 10")
    coder.sees(".given", "patient age81")
    entry_id = coder.page.locator(".examples .current small").get_attribute("title")
    coder.search("sincope", "R55")
    coder.press("ArrowRight", "ArrowLeft")
    coder.sees("#options .selected", "category")
    coder.press("ArrowRight")
    code = coder.page.locator("#options .selected code").inner_text()
    coder.press("Enter")
    assert findings(settings, entry_id, status="coded")[0]["code"] == code


def test_a_long_wording_in_a_narrow_window_leaves_the_candidates_in_sight(coder, queue):
    queue({"long": "larguísimo " * 85})
    coder.page.set_viewport_size({"width": 600, "height": 700})
    coder.page.locator("#filter").fill("long")
    coder.sees("#subject", "larguísimo")
    expect(coder.page.locator(".concept").first).to_be_in_viewport(ratio=1)
