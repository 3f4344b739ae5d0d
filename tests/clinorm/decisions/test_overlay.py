import pytest
from pydantic import TypeAdapter

from clinorm import Normalizer
from clinorm.stream.decisions.log import DecisionLog
from clinorm.stream.decisions.overlay import Overlay, without_decisions
from clinorm_schemas.results import Result
from tests.clinorm.decisions.given import decision, on, undo
from tests.clinorm.decisions.models import ALWAYS_CHECKED, RETIRED, later_model


@pytest.fixture(scope="module")
def later(cached_model):
    return Normalizer.load(later_model(cached_model))


def decided(normalizer, decisions, *texts):
    results = normalizer.normalize(texts)
    Overlay(DecisionLog(decisions)).apply(results, normalizer)
    for result, original in zip(results, normalizer.normalize(texts), strict=True):
        TypeAdapter(Result).validate_python(result)
        assert without_decisions(result) == original
    return results


def field(results, name):
    return [finding[name] for result in results for finding in result["findings"]]


def test_a_wording_is_coded_however_it_is_typed_and_keeps_its_assertion(normalizer):
    made = decision("soponcio", "R55")
    results = decided(normalizer, [made], "SOPONCIO.", "niega soponcio", "madre con soponcio")
    assert field(results, "decision") == [made.id] * 3
    assert field(results, "assertion") == ["present", "negated", "family"]
    assert field(results, "code") == ["R55", None, None]
    assert [about["code"] for about in field(results, "about")] == ["R55"] * 3


def test_the_side_is_kept_and_the_other_side_is_another_wording(normalizer):
    made = decision("pupa en rodilla izq", "M25.562")
    left, right = decided(normalizer, [made], "pupa en rodilla izq", "pupa en rodilla der")
    assert (field([left], "code"), field([left], "laterality")) == (["M25.562"], ["left"])
    assert field([right], "decision") == [None]


def test_several_codes_give_a_finding_each_and_no_code_is_final(normalizer):
    several, none = decided(
        normalizer, [decision("soponcio", "R55", "R42"), decision("hta")], "soponcio", "hta"
    )
    assert (several["status"], field([several], "code")) == ("coded", ["R55", "R42"])
    assert (none["status"], field([none], "about")) == ("no_code", [None])


def test_an_entry_stays_in_review_until_all_its_findings_are_decided(normalizer):
    [result] = decided(normalizer, [decision("soponcio", "R55")], "hta, sin soponcio")
    assert (result["status"], field([result], "reason")) == ("review", ["held_back", None])


def test_an_entrys_own_decision_reaches_no_other_and_outranks_the_wordings(normalizer):
    own = on("entry", normalizer.normalize(["ira"])[0], "N17.9")
    assert field(decided(normalizer, [own], "ira", "ira"), "code") == ["N17.9", None]
    assert field(decided(normalizer, [own, decision("ira", "J06.9")], "ira", "ira"), "code") == [
        "N17.9",
        "J06.9",
    ]
    assert field(decided(normalizer, [own], "sospecha de ira"), "decision") == [None]


def test_a_corrected_assertion_reaches_only_entries_that_read_the_same(normalizer):
    made = on("phrase", normalizer.normalize(["asma?"])[0], "J45.909", assertion="negated")
    results = decided(normalizer, [made], "Asma?", "asma", "sospecha de asma")
    assert field(results, "assertion") == ["negated", "present", "suspected"]


def test_a_corrected_assertion_does_not_outrank_another_senders_status(normalizer):
    results = normalizer.normalize(["asma?"] * 2)
    results[1]["assertion"] = "suspected"
    Overlay(DecisionLog([on("phrase", results[0], "J45.909", assertion="present")])).apply(
        results, normalizer
    )
    assert field(results, "code") == ["J45.909", None]


def test_a_wordings_code_does_not_settle_a_doubtful_context(normalizer):
    [result] = decided(normalizer, [decision("varicela", "B01.9")], "contacto con varicela")
    assert (result["status"], field([result], "reason")) == ("review", ["not_a_diagnosis"])


def test_a_retired_code_is_not_applied_and_comes_back_for_review(later):
    results = decided(later, [decision("hta", "I10", RETIRED)], "hta")
    assert (field(results, "reason"), field(results, "code")) == (["retired_code"], [None])


def test_a_code_that_is_always_checked_needs_a_decision_for_each_entry(later):
    own = on("entry", later.normalize(["el bicho"])[0], ALWAYS_CHECKED)
    results = decided(later, [decision("el bicho", ALWAYS_CHECKED), own], "el bicho", "el bicho")
    assert field(results, "reason") == [None, "always_review"]


def test_undo_overrides_a_model_that_learned_the_decision_for_its_variants_too(later):
    learned = decision("soponcio", "R55", id="learned")
    texts = "soponcio", "soponcio leve", "síncope"
    assert field(decided(later, [learned], *texts), "code") == ["R55"] * 3
    assert field(decided(later, [learned, undo(learned)], *texts), "reason") == ["decision_undone"] * 2 + [
        None
    ]
    changed = decided(later, [learned, decision("soponcio", "R51.9")], *texts)
    assert field(changed, "code") == ["R51.9", None, "R55"]


def test_undo_leaves_alone_what_the_model_knew_by_itself(normalizer):
    made = decision("hta", "I10")
    assert decided(normalizer, [made, undo(made)], "hta") == normalizer.normalize(["hta"])


def test_a_decision_that_comes_between_two_batches_applies_to_the_second(normalizer):
    log = DecisionLog([decision("other", "I10")])
    overlay, (first, second) = Overlay(log), normalizer.normalize(["soponcio"] * 2)
    overlay.apply([first], normalizer)
    log.add([decision("soponcio", "R55")])
    overlay.apply([second], normalizer)
    assert field([first, second], "code") == [None, "R55"]


@pytest.mark.parametrize(
    ("reason", "scopes"),
    [
        ("held_back", ["phrase", "entry"]),
        ("past_or_present", ["phrase", "entry"]),
        ("unknown_status", ["entry"]),
    ],
)
def test_a_finding_that_waits_for_its_context_is_released_only_by_a_coder_who_saw_that(
    normalizer, reason, scopes
):
    def releases(scope):
        [result] = normalizer.normalize(["soponcio"])
        result["findings"][0]["reason"] = reason
        made = decision("soponcio", "R55") if scope == "wording" else on(scope, result, "R55")
        Overlay(DecisionLog([made])).apply([result], normalizer)
        return result["status"] == "coded"

    assert list(filter(releases, ["wording", "phrase", "entry"])) == scopes


def test_a_flagged_entry_is_left_out_of_later_decisions_on_its_wording(normalizer):
    flag = on("entry", normalizer.normalize(["soponcio"])[0], action="flag")
    made = decision("soponcio", "R55")
    assert field(decided(normalizer, [made, flag], "soponcio", "soponcio"), "code") == [None, "R55"]
    assert field(decided(normalizer, [flag, made, undo(flag)], "soponcio"), "code") == ["R55"]
