import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm.stream.decisions.log import DecisionLog
from clinorm_schemas.decisions import Decision
from tests.clinorm.decisions.given import decision, undo

ENTRY = {"id": "e1", "text": "sin od", "start": 4, "assertion": "negated"}


def test_the_latest_decision_on_a_wording_is_learned_and_undo_brings_back_the_one_before():
    first, second = decision("Soponcio", "R42"), decision("soponcio.", "R55")
    log = DecisionLog([first, second])
    assert log.history() == {second.id: ("soponcio.", "R55")}
    log.add([undo(second)])
    assert log.history() == {first.id: ("Soponcio", "R42")}


def test_only_a_single_code_for_a_whole_wording_is_history():
    others = [
        decision("od", "H66.91", scope="entry", entry=ENTRY),
        decision("od", "H66.91", scope="phrase", entry=ENTRY),
        decision("hta con dbt", "I10", "E11.9"),
        decision("turno"),
        decision("raro", action="flag"),
    ]
    assert DecisionLog(others).history() == {}


def test_a_lesson_is_not_taken_back_while_its_wording_still_has_that_code():
    first, again, other = decision("x", "R55"), decision("x", "R55"), decision("x", "R42")
    log = DecisionLog([first, again, undo(first)])
    assert list(log.taken_back()) == []
    log.add([other])
    assert list(log.taken_back()) == [("x", first), ("x", again)]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["R42", "R55"]), st.booleans())), st.randoms()
)
def test_order_of_arrival_and_repeats_make_no_difference(steps, random):
    made = [decision(text, code) for text, code, _ in steps]
    records = made + [undo(d) for d, (*_, undone) in zip(made, steps, strict=True) if undone]
    in_order, shuffled = DecisionLog(records), DecisionLog(random.sample(records * 2, len(records) * 2))
    live = [d for d, (*_, undone) in zip(made, steps, strict=True) if not undone]
    assert shuffled.standing == in_order.standing == {d.text: {(): d} for d in live}
    assert set(shuffled.taken_back()) == set(in_order.taken_back())


@pytest.mark.parametrize(
    "fields",
    [{"action": "code"}, {"action": "undo"}, {"scope": "entry"}, {"assertion": "negated"}, {"entry": ENTRY}],
)
def test_an_incomplete_decision_is_invalid(fields):
    with pytest.raises(ValueError, match=r"goes with|no assertion"):
        decision("x", **fields)


def test_a_stored_decision_still_reads_and_later_fields_are_ignored():
    stored = (
        '{"schema":1,"id":"a1","action":"code","scope":"wording","text":"Soponcio","codes":["R55"],'
        '"author":"coder","time":"2026-01-01T00:00:00.000001Z","added_later":1}'
    )
    read = Decision.model_validate_json(stored)
    assert (read.text, read.codes) == ("Soponcio", ("R55",))
    assert Decision.model_validate_json(read.to_json()) == read


def test_the_latest_verdict_on_an_audited_finding_counts_unless_it_is_undone():
    audited = {"sample": "s", "text": "od", "model": "m", "code": "H66.91", "confidence": 0.9}
    first, second = (decision("od", "H60.91", verdicts=[audited | {"right": r}]) for r in (True, False))
    log = DecisionLog([second, first])
    assert [verdict.right for verdict, _ in log.audits()] == [False]
    log.add([undo(second)])
    assert [verdict.right for verdict, _ in log.audits()] == [True]
