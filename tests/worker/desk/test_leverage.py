"""What one decision, or a new model, does for other entries."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from clinorm.text.fold import fold
from clinorm_worker.desk.coding import deciding
from clinorm_worker.desk.coding.choices import Choice
from clinorm_worker.desk.store import database
from clinorm_worker.desk.store.renewal import Renewal
from tests.worker.desk.bench import Bench, holding_back


def offered(bench, kind):
    return [item for offer in bench.aftermath["offers"] if offer["kind"] == kind for item in offer["items"]]


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("insuficiencia renal crónica", "renal insuficencia cronica", True),
        ("insuficiencia renal crónica", "insufisiensia renal crnica no especificada", True),
        ("insuficiencia renal crónica", "insuficiencia renal aguda", False),
        ("diabetes tipo 1", "diabetes tipo 2", False),
        ("hipertiroidismo", "hipotiroidismo", False),
        ("neumonía con fiebre sin tos", "neumonía con tos sin fiebre", False),
        ("diabetes tipo 2 estadio 1", "diabetes tipo 1 estadio 2", False),
        ("linfoma hodgkin", "linfoma no especificado no hodgkin", False),
    ],
)
def test_wordings_are_alike_if_they_differ_only_in_what_changes_no_code(bench, first, second, alike):
    gists = bench.desk.families.kinship(bench.normalizer).likeness.gists([fold(first), fold(second)])
    assert (gists[0].plain == gists[1].plain) == alike


def test_a_family_leads_the_queue_and_is_offered_once_its_head_is_decided(bench):
    family = ["chungo de la rodilla", "rodila chungo", "chungo en rodilla"]
    for number, text in enumerate(["soponcio", "soponcio", *family]):
        bench.waits(f"e{number}", text, "low_confidence")
    bench.waits("doubted", "rodilla chungo", "unclear_context")
    bench.sent()
    head = bench.rows()[0]
    assert (head["text"], head["alike"]) == (family[0], 2)
    bench.decide(head, "M25.569")
    items = offered(bench, "alike")
    assert ({item["text"] for item in items}, list(bench.sent())) == (set(family[1:]), ["e2"])
    deciding.decide(bench.desk, [Choice(action="code", codes=["M25.569"], **item) for item in items], "first")
    assert bench.codes() == {"e3": ["M25.569"], "e4": ["M25.569"]}


def test_wordings_that_add_to_a_concepts_term_are_offered_only_if_the_coder_chooses_that_concept(bench):
    for number, text in enumerate(["migraña", "migraña lumbar", "migraña glaucoma"]):
        bench.waits(f"e{number}", text, "low_confidence")
    bench.sent()
    [row] = bench.rows(text="e0")
    bench.undo(bench.decide(row, "R55"))
    assert offered(bench, "alike") == []
    bench.decide(bench.rows(text="e0")[0], bench.normalizer.search("migraña")[0]["code"])
    assert [item["text"] for item in offered(bench, "alike")] == ["migraña lumbar"]


@pytest.mark.parametrize("text", ["dc migraña", "mama migraña", "porblable migraña", "migraña por lumbar"])
def test_a_scrap_a_missed_cue_or_a_cause_keeps_a_wording_out_of_its_concepts_group(bench, text):
    plain, other = bench.desk.families.kinship(bench.normalizer).of(["migrana", fold(text)])
    assert plain.family.endswith("|")
    assert other.family != plain.family


def test_a_small_family_stops_leading_the_queue_once_a_coder_overrules_the_model_in_it(bench):
    for number, text in enumerate(["migraña", "migraña nasal", "migraña frontal"]):
        bench.waits(f"e{number}", text, "low_confidence")
    bench.sent()
    assert bench.rows()[0]["alike"] == 2
    bench.decide(bench.rows()[0], "R55")
    bench.sent()
    assert [row["alike"] for row in bench.rows()] == [0, 0]


def test_a_decided_wording_is_held_back_beside_something_unread_unless_that_entry_was_on_screen(bench):
    bench.fill("soponcio, no fiebre, xyzzy", "soponcio, no tos, xyzzy")
    [row] = bench.rows(text="soponcio")
    bench.decide(row, "R55")
    firsts = {key: result["findings"][0] for key, result in bench.sent().items()}
    assert [(firsts[key]["code"], firsts[key]["reason"]) for key in ("e0", "e1")] == [
        ("R55", None),
        (None, "held_back"),
    ]
    assert bench.decide(bench.rows(text="soponcio")[0], "R55").scope == "phrase"
    assert bench.codes()["e1"][0] == "R55"


def test_a_side_is_idle_only_for_a_code_that_does_not_state_one(bench):
    for number, text in enumerate(["pupa izquierda", "pupa derecha"]):
        bench.waits(f"e{number}", text, "low_confidence")
    bench.sent()
    bench.undo(bench.decide(bench.rows(text="izquierda")[0], "M25.562"))
    assert offered(bench, "alike") == []
    bench.decide(bench.rows(text="izquierda")[0], "R55")
    assert [item["text"] for item in offered(bench, "alike")] == ["pupa derecha"]


def test_correcting_a_wording_changes_the_entry_on_screen_and_offers_those_with_their_own_answer(bench):
    bench.fill("od", "od")
    for _ in range(2):
        bench.decide(bench.rows()[0], "H66.91")
    bench.sent()
    made = bench.decide(bench.rows("coded", "e0")[0], "H60.91", alone=False)
    assert (bench.codes(), bench.aftermath["kept"]) == ({"e0": ["H60.91"]}, 1)
    deciding.overrule(bench.desk, [item["id"] for item in offered(bench, "kept")], made.id, "first")
    assert bench.codes() == {"e1": ["H60.91"]}


def test_answering_the_part_that_held_another_back_brings_that_one_up_and_does_not_release_it(
    bench, normalizer
):
    bench.take(holding_back(normalizer, "a", "asma", "soponcio"))
    [row] = bench.rows(text="soponcio")
    assert [(other["text"], other["reason"]) for other in row["examples"][0]["others"]] == [
        ("asma", "held_back")
    ]
    bench.decide(row)
    assert bench.codes() == {"a": [None, None]}
    assert bench.decide(bench.aftermath["next"], "J45.909").scope == "phrase"
    assert bench.codes() == {"a": ["J45.909", None]}


def test_a_new_model_answers_the_waiting_entries_that_it_can_but_for_flagged_ones(bench, later):
    bench.fill("turno para el martes", "soponcio", "soponcio")
    bench.arrive("negated", "soponcio", assertion="negated", patient="p1")
    bench.decide(bench.rows(text="e2")[0], action="flag", alone=True)
    desk, bench.normalizer = bench.desk, later
    renewal = Renewal(desk.db, desk.entries, desk.journal, desk.audit, later)
    while renewal.step(2):
        pass
    coded = {key: result for key, result in bench.sent().items() if result["status"] == "coded"}
    assert {key: (r["sequence"], r["findings"][0]["code"], r.get("patient")) for key, r in coded.items()} == {
        "e1": (1, "R55", None),
        "negated": (1, None, "p1"),
    }
    assert bench.status()["waiting"] == 2


def test_a_database_of_the_first_format_opens_with_nothing_lost(tmp_path, normalizer):
    path = tmp_path / "desk.db"
    path.write_bytes(gzip.decompress((Path(__file__).parent / "format-1.db.gz").read_bytes()))

    def stored(db):
        columns = {
            "entries": "id, arrived, unsent, result",
            "decisions": "record, unsent",
            "audits": "correct",
            "offsets": "topic, next",
        }
        return [
            sorted(db.execute(f"SELECT {names} FROM {table}"), key=str) for table, names in columns.items()
        ]

    with closing(sqlite3.connect(path)) as db:
        before = stored(db)
    with database.opened(path) as db:
        bench = Bench(db, normalizer)
        while bench.desk.entries.index_old(3):
            pass
        assert stored(db) == before
        assert [(row["text"], row["count"]) for row in bench.rows()] == [
            ("od", 1),
            ("papeleo", 1),
            ("chungo del todo", 2),
        ]
        assert [row["flags"][0]["comment"] for row in bench.rows("flagged")] == ["¿es un problema?"]
        assert [row["text"] for row in bench.rows(text="4711") + bench.rows("audit")] == ["papeleo", "epoc"]
        [wrong] = bench.rows("decisions", "second")
        assert bench.rows("decisions", "R42") == [wrong]
        assert bench.desk.audit.precision()["judged"] == 2
        bench.undo(bench.desk.journal.get(wrong["id"]))
        assert (bench.codes()["wrong"], bench.desk.audit.precision()["judged"]) == (["J45.909"], 1)
