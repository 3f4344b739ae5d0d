"""What a coder is shown, and how it is found."""

import re
from graphlib import TopologicalSorter
from pathlib import Path
from typing import get_args

import pytest

from clinorm_schemas.results import Reason
from clinorm_worker.desk import web
from clinorm_worker.desk.coding import options, rows, views
from clinorm_worker.desk.web import languages
from tests.clinorm.decisions.models import CATEGORY
from tests.worker.desk.bench import waiting


def texts(found):
    return [row["text"] for row in found]


def test_the_queue_has_a_row_for_each_wording_the_most_frequent_first(bench):
    found = bench.fill("turno para el martes", "soponcio", "hta", "SOPONCIO", "niega soponcio")
    assert [(row["text"], row["count"]) for row in found] == [("soponcio", 3), ("turno para el martes", 1)]
    assert [e["parts"] for e in found[0]["examples"]][:2] == [
        ["", "soponcio", ""],
        ["niega ", "soponcio", ""],
    ]
    assert texts(bench.rows(text="MARTES turno")) == ["turno para el martes"]
    assert (bench.status()["waiting"], bench.status()["queue"]) == (4, 2)


def test_live_entries_do_not_wait_behind_a_backfill(bench):
    for number in range(3):
        bench.arrive(f"old{number}", "soponcio", metadata={"backfill": True})
    bench.arrive("live", "turno para el martes")
    assert [(row["text"], row["backfill"]) for row in bench.rows()] == [
        ("turno para el martes", False),
        ("soponcio", True),
    ]
    bench.arrive("live too", "soponcio")
    assert texts(bench.rows()) == ["soponcio", "turno para el martes"]


def test_pages_hold_every_row_once(bench):
    bench.fill(*(f"soponcio{number}x" for number in range(views.PAGE + 5)))
    assert (
        len({row["key"] for offset in (0, views.PAGE) for row in bench.rows(offset=offset)}) == views.PAGE + 5
    )


def test_every_entry_of_a_row_can_be_reached_in_turn_by_its_id_or_by_its_patient(bench):
    for number in range(20):
        bench.arrive(f"e{number}", "od", patient={"reference": f"Patient/{number}00", "age": 70})
    [part] = bench.rows(text="e13")
    ids = [example["id"] for example in part["examples"]]
    while part["rest"]:
        part = rows.more_entries(bench.desk, rows.Rest(**part["rest"]))
        ids += [example["id"] for example in part["examples"]]
    assert ids[0] == "e13" and sorted(ids) == sorted(f"e{number}" for number in range(20))
    [row] = bench.rows(text="1700")
    assert row["examples"][0]["given"] == [("patient", "reference", "Patient/1700"), ("patient", "age", "70")]


def test_a_key_keeps_its_candidate_from_entry_to_entry_of_a_row(bench, normalizer):
    for entry_id, codes in [("a", ["R55", "R42"]), ("b", ["R42", "I10", "R55"])]:
        result = waiting(normalizer, entry_id, "od", "ambiguous_short_form")
        [finding] = result["findings"]
        finding["candidates"] = [finding["candidates"][0] | {"code": code} for code in codes]
        bench.take(result)
    [before] = bench.rows()
    bench.decide(before, "R55")
    assert [option["code"] for option in before["candidates"]] == ["R55", "R42", "I10"]
    assert bench.rows()[0]["candidates"] == before["candidates"]


def test_coded_takes_neither_a_code_nor_a_cue_for_a_wording(bench):
    bench.fill("asma")
    assert [(row["text"], row["count"]) for row in bench.rows("coded", "niega asma")] == [("asma", 1)]
    assert texts(bench.rows("coded", "j45,909")) == ["asma"]
    assert texts(bench.rows("coded", "madre con epoc")) == ["epoc"]
    assert [bench.rows("coded", text) for text in ("I10", "N18.2", "contacto con varicela")] == [[], [], []]


def test_decisions_are_found_by_wording_coder_or_code(bench):
    first, second = bench.fill("soponcio", "turno para el martes")
    bench.decide(first, "R55", author="Codificación")
    bench.decide(second, author="second")
    assert [texts(bench.rows("decisions", text)) for text in ("sopon", "codificacion", "r55")] == [
        ["soponcio"]
    ] * 3


def test_a_candidate_shows_the_words_that_differ_and_a_retired_one_is_left_out(normalizer):
    offered = [
        {"code": code, "score": 0.5, "matched": "otitis externa derecha"} for code in ("gone", "H60.91")
    ]
    [shown] = options.candidates("OTÍTIS externa, izq", offered, [], normalizer)
    assert shown["missing"] == ["izq"]
    assert shown["matched"] == [("otitis externa", False), ("derecha", True)]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("sinco", "R55"),
        ("j45909", "J45.909"),
        ("E10,9", "E10.9"),
        ("E 10.9", "E10.9"),
        ("N18.2", None),
        ("n182", None),
    ],
)
def test_enter_takes_what_was_searched_for_and_never_a_code_other_than_the_one_typed(normalizer, text, code):
    found = options.search(text, normalizer)
    assert (None if found["at"] is None else found["options"][found["at"]]["code"]) == code


def test_the_classification_can_be_walked_up_and_down(later):
    among = options.place("R55", False, later)
    assert among["place"][-1]["code"] == CATEGORY
    assert among["options"][among["at"]]["terms"] == later.concepts.terms("R55")[1:]
    assert options.place(CATEGORY, True, later)["options"] == among["options"]
    above = options.place(CATEGORY, False, later)
    assert above["options"][above["at"]]["children"] == len(among["options"])


def test_the_overview_counts_each_entry_once_and_outlives_the_entries(bench):
    bench.decide(bench.fill("soponcio", "soponcio", "turno para el martes", "hta")[0], "R55")
    for result in bench.sent().values():
        bench.take(result)
    bench.purge()
    overview = views.listing(bench.desk, "overview", "", 0)
    assert [overview["weeks"][-1][name] for name in ("entries", "automatic", "waiting")] == [4, 1, 1]
    assert [(coder["name"], coder["total"]) for coder in overview["coders"]] == [("first", 1)]
    assert sum(reason["counts"][-1] for reason in overview["reasons"]) == 3


@pytest.mark.parametrize("language", languages.SEPARATORS)
def test_a_language_has_every_reason_for_review_and_every_phrase_with_its_blanks(language):
    def blanks(name):
        groups = languages.phrases(name).items()
        named = {
            f"{group}.{key}": text
            for group, texts in groups
            if group != "reasons"
            for key, text in texts.items()
        }
        return {key: (set(re.findall(r"\{\w+\}", text)), "|" in text) for key, text in named.items()}

    assert set(languages.phrases(language)["reasons"]) >= set(get_args(Reason))
    assert blanks(language) == blanks("en")
    folder = Path(web.__file__).parent
    page = "".join(
        path.read_text("utf-8") for path in folder.glob("static/**/*") if path.suffix in (".js", ".html")
    )
    server = "".join(path.read_text("utf-8") for path in folder.parent.rglob("*.py"))
    used = set(re.findall(rf'"((?:{"|".join(languages.phrases("en"))})\.\w+)"', page))
    used |= {
        f"refusals.{name}" for name in re.findall(r'raise (?:Refused|Conflict|NotReady)\("(\w+)"', server)
    }
    assert used - {"overview.css"} <= blanks(language).keys()


def test_the_pages_scripts_import_in_one_direction():
    scripts = (Path(web.__file__).parent / "static").rglob("*.js")
    imports = {
        path: [(path.parent / name).resolve() for name in re.findall(r'from "(.+)"', path.read_text("utf-8"))]
        for path in scripts
    }
    assert list(TopologicalSorter(imports).static_order())[-1].name == "main.js"
