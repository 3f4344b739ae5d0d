import pytest

from clinorm.model.successors import Successors
from clinorm.stream.decisions.log import DecisionLog
from clinorm.thesaurus import CheckedRow, Concept, HistoryRow
from clinorm_trainer.learn import checked
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.promote.decisions import from_the_desk
from clinorm_trainer.train import train
from tests.clinorm.decisions.given import decision

TERMS = {"A": "dolor de rodilla", "B": "dolor de cadera", "C": "artrosis"}
THESAURUS = {code: Concept(code, [term]) for code, term in TERMS.items()}


@pytest.mark.parametrize(
    ("right", "chosen", "codes", "refuted"),
    [
        (True, ["A"], ("A",), ""),
        (False, ["A"], ("A",), ""),  # only the assertion was wrong
        (False, ["old B"], ("B",), ""),
        (False, [], (), ""),
        (False, ["B", "C"], (), "A"),
        (False, ["deleted"], (), "A"),
    ],
)
def test_a_verdict_says_no_more_than_its_decision_knows(right, chosen, codes, refuted):
    verdict = {
        "sample": "s",
        "text": "gonalgia",
        "model": "m",
        "code": "A",
        "confidence": 0.95,
        "right": right,
    }
    log = DecisionLog([decision("gonalgia", *chosen, verdicts=[verdict])])
    found = from_the_desk(log, THESAURUS, Successors({"old B": "B"}))
    assert found.audits == [CheckedRow("gonalgia", codes, True, refuted)]


def test_an_audit_is_scored_without_its_correction_and_a_refuted_code_counts_only_if_repeated(monkeypatch):
    fitted, fit = [], checked.fit_on_checked
    monkeypatch.setattr(
        checked, "fit_on_checked", lambda rows, *rest: fitted.append(rows) or fit(rows, *rest)
    )
    correction = HistoryRow("dolores de rodilla", "C")
    audits = [
        CheckedRow(correction.text, ("C",), True),
        CheckedRow("dolor de cadera", (), True, refuted="B"),
        CheckedRow("dolor de cadera", (), True, refuted="A"),
        CheckedRow("artrosis", ("C",), True),
    ]
    train(THESAURUS, [correction], TrainingOptions("es", starter=False), checked=audits, decided=[correction])
    assert fitted[-1].right.tolist() == [False, False, True]
