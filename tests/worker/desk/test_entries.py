"""What the desk sends, given what arrives and what is decided."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm.stream.decisions.overlay import Overlay
from clinorm_schemas.standing import standing
from clinorm_worker.desk.store import database
from tests.clinorm.decisions.given import decision
from tests.clinorm.decisions.models import ALWAYS_CHECKED, RETIRED
from tests.worker.desk.bench import Bench


def by_worker(bench, entry_id, text):
    results = bench.normalizer.normalize([text], [entry_id])
    Overlay(bench.desk.journal.log).apply(results, bench.normalizer)
    return results[0]


def test_every_waiting_entry_is_answered_and_keeps_what_it_carries(bench):
    bench.arrive("negated", "niega soponcio", patient="p1", metadata={"ward": 3})
    for number in range(150):
        bench.arrive(f"e{number}", "Soponcio")
    made = bench.decide(bench.rows()[0], "R55")
    assert bench.rows() == []  # at once, though most entries are still to be reached
    sent = bench.sent()
    assert len(sent) == 151
    assert {(r["sequence"], r["status"], r["findings"][0]["decision"]) for r in sent.values()} == {
        (1, "coded", made.id)
    }
    negated = sent["negated"]
    assert (negated["patient"], negated["metadata"], negated["findings"][0]["code"]) == (
        "p1",
        {"ward": 3},
        None,
    )


def test_a_request_that_comes_after_its_decision_is_answered_at_once(bench):
    bench.arrive("a", "soponcio")
    bench.decide(bench.rows()[0], "R55")
    bench.sent()
    bench.arrive("late", "soponcio", in_order=False)
    assert (bench.rows(), bench.codes()) == ([], {"late": ["R55"]})


def test_undo_corrects_entries_answered_by_the_desk_and_by_workers_even_late_ones(bench):
    original = bench.arrive("a", "soponcio")
    made = bench.decide(bench.rows()[0], "R55")
    bench.take(by_worker(bench, "b", "soponcio"))
    late = by_worker(bench, "c", "soponcio")
    assert list(bench.sent()) == ["a"]
    bench.undo(made)
    bench.take(late)
    sent = bench.sent()
    assert {key: (r["status"], r["sequence"]) for key, r in sent.items()} == {
        "a": ("review", 2),
        "b": ("review", 1),
        "c": ("review", 1),
    }
    assert sent["a"]["findings"] == original["findings"]
    assert bench.rows()[0]["count"] == 3


def test_an_automatic_code_can_be_looked_up_corrected_and_restored(bench):
    bench.arrive("a", "HTA")
    assert bench.rows("coded", "i10") == bench.rows("coded", "hta")
    made = bench.decide(bench.rows("coded", "hta")[0], "I95.9")
    assert bench.codes() == {"a": ["I95.9"]}
    bench.undo(made)
    assert bench.codes() == {"a": ["I10"]}


def test_a_wording_with_no_entry_on_record_can_be_corrected(bench):
    [row] = bench.rows("coded", "epoc")
    assert [answer["code"] for answer in row["answer"]] == ["J44.9"]
    bench.decide(row, "J44.1")
    assert by_worker(bench, "a", "epoc")["findings"][0]["code"] == "J44.1"


def test_a_decision_touches_no_entry_that_was_revised_or_withdrawn(bench):
    for entry_id in ("kept", "revised", "withdrawn"):
        bench.arrive(entry_id, "soponcio")
    row = bench.rows()[0]
    bench.arrive("revised", "asma", revision=2)
    bench.arrive("withdrawn", None)  # with the same revision
    for entry_id in ("revised", "withdrawn"):
        bench.arrive(entry_id, "soponcio", in_order=False)  # the review topic lags
    bench.decide(row, "R55")
    assert list(bench.sent()) == ["kept"]


@pytest.mark.parametrize(("text", "status"), [(None, "withdrawn"), ("asma", "coded")])
def test_a_change_without_a_new_revision_is_sent_again_above_the_coders_answer(bench, text, status):
    records = [bench.arrive("a", "soponcio")]
    bench.decide(bench.rows()[0], "R55")
    records += [*bench.sent().values(), bench.arrive("a", text), *bench.sent().values()]
    assert (standing(records)["a"]["status"], standing(records)["a"]["text"]) == (status, text or "")


def test_repeats_and_the_desks_own_results_change_nothing(bench):
    bench.arrive("a", "soponcio")
    bench.arrive("a", "soponcio", in_order=False)
    assert bench.rows()[0]["count"] == 1
    bench.decide(bench.rows()[0], "R55")
    bench.take(bench.sent()["a"])
    bench.arrive("a", "soponcio")
    assert (bench.sent(), bench.rows()) == ({}, [])


def test_undo_reaches_variants_that_a_model_coded_from_the_lesson_even_after_a_rollback(
    bench, later, normalizer
):
    learned = decision("soponcio", "R55", id="learned")
    bench.desk.journal.record([learned], unsent=False)
    bench.normalizer = later
    assert bench.arrive("variant", "soponcio leve")["status"] == "coded"
    for entry_id, matched in [("hidden", "…"), ("hidden and unrelated", "desmayo …")]:
        [result] = later.normalize(["soponcio leve"], [entry_id])
        result["findings"][0]["candidates"][0]["matched"] = matched
        bench.take(result)
    bench.arrive("unrelated", "síncope")
    assert bench.sent() == {}
    bench.normalizer = normalizer
    bench.undo(learned)
    assert {key: result["status"] for key, result in bench.sent().items()} == {
        "variant": "review",
        "hidden": "review",
    }


def test_a_retired_code_comes_back_for_review_and_applies_again_after_a_rollback(bench, later, normalizer):
    bench.arrive("before", "vahído raro")
    answered = bench.decide(bench.rows()[0], RETIRED)
    bench.sent()
    bench.normalizer = later
    [row] = bench.rows()
    assert (row["reason"], row["count"], row["decision"]["id"]) == ("retired_code", 0, answered.id)
    bench.take(by_worker(bench, "after", "vahído raro"))
    bench.desk.entries.reconsider_waiting()
    assert ([row["count"] for row in bench.rows()], bench.sent()) == ([1], {})
    assert bench.rows("decisions")[0]["state"] == "retired"
    bench.normalizer = normalizer
    bench.desk.entries.reconsider_waiting()
    assert bench.codes() == {"after": [RETIRED]}


def test_a_code_that_is_always_checked_is_decided_entry_by_entry(bench, later):
    bench.normalizer = later
    bench.arrive("a", "el bicho")
    bench.arrive("b", "el bicho")
    assert bench.decide(bench.rows()[0], ALWAYS_CHECKED).scope == "entry"
    assert bench.codes() == {"a": [ALWAYS_CHECKED]}


def test_only_entries_that_were_answered_and_sent_are_purged_and_no_trace_is_left(bench, db, tmp_path):
    bench.arrive("answered", "soponcio", patient="patient-4711")
    bench.decide(bench.rows()[0], "R55")
    bench.sent()
    bench.arrive("unsent", "soponcio")
    bench.arrive("waiting", "turno para el martes")
    assert bench.purge(time.time() - 60) == 0
    assert bench.purge() == 1
    assert {key for (key,) in db.execute("SELECT id FROM entries")} == {"unsent", "waiting"}
    assert bench.rows("decisions")[0]["forgotten"] == 1
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert not any(b"patient-4711" in path.read_bytes() for path in tmp_path.iterdir())


TEXTS = ["soponcio", "niega soponcio", "hta", "hta, sin soponcio", None]
STEPS = st.one_of(
    st.tuples(st.just("arrive"), st.sampled_from("abc"), st.sampled_from(TEXTS), st.integers(1, 2)),
    st.tuples(
        st.just("decide"),
        st.sampled_from(["queue", "coded"]),
        st.sampled_from([[], ["R55"], ["R42", "I10"]]),
        st.booleans(),
    ),
    st.tuples(st.sampled_from(["undo", "read", "send"])),
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(STEPS, min_size=6, max_size=25))
def test_in_any_order_of_events_each_entry_ends_as_a_worker_would_now_answer_it(
    normalizer, tmp_path_factory, steps
):
    with database.opened(tmp_path_factory.mktemp("desk") / "desk.db") as db:
        bench, topic, from_workers, made, read = Bench(db, normalizer), [], [], [], 0
        for step, *details in [*steps, *[("read",), ("send",)] * 3]:
            if step == "arrive":
                entry_id, text, revision = details
                withdrawn = {} if text else {"text": "", "status": "withdrawn", "findings": []}
                from_workers.append(
                    by_worker(bench, entry_id, text or "x") | {"revision": revision} | withdrawn
                )
                topic.append(from_workers[-1])
            elif step == "decide" and (rows := bench.rows(details[0])):
                made.append(bench.decide(rows[0], *details[1], alone=details[2]))
            elif step == "undo" and made:
                bench.undo(made.pop(0))
            elif step == "read":
                read += len([bench.take(result) for result in topic[read:]])
            elif step == "send":
                topic += bench.sent().values()
        final = standing(topic)
        for entry_id, latest in standing(from_workers).items():
            expected = by_worker(bench, entry_id, latest["text"])["findings"] if latest["text"] else []
            assert (final[entry_id]["text"], final[entry_id]["findings"]) == (latest["text"], expected)
        assert bench.status()["waiting"] == sum(r["status"] == "review" for r in final.values())
