"""What a coder is shown, how far a decision reaches, and when it is refused."""

import csv
import io

import pytest

from clinorm_worker.desk.coding import deciding, export, options, views
from clinorm_worker.desk.coding.deciding import Choice, Conflict, Refused
from clinorm_worker.desk.store import audit
from tests.clinorm.decisions.models import CATEGORY
from tests.worker.desk.bench import Bench


def fill(bench, *texts):
    for number, text in enumerate(texts):
        bench.arrive(f"e{number}", text)
    return bench.rows()


def test_the_queue_has_a_row_for_each_wording_the_most_frequent_first(bench):
    rows = fill(bench, "turno para el martes", "soponcio", "hta", "SOPONCIO", "niega soponcio")
    assert [(row["text"], row["count"]) for row in rows] == [("soponcio", 3), ("turno para el martes", 1)]
    assert all(row["why"] for row in rows)
    assert [example["parts"] for example in rows[0]["examples"]][:2] == [
        ["", "soponcio", ""],
        ["niega ", "soponcio", ""],
    ]
    assert [row["text"] for row in bench.rows(text="MARTES turno")] == ["turno para el martes"]
    assert (views.status(bench.desk)["waiting"], views.status(bench.desk)["queue"]) == (4, 2)


def test_pages_hold_every_row_once(bench):
    fill(bench, *(f"soponcio {number}x" for number in range(views.PAGE + 5)))
    assert (
        len({row["key"] for offset in (0, views.PAGE) for row in bench.rows(offset=offset)}) == views.PAGE + 5
    )


def test_a_candidate_shows_the_words_that_differ_and_a_retired_one_is_left_out(normalizer):
    offered = [
        {"code": code, "score": 0.5, "matched": "otitis externa derecha"} for code in ("gone", "H60.91")
    ]
    [shown] = options.candidates("OTÍTIS externa, izq", {"candidates": offered}, [], normalizer)
    assert shown["missing"] == ["izq"]
    assert shown["matched"] == [("otitis externa", False), ("derecha", True)]


@pytest.mark.parametrize(("text", "code"), [("sincope", "R55"), ("j45909", "J45.909"), ("e10", "E10.9")])
def test_search_finds_concepts_by_term_and_by_code(normalizer, text, code):
    assert options.search(text, normalizer)[0]["code"] == code


def test_a_category_is_shown_as_a_parent_and_leads_to_its_codes_but_cannot_be_given(db, later):
    found = {option["code"]: option for option in options.search(CATEGORY, later)}
    assert found["R55"]["parents"] == [{"code": CATEGORY, "display": "síntomas generales"}]
    assert not found[CATEGORY]["selectable"]
    bench = Bench(db, later)
    with pytest.raises(Refused, match="is a category"):
        bench.decide(fill(bench, "turno para el martes")[0], CATEGORY)


def test_a_short_form_is_decided_for_one_entry_unless_the_coder_says_otherwise(bench):
    [row] = fill(bench, "od", "od", "od")
    bench.decide(row, "H66.91")
    assert bench.codes() == {"e0": ["H66.91"]}
    bench.decide(bench.rows()[0], "H60.91", alone=False)
    assert bench.codes() == {"e1": ["H60.91"], "e2": ["H60.91"]}


@pytest.mark.parametrize(
    ("text", "codes", "fields"),
    [
        ("contacto con asma", [], {}),
        ("madre con asma", ["Z83.3"], {}),
        ("asma?", ["H40.009"], {}),
        ("asma?", ["R55"], {"assertion": "negated"}),
    ],
)
def test_a_decision_that_rests_on_the_words_around_a_wording_reaches_only_entries_with_them(
    bench, text, codes, fields
):
    rows = fill(bench, text, text.upper(), "asma") or bench.rows("coded")
    assert bench.decide(rows[0], *codes, **fields).scope == "phrase"
    assert set(bench.sent()) == {"e0", "e1"}
    assert bench.desk.journal.log.history() == {}


def test_changing_the_code_of_a_corrected_phrase_keeps_its_assertion(bench):
    bench.decide(fill(bench, "soponcio")[0], "R55", assertion="history")
    bench.decide(bench.rows("coded")[0], "R42")
    [finding] = bench.sent()["e0"]["findings"]
    assert (finding["assertion"], finding["about"]["code"], finding["code"]) == ("history", "R42", None)


def test_the_second_coder_on_a_row_is_told_who_decided_what(bench):
    [row] = fill(bench, "soponcio")
    bench.decide(row, "R55")
    with pytest.raises(Conflict, match="first has just coded “soponcio” as R55"):
        bench.decide(row, "R42", author="second")
    assert bench.codes() == {"e0": ["R55"]}


def test_two_coders_on_different_entries_of_a_row_do_not_clash(bench):
    [row] = fill(bench, "od", "od")
    bench.decide(row, "H66.91")
    bench.decide(row, "H60.91", entry=row["examples"][1], author="second")
    with pytest.raises(Conflict):
        bench.decide(row, "H60.91", author="second")


def test_a_decision_on_an_entry_that_has_changed_is_a_conflict(bench):
    [row] = fill(bench, "od")
    bench.arrive("e0", "oi", revision=2)
    with pytest.raises(Conflict, match="changed or withdrawn"):
        bench.decide(row, "H66.91")


def test_a_bulk_decision_is_all_or_nothing(bench):
    rows = fill(bench, "soponcio", "turno para el martes")
    choices = [
        Choice(action="code", text=row["text"], seen=0, codes=[code])
        for row, code in zip(rows, ["R55", "XX"], strict=True)
    ]
    with pytest.raises(Refused, match="no code XX"):
        deciding.decide(bench.desk, choices, "first")
    assert (len(bench.rows()), bench.rows("decisions")) == (2, [])


def test_a_decision_is_undone_once(bench):
    made = bench.decide(fill(bench, "soponcio")[0], "R55")
    bench.undo(made)
    with pytest.raises(Conflict, match="already undone"):
        bench.undo(made)


def test_a_flag_sets_a_row_aside_until_it_is_undone_or_decided(bench):
    flag = bench.decide(fill(bench, "soponcio")[0], action="flag", comment="¿síncope o mareo?")
    assert (bench.rows(), bench.sent(), views.status(bench.desk)["waiting"]) == ([], {}, 1)
    [row] = bench.rows("flagged")
    assert row["flag"]["comment"] == "¿síncope o mareo?"
    made = bench.decide(row, "R55")
    assert bench.rows("flagged") == []
    bench.undo(made)
    assert len(bench.rows("flagged")) == 1
    bench.undo(flag)
    assert (len(bench.rows()), bench.rows("flagged")) == (1, [])


def test_the_audit_gives_a_precision_that_counts_every_sampled_use_of_a_corrected_wording(db, normalizer):
    bench = Bench(db, normalizer, audit_rate=1.0)
    fill(bench, "hta", "asma", "epoc", "epoc", "soponcio")
    hta, asma, epoc, _ = bench.rows("audit")
    bench.decide(hta, "I10")
    wrong_assertion = bench.decide(asma, "J45.909", assertion="negated")
    bench.decide(epoc, "J44.1", alone=False)
    assert bench.rows("audit") == []
    assert bench.desk.audit.precision() == pytest.approx(
        {"right": 1, "judged": 4, "low": 0.0456, "high": 0.6994}, abs=1e-4
    )
    bench.undo(wrong_assertion)
    assert [row["text"] for row in bench.rows("audit")] == ["asma"]
    bench.sent()
    bench.desk.entries.purge(float("inf"), 100)
    assert (bench.rows("audit"), bench.desk.audit.precision()["judged"]) == ([], 3)


def test_the_audit_draws_about_its_share_and_stays_small(db, normalizer):
    bench = Bench(db, normalizer, audit_rate=0.1)
    fill(bench, *["hta"] * 500)
    assert 30 <= bench.desk.audit.open() <= 70
    fill(bench, *["hta"] * 1500)
    assert bench.desk.audit.open() == audit.MOST_OPEN


def test_the_export_has_every_decision_and_no_cell_that_a_spreadsheet_would_run(bench):
    row = fill(bench, "soponcio")[0]
    bench.undo(bench.decide(row, "R55", "R42", author="@cmd", comment='=HYPERLINK("x");=1'))
    data = b"".join(export.as_csv(bench.desk))
    lines = list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))
    assert [(line["code"], line["display"], line["state"]) for line in lines[:2]] == [
        ("R55", "síncope", "undone"),
        ("R42", "mareo", "undone"),
    ]
    assert (lines[0]["author"], lines[0]["comment"]) == ("'@cmd", '\'=HYPERLINK("x");=1')
    assert (lines[2]["action"], lines[2]["undoes"]) == ("undo", lines[0]["id"])
