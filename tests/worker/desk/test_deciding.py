"""How far a decision reaches, and when it is refused."""

import csv
import io

import pytest

from clinorm_worker.desk.coding import deciding, export, options, undoing
from clinorm_worker.desk.refusals import Conflict, Refused
from clinorm_worker.desk.store import audit
from clinorm_worker.desk.web.languages import phrases
from tests.clinorm.decisions.models import CATEGORY
from tests.worker.desk.bench import Bench, choice, waiting

STEP = "a" * 32


def test_a_category_cannot_be_given(db, later):
    bench = Bench(db, later)
    with pytest.raises(Refused, match="category"):
        bench.decide(bench.fill("turno para el martes")[0], CATEGORY)


def test_a_short_form_is_decided_for_one_entry_unless_the_coder_says_otherwise(bench):
    [row] = bench.fill("od", "od", "od")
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
    rows = bench.fill(text, text.upper(), "asma") or bench.rows("coded")
    assert bench.decide(rows[0], *codes, **fields).scope == "phrase"
    assert set(bench.sent()) == {"e0", "e1"}
    assert bench.desk.journal.log.history() == {}


def test_changing_the_code_of_a_corrected_phrase_keeps_its_assertion(bench):
    bench.decide(bench.fill("soponcio")[0], "R55", assertion="history")
    bench.decide(bench.rows("coded")[0], "R42")
    [finding] = bench.sent()["e0"]["findings"]
    assert (finding["assertion"], finding["about"]["code"], finding["code"]) == ("history", "R42", None)


def test_the_second_coder_on_a_row_is_told_who_decided_what(bench):
    [row] = bench.fill("soponcio")
    bench.decide(row, "R55")
    with pytest.raises(Conflict, match="rival_code") as refused:
        bench.decide(row, "R42", author="second")
    assert refused.value.details == {"author": "first", "text": "soponcio", "codes": "R55"}
    assert bench.codes() == {"e0": ["R55"]}


def test_two_coders_on_different_entries_of_a_row_do_not_clash(bench):
    [row] = bench.fill("od", "od")
    bench.decide(row, "H66.91")
    bench.decide(row, "H60.91", entry=row["examples"][1], author="second")
    with pytest.raises(Conflict):
        bench.decide(row, "H60.91", author="second")


@pytest.mark.parametrize("text", ["oi", "od"])
def test_a_decision_on_an_entry_that_has_changed_is_a_conflict(bench, text):
    [row] = bench.fill("od")
    bench.arrive("e0", text, revision=2)
    with pytest.raises(Conflict, match="entry_changed"):
        bench.decide(row, "H66.91")


@pytest.mark.parametrize(
    ("text", "reason", "score", "fields"),
    [
        ("soponcio", "low_confidence", 0.0, {"action": "approve"}),
        ("soponcio", "different_side", 0.9, {"action": "approve"}),
        ("soponcio", "not_a_diagnosis", 0.9, {"action": "approve"}),
        ("soponcio", "other_person", 0.9, {}),
        ("soponcio", "held_back", 0.9, {}),
        ("od", "low_confidence", 0.9, {}),
        ("niega soponcio", "low_confidence", 0.9, {"assertion": "present"}),
    ],
)
def test_in_bulk_nothing_is_saved_if_one_row_needs_a_look_of_its_own(bench, text, reason, score, fields):
    bench.waits("likely", "patatús", "low_confidence", 0.9)
    bench.waits("doubtful", text, reason, score)
    likely, doubtful = bench.rows()
    approval = choice(likely, "R55", action="approve")
    with pytest.raises(Refused):
        deciding.decide(bench.desk, [approval, choice(doubtful, "R55", **fields)], "first")
    assert bench.sent() == {}
    deciding.decide(bench.desk, [approval], "first", in_bulk=True)
    assert bench.codes() == {"likely": ["R55"]}


def test_a_step_that_is_sent_again_is_saved_once_and_only_its_coder_can_undo_it_as_a_step(bench):
    choices = [choice(bench.fill("soponcio")[0], "R55")]
    made, again = (deciding.decide(bench.desk, choices, "first", STEP) for _ in range(2))
    assert made == again and len(bench.rows("decisions")) == 1
    assert undoing.standing_of_step(bench.desk, STEP, "first") == [made[0].id]
    with pytest.raises(Refused, match="never_saved"):
        undoing.standing_of_step(bench.desk, STEP, "second")


def test_an_answer_under_a_status_that_was_not_understood_is_for_that_entry_and_that_status(bench):
    for entry_id in "ab":
        bench.waits(entry_id, "soponcio", "unknown_status", unknown_status="R/O")
    [row] = bench.rows()
    assert row["examples"][0]["given"] == [("unknown_status", "", "R/O")]
    bench.decide(row, "R55", alone=False)
    assert bench.codes() == {"a": ["R55"]}
    bench.waits("a", "soponcio", "unknown_status", unknown_status="Descartado", revision=2)
    assert (bench.sent(), bench.rows()[0]["count"]) == ({}, 2)


def test_a_decision_is_undone_once(bench):
    made = bench.decide(bench.fill("soponcio")[0], "R55")
    bench.undo(made)
    with pytest.raises(Conflict, match="already_undone"):
        bench.undo(made)


def test_a_flag_sets_a_row_aside_until_it_is_undone_or_decided_and_a_reply_keeps_the_question(bench):
    flag = bench.decide(bench.fill("soponcio", "soponcio")[0], action="flag", comment="¿síncope o mareo?")
    assert (bench.rows(), bench.sent(), bench.status()["waiting"], bench.status()["queue"]) == ([], {}, 2, 0)
    reply = bench.decide(
        bench.rows("flagged")[0], action="flag", comment="síncope", replies_to=flag.id, alone=True
    )
    [row] = bench.rows("flagged")
    assert [flag["comment"] for flag in row["flags"]] == ["¿síncope o mareo?", "síncope"]
    made = bench.decide(row, "R55")
    assert bench.rows("flagged") == []
    bench.undo(made)
    assert len(bench.rows("flagged")) == 1
    bench.undo(flag)
    bench.undo(reply)
    assert (len(bench.rows()), bench.rows("flagged")) == (1, [])


def test_a_flag_on_an_entry_stays_with_that_entry_whatever_is_decided_for_the_others(bench):
    bench.decide(bench.fill("od", "od", "od")[0], action="flag", comment="ver historia")
    [row] = bench.rows()
    assert [(example["id"], example["flags"]) for example in row["examples"]] == [("e1", []), ("e2", [])]
    bench.decide(row, "H66.91")
    bench.decide(bench.rows()[0], "H60.91", alone=False)
    assert set(bench.sent()) == {"e1", "e2"}
    [row] = bench.rows("flagged")
    assert (row["examples"][0]["id"], row["flags"][0]["comment"]) == ("e0", "ver historia")
    bench.decide(row, "H60.91", alone=False)
    assert (bench.codes()["e0"], bench.status()["flagged"]) == (["H60.91"], 0)


def test_the_audit_gives_a_precision_that_counts_every_sampled_use_of_a_corrected_wording(db, normalizer):
    bench = Bench(db, normalizer, audit_rate=1.0)
    bench.fill("hta", "asma", "epoc", "epoc", "soponcio")
    hta, asma, epoc, _ = bench.rows("audit")
    bench.decide(hta, "I10")
    wrong_assertion = bench.decide(asma, "J45.909", assertion="negated")
    bench.decide(epoc, "J44.1", alone=False)
    assert bench.rows("audit") == []
    assert bench.desk.audit.precision() == pytest.approx(
        {"right": 1, "judged": 4, "low": 0.0456, "high": 0.6994}, abs=1e-4
    )
    verdicts = [verdict for verdict, _ in bench.desk.journal.log.audits()]
    assert [(v.text, v.code, v.right) for v in verdicts] == [
        ("hta", "I10", True),
        ("asma", "J45.909", False),
        ("epoc", "J44.9", False),
        ("epoc", "J44.9", False),
    ]
    bench.undo(wrong_assertion)
    assert [row["text"] for row in bench.rows("audit")] == ["asma"]
    bench.sent()
    bench.purge()
    assert (bench.rows("audit"), bench.desk.audit.precision()["judged"]) == ([], 3)


def test_an_undone_verdict_does_not_count_though_its_entry_has_been_revised(db, normalizer):
    bench = Bench(db, normalizer, audit_rate=1.0)
    bench.fill("hta")
    verdict = bench.decide(bench.rows("audit")[0], "I95.9")
    bench.arrive("e0", "soponcio", revision=2)
    assert bench.desk.audit.precision()["judged"] == 1
    bench.undo(verdict)
    assert bench.desk.audit.precision()["judged"] == 0


def test_the_audit_draws_about_its_share_and_stays_small(db, normalizer):
    bench = Bench(db, normalizer, audit_rate=0.1)
    bench.fill(*["hta"] * 500)
    assert 30 <= bench.desk.audit.open() <= 70
    bench.fill(*["hta"] * 1500)
    assert bench.desk.audit.open() == audit.MOST_OPEN


def test_a_word_that_the_candidate_does_not_account_for_keeps_a_row_out_of_bulk_approval(bench):
    for text in ("sincope", "síncope recuperado", "porblable síncope", "síncope xyzzy"):
        result = waiting(bench.normalizer, text, text, "low_confidence")
        [finding] = result["findings"]
        finding.update(start=0, end=len(text), assertion="present")
        finding["candidates"][0]["matched"] = "síncope"
        bench.take(result)
    assert [row["text"] for row in bench.rows() if row["likely"]] == ["sincope"]
    with pytest.raises(Refused):
        bench.decide(bench.rows(text="recuperado")[0], "R55", action="approve")


def test_a_code_that_the_thesaurus_writes_differently_is_not_called_retired(normalizer):
    assert options.named("R509", normalizer) == options.named("R50.9", normalizer)
    assert options.named("R50.9", normalizer)["display"]
    assert options.named("gone", normalizer) == {"code": "gone", "display": None}


def test_the_export_has_every_decision_and_no_cell_that_a_spreadsheet_would_run(bench):
    row = bench.fill("soponcio")[0]
    bench.undo(bench.decide(row, "R55", "R42", author="@cmd", comment='=HYPERLINK("x");=1'))
    data = b"".join(export.as_csv(bench.desk, phrases("en"), ","))
    lines = list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))
    assert [(line["code"], line["display"], line["state"]) for line in lines[:2]] == [
        ("R55", "síncope", "undone"),
        ("R42", "mareo", "undone"),
    ]
    assert (lines[0]["author"], lines[0]["comment"]) == ("'@cmd", '\'=HYPERLINK("x");=1')
    assert (lines[2]["action"], lines[2]["undoes"]) == ("undo", lines[0]["id"])
    assert lines[2]["display"] == ""
