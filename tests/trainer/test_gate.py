from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm import Normalizer
from clinorm.readers import read_history
from clinorm.readers.history import LabelledRow
from clinorm.stream.registry.rollout import mismatch
from clinorm.thesaurus import HistoryRow
from clinorm_trainer.promote import gate
from clinorm_trainer.promote.margins import Margins
from tests import sample

HISTORY = read_history([sample.HISTORY])
NEW_ROWS = st.builds(HistoryRow, st.sampled_from(["hta", "H.T.A.", "nuevo"]), st.sampled_from(["I10", "R42"]))


class Rewired:
    """A real model, which answers some texts as it would others."""

    def __init__(self, model, instead):
        self.model, self.instead = model, instead

    def __getattr__(self, name):
        return getattr(self.model, name)

    def normalize(self, texts):
        return self.model.normalize([self.instead.get(text, text) for text in texts])


def failed(checks):
    return [check.name for check in checks if not check.passed]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(new=st.lists(NEW_ROWS, max_size=30), seed=st.integers(0, 9))
def test_only_rows_that_the_active_model_has_not_seen_are_held_out(normalizer, new, seed):
    parts = gate.split(new + HISTORY, normalizer, normalizer.concepts, Margins(min_new_rows=10), seed)
    assert parts.unseen == len(new)
    assert len(parts.held_out) == (len(new) // 2 if len(new) >= 10 else 0)
    assert Counter(parts.training + parts.held_out) == Counter(new + HISTORY)
    left = Counter((normalizer.matcher.wording(text), code) for text, code in parts.training)
    assert left >= Counter((normalizer.matcher.wording(text), code) for text, code in HISTORY)


@pytest.mark.parametrize(
    ("rows", "answered_as", "failures"),
    [
        (1, "asma", []),
        (2, "asma", ["wrong codes"]),
        (4, "turno para el martes", []),
        (5, "turno para el martes", ["coverage"]),
    ],
)
def test_held_out_margins(normalizer, rows, answered_as, failures):
    held_out = [HistoryRow("hta", "I10")] * (200 - rows) + [HistoryRow("dm2", "E11.9")] * rows
    candidate = Rewired(normalizer, {"dm2": answered_as})
    assert failed(gate.on_held_out(normalizer, candidate, held_out, Margins())) == failures
    assert failed(gate.on_held_out(candidate, normalizer, held_out, Margins())) == []


def test_common_wordings_may_not_change_unless_a_coder_decided_them(normalizer):
    commonest = sorted(normalizer.matcher.history(), key=lambda row: -row[2])[:8]
    candidate = Rewired(normalizer, {text: "hiperuricemia" for text, _, _ in commonest})
    decided = [HistoryRow(text, "E79.0") for text, _, _ in commonest]
    assert "earlier history" in failed(gate.on_known_wordings(normalizer, candidate, [], Margins()))
    assert failed(gate.on_known_wordings(normalizer, candidate, decided, Margins())) == []


def test_a_lost_half_of_history_is_refused_and_a_gained_one_is_not(normalizer, second_model_path):
    half = Normalizer.load(second_model_path)
    assert failed(gate.on_history_size(normalizer, half, Margins())) == ["history size"]
    assert failed(gate.on_history_size(half, normalizer, Margins())) == []
    assert failed(gate.on_known_wordings(half, normalizer, [], Margins())) == []


def test_an_unmeasured_threshold_may_rise_but_not_fall(normalizer):
    lower = SimpleNamespace(manifest={"threshold": 0.5})
    assert failed(gate.on_threshold(normalizer, lower)) == ["threshold"]
    assert gate.on_threshold(lower, normalizer) == []


def test_thesauri_without_a_named_system_are_told_apart_by_their_codes():
    def model(codes):
        return SimpleNamespace(
            manifest={"language": "es", "systems": []}, concepts=SimpleNamespace(codes=codes)
        )

    assert "another code system" in mismatch(model(["I10", "E11"]), model(["38341003", "44054006"]))
    assert mismatch(model(["I10", "E11"]), model(["I10", "J45"])) is None


@pytest.mark.parametrize(
    ("text", "codes", "holds"),
    [
        ("hta", ("I10",), True),
        ("hta", ("I15", "I10"), True),
        ("hta", ("I15",), False),
        ("hta", (), False),
        ("niega hta", (), True),
        ("niega hta", ("I10",), False),
        ("hta y asma", ("I10",), False),
        ("hta y asma", ("J45.909 + I10",), True),
        ("turno para el martes", (), True),
        ("turno para el martes", ("I10",), False),
    ],
)
def test_must_pass_rows(normalizer, text, codes, holds):
    check = gate.must_pass(normalizer, [LabelledRow(text, codes)])
    assert check.passed == holds
    assert text not in check.finding
