import pytest

from clinorm.languages.lexicon import Lexicon
from clinorm_trainer.corpus.terms import Term
from clinorm_trainer.learn.short_forms import with_short_forms
from clinorm_trainer.options import TrainingOptions

SPANISH = Lexicon.of("es")


def learned(*concepts, **rules):
    terms = [Term(n, term, term) for n, concept in enumerate(concepts) for term in concept.split("|")]
    return with_short_forms(SPANISH, terms, TrainingOptions("es", **rules)).short_forms


def test_initials_are_learned_without_their_stop_words():
    assert learned("quiste de rama derecha|qrd")["qrd"] == ["quiste rama derecha"]


def test_initials_of_two_things_keep_both_meanings():
    found = learned("dolor de pie|dp", "dolor de pecho|dp", "dolores de pecho agudos|dp agudo")
    assert sorted(found["dp"]) == ["dolor pecho", "dolor pie"]


def test_an_ordinary_word_or_one_that_only_stands_beside_its_words_is_no_short_form():
    assert "tos" not in learned("trastorno obsesivo severo|tos", "tos seca", "tos ferina")
    assert "cq" not in learned("colitis quistica cq|colitis quistica")


def test_seeing_one_meaning_does_not_take_away_the_languages_others():
    assert learned("catarata de ojo derecho|catarata od")["od"] == ["ojo derecho", "oido derecho"]


@pytest.mark.parametrize(
    ("pair", "token", "left"),
    [
        (("OD", "oído derecho"), "od", ["ojo derecho"]),
        (("oído", "od"), "od", ["ojo derecho"]),
        (("ira", "respiratoria"), "ira", ["insuficiencia renal aguda"]),
        (
            ("ira", "insuficiencia respiratoria aguda"),
            "ira",
            ["insuficiencia renal aguda", "infeccion respiratoria aguda"],
        ),
        (("cáncer", "ca"), "ca", None),
    ],
)
def test_a_veto_takes_away_only_the_meaning_that_it_names(pair, token, left):
    found = learned("asma", vetoed=[pair])
    assert found.pop(token, None) == left
    assert found == {other: meanings for other, meanings in SPANISH.short_forms.items() if other != token}


@pytest.mark.parametrize(
    ("forced", "token", "meanings"),
    [
        ([("IRA", "insuficiencia renal aguda")], "ira", ["insuficiencia renal aguda"]),
        ([("inf", "inferior")], "inf", ["inferior"]),
        ([("síncope", "soponcio")], "soponcio", ["sincope"]),
        ([("soponcio", "síncope")], "soponcio", ["sincope"]),
        ([("htap", "hta portal")], "htap", ["hipertension arterial portal"]),
        ([("dp", "dolor de pie"), ("dp", "derrame pleural")], "dp", ["dolor de pie", "derrame pleural"]),
        ([("cefalea", "dolor de cabeza")], "cefaleas", ["dolor de cabeza"]),
        ([("hipertensión", "presión alta")], "hta", ["presion alta arterial"]),
        ([("cefalea", "síncope")], "cefalea", None),
    ],
)
def test_a_forced_pair_gives_a_word_its_reading(forced, token, meanings):
    assert learned("sincope", "cefalea|cefaleas", "hipertension", forced=forced).get(token) == meanings
