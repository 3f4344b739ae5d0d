import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm import Normalizer
from clinorm.readers import read_history, read_thesaurus
from clinorm.readers.options import DEFAULTS
from clinorm.thesaurus import Concept, HistoryRow
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.train import train
from tests import sample

EXTRA = [
    Concept("X01", ["pintosis"], selectable=False),
    Concept("X01.0", ["forma seca"], parents=["X01"]),
    Concept("X01.1", ["forma húmeda"], parents=["X01"]),
    Concept("X02", ["zumbitis azul"]),
    Concept("X03", ["zumbitis roja"]),
    Concept("X04", ["silbitis"]),
    Concept("X05", ["mancha rosa de Wilson"]),
]
PAST = [
    *[HistoryRow("zumbitis roja", "X03")] * 5,
    *[HistoryRow("trompetas", "X02")] * 3,
    HistoryRow("zumbitis de Zoraida 48213377", "X02"),
    *(HistoryRow(text, "X04") for text in ("silbitis Quispe", "Quispe, silbitis", "pitido de Quispe") * 4),
    *[HistoryRow("silbitis de Rosa Wilson", "X04"), HistoryRow("70211945", "X04")] * 4,
]


@pytest.fixture(scope="module")
def site(cached_model):
    def build():
        thesaurus = read_thesaurus([sample.THESAURUS], "es") | {concept.code: concept for concept in EXTRA}
        history = read_history([sample.HISTORY], DEFAULTS, thesaurus)[::4]
        return train(thesaurus, [*history, *PAST], TrainingOptions("es"))

    return Normalizer.load(cached_model("search", build, __file__))


def codes(normalizer, text, **options):
    return [candidate["code"] for candidate in normalizer.search(text, **options)]


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        ("hipert", "I10"),
        ("HIPERTENSIÓN ART", "I10"),
        ("arter hiper", "I10"),
        ("hta", "I10"),
        ("dm2", "E11.9"),
        ("diab tipo ii", "E11.9"),
        ("diab 1", "E10.9"),
        ("hipertnes", "I10"),
        ("ipertension", "I10"),
        ("nuemon", "J18.9"),
        ("insufisiensia cardiaka", "I50.9"),
        ("infec de", "N39.0"),
        *((code, "E11.9") for code in ("E11.9", "e119", "E11,9", "E 11.9")),
        ("I10X", "I10"),
    ],
)
def test_the_concept_that_is_being_typed_comes_first(normalizer, typed, code):
    assert codes(normalizer, typed)[0] == code


def test_every_display_finds_its_own_concept_first(normalizer):
    concepts = normalizer.concepts
    final = {code: concepts.coding(code)["display"] for code in concepts.codes if concepts.selectable(code)}
    assert {code: codes(normalizer, display, limit=1)[0] for code, display in final.items()} == {
        code: code for code in final
    }


@pytest.mark.parametrize("typed", ["", "  ", "¿?", "qqqq", "qqqq de", "N99.2", "Z99,1"])
def test_what_matches_nothing_gives_nothing(normalizer, typed):
    assert codes(normalizer, typed) == []


def test_a_category_gives_its_final_codes_and_is_offered_only_if_asked_for(site):
    assert codes(site, "pintos") == codes(site, "X01")[:2] == ["X01.0", "X01.1"]
    assert codes(site, "pintos", categories=True)[0] == codes(site, "X01", categories=True)[0] == "X01"
    assert (site.concepts.children("X01"), site.concepts.children("X01.0")) == (["X01.0", "X01.1"], [])


def test_the_commonly_used_comes_first_until_another_is_named(site):
    assert codes(site, "zumbit")[:2] == ["X03", "X02"]
    assert codes(site, "zumbit az")[0] == "X02"


def test_a_past_entry_leads_to_its_concept_but_is_not_shown(site):
    [found] = site.search("trompet", 1)
    assert (found["code"], found["display"], found["matched"]) == ("X02", "zumbitis azul", "zumbitis azul")


@pytest.mark.parametrize("typed", ["Zoraida", "zorai", "zoraidda", "48213377", "4821", "Quispe", "70211945"])
def test_a_name_or_a_number_in_past_entries_finds_nothing_however_many_have_it(site, typed):
    assert codes(site, typed) == []


def test_a_name_that_the_thesaurus_has_finds_only_the_thesaurus_concept(site):
    assert codes(site, "Rosa Wilson") == ["X05"]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.text(max_size=6) | st.sampled_from(["a", "de", "ira", "dm2", "renal", "1"]), max_size=40))
def test_any_text_gives_distinct_final_codes_and_a_longer_list_begins_with_the_shorter(normalizer, words):
    found = codes(normalizer, " ".join(words), limit=8)
    assert len(set(found)) == len(found) <= 8
    assert all(map(normalizer.concepts.selectable, found))
    assert codes(normalizer, " ".join(words), limit=3) == found[:3]
