import pytest

from clinorm.languages.lexicon import Lexicon
from clinorm.text.vocabulary import Vocabulary

TERMS = """
hipertension arterial; insuficiencia renal aguda; fibrilacion auricular; faringitis;
nodulo laringeo; uretritis; litiasis ureteral; macrocitosis;
disfagia; neuritis; hipercalcemia; neurofibromatosis;
neumonia; diabetes mellitus tipo 2; quemadura de segundo grado; hepatitis a;
adenopatia cervical; mielitis"""


@pytest.fixture(scope="module")
def words():
    vocabulary = Vocabulary.of([term.strip() for term in TERMS.split(";")], Lexicon.of("es"))
    return lambda wording: set(vocabulary.read([wording])[0].words)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("hipertencion arterail", "hipertension arterial"),
        ("neumonai", "neumonia"),
        ("nemonia", "neumonia"),
        ("insuficiensia renal aguda", "insuficiencia renal aguda"),
        ("fibrilacionauricular", "fibrilacion auricular"),
        ("hiper tension arterial", "hipertension arterial"),
        ("fibril auric", "fibrilacion auricular"),
        ("insuf renal ag", "insuficiencia renal aguda"),
        ("hta", "hipertension arterial"),
        ("dm tipo ii", "diabetes mellitus tipo 2"),
        ("dm2", "diabetes mellitus 2"),
        ("quemadura 2do grado", "quemadura de segundo grado"),
        ("quemadura grado ii", "quemadura de segundo grado"),
        ("adenopatias cervicales", "adenopatia cervical"),
    ],
)
def test_noise_is_read_as_the_words_that_were_meant(words, typed, meant):
    assert words(typed) == words(meant)


@pytest.mark.parametrize(
    ("real", "known"),
    [
        ("laringitis", "faringitis"),
        ("ureteritis", "uretritis"),
        ("microcitosis", "macrocitosis"),
        ("disfasia", "disfagia"),
        ("nefritis", "neuritis"),
        ("pielitis", "mielitis"),
        ("hipercalemia", "hipercalcemia"),
        ("neurofibroma", "neurofibromatosis"),
        ("hepatitis e", "hepatitis a"),
        ("hepatitis", "hepatitis a"),
    ],
)
def test_a_real_word_is_not_repaired_into_its_known_neighbour(words, real, known):
    assert words(real) != words(known)


def test_an_ambiguous_short_form_stays_and_gives_its_side(words):
    assert words("od") == {"od", *words("derecho")}


@pytest.mark.parametrize("language", ["es", "en", "fr", "de"])
def test_every_lexicon_keeps_opposites_and_numbers_apart(language):
    lexicon = Lexicon.of(language)
    assert lexicon.opposed("1", "2")
    assert lexicon.opposed("+", "-")
    assert not lexicon.opposed("2", "2")
