import pytest

from clinorm.cli.terminal import print_table
from clinorm.stream.registry.comparison import Answer, Change, Coded, answers

A, B, NOT_A = Coded("A", "present", None), Coded("B", "present", None), Coded("A", "negated", None)


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        (((), False), ((A,), True), "now_coded"),
        (((A,), False), ((A, B), True), "now_coded"),
        (((A,), True), ((), False), "now_review"),
        (((A,), True), ((A,), False), "now_review"),
        (((A,), True), ((B,), True), "recoded"),
        (((A,), True), ((NOT_A,), True), "recoded"),
        (((A,), True), ((A, B), True), "recoded"),
        (((A, B), True), ((A,), True), "recoded"),
        (((A,), False), ((B,), False), "recoded"),
    ],
)
def test_kinds_of_change(before, after, kind):
    assert Change("text", 1, Answer(*before), Answer(*after)).kind == kind


def test_an_answer_gives_concepts_and_context_but_no_scores(normalizer):
    given = answers(normalizer, ["hta", "niega asma", "turno para el martes"])
    assert list(map(str, given)) == ["I10", "J45.909 (negated)", "review"]


def test_a_table_shows_markup_as_text_and_drops_terminal_commands(capsys):
    print_table(["entry"], [["[red]a[/b] \x1b[2J"]])
    shown = capsys.readouterr().out
    assert "[red]a[/b]" in shown
    assert "\x1b" not in shown
