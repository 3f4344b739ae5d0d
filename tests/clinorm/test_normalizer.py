import copy
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from clinorm import Normalizer
from clinorm.errors import DamagedModel
from clinorm.languages.pack import read_site_files
from clinorm.thesaurus import Concept, HistoryRow
from clinorm_schemas.rejected import MAX_FINDINGS
from clinorm_schemas.results import MAX_TEXT_LENGTH
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.train import train
from tests import sample
from tests.clinorm.context.notation import describe

SNOMED_ASTHMA = {
    "code": "195967001",
    "system": "http://snomed.info/sct",
    "version": None,
    "display": "Asthma",
}


def small_model(language, terms, history=(), **options):
    thesaurus = {code: Concept(code, wordings.split("; ")) for code, wordings in terms.items()}
    if "asthma" in thesaurus:
        thesaurus["asthma"].mapped = [SNOMED_ASTHMA]
    rows = [HistoryRow(*row) for row in history] * 5
    return Normalizer.load(train(thesaurus, rows, TrainingOptions(language, **options)).to_bytes())


def read(normalizer, text):
    return describe(normalizer.normalize([text])[0])


def test_a_result_has_the_shape_of_the_contract(normalizer):
    [result] = normalizer.normalize(["sospecha de hta"], ["e-17"])
    [finding] = result.pop("findings")
    assert result == {
        "schema": 1,
        "id": "e-17",
        "revision": 0,
        "sequence": 0,
        "text": "sospecha de hta",
        "status": "coded",
        "model": normalizer.id,
    }
    assert finding.pop("confidence") >= 0.9
    assert finding.pop("candidates")[0]["code"] == "I10"
    assert finding == {
        "start": 12,
        "end": 15,
        "status": "coded",
        "reason": None,
        "decision": None,
        "assertion": "suspected",
        "laterality": None,
        "relative": None,
        "code": None,
        "about": normalizer.concepts.coding("I10"),
    }


def test_empty_and_overlong_texts_are_rejected_and_the_others_are_not(normalizer):
    results = normalizer.normalize(["", " \n", "a" * (MAX_TEXT_LENGTH + 1), "asma".center(MAX_TEXT_LENGTH)])
    assert [(result["id"], result["status"], result.get("reason")) for result in results] == [
        ("1", "rejected", "empty_text"),
        ("2", "rejected", "empty_text"),
        ("3", "rejected", "text_too_long"),
        ("4", "coded", None),
    ]


def test_one_text_in_place_of_a_list_is_refused(normalizer):
    with pytest.raises(TypeError, match="list of texts"):
        normalizer.normalize("asma")


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("  asma ", ["asma"]),
        ("\tNiega  ASMA.", ["ASMA"]),
        ("sosp. neumoni\u0301a, 🙂 hta", ["neumoni\u0301a", "hta"]),
        ("paciente con diabetes (tipo 2) desde 2009", ["diabetes (tipo 2)"]),
        ("sospecha de glaucoma desde 2009", ["sospecha de glaucoma"]),
        ("sinfiebre", ["fiebre"]),
        ("soponcio?", ["soponcio"]),
        ("madre con piedras en la vesícula", ["piedras en la vesícula"]),
        ("riesgo de diabetes", ["riesgo de diabetes"]),
    ],
)
def test_spans_point_into_the_untouched_text(normalizer, text, spans):
    [result] = normalizer.normalize([text])
    assert result["text"] == text
    assert [text[finding["start"] : finding["end"]] for finding in result["findings"]] == spans


def test_the_longest_list_gives_a_finding_for_each_problem(normalizer):
    [result] = normalizer.normalize([", ".join(["hta", "gota"] * (MAX_FINDINGS // 2))])
    assert [finding["code"] for finding in result["findings"]] == ["I10", "M10.9"] * (MAX_FINDINGS // 2)


def test_results_share_nothing_that_a_caller_could_change(normalizer):
    first, *others = normalizer.normalize(["asma", "asma", "niega asma"])
    before = copy.deepcopy(others)
    first["findings"][0]["about"].clear()
    first["findings"][0]["candidates"][0].clear()
    first["findings"][0]["candidates"].clear()
    assert others == before


def test_threads_get_the_same_results(normalizer):
    texts = sample.ENTRIES.read_text(encoding="utf-8").splitlines()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(normalizer.normalize, [texts] * 8)) == [normalizer.normalize(texts)] * 8


def test_a_batch_is_matched_in_at_most_three_calls(model_path):
    normalizer, calls = Normalizer.load(model_path), []
    match = normalizer.matcher.match_wordings
    normalizer.matcher.match_wordings = lambda texts: calls.append(texts) or match(texts)
    normalizer.normalize(["hta", "asma", "hta"])
    assert calls == [["hta", "asma"]]
    normalizer.normalize(sample.ENTRIES.read_text(encoding="utf-8").splitlines())
    assert len(calls) <= 4


def test_a_model_loads_from_bytes_and_warms_and_a_damaged_one_does_not(model_path, normalizer):
    loaded = Normalizer.load(model_path.read_bytes())
    loaded.warm()
    assert loaded.id == normalizer.id
    with pytest.raises(DamagedModel):
        Normalizer.load(model_path.read_bytes()[:-100])


@pytest.mark.parametrize(
    ("text", "chosen", "code"),
    [
        ("xyz", "E11.9", "E11.9"),
        ("niega xyz", "E11.9", None),
        ("madre con xyz", "E11.9", None),
        ("madre con xyz", "Z83.3", "Z83.3"),
        ("antecedente de xyz", "Z83.3", None),
        ("sin antecedentes familiares de xyz", "Z83.3", None),
    ],
)
def test_assign_sets_the_code_only_if_it_is_true_of_the_patient(normalizer, text, chosen, code):
    [finding] = normalizer.normalize([text])[0]["findings"]
    normalizer.assign(finding, chosen)
    assert (finding["about"]["code"], finding["code"]) == (chosen, code)


@pytest.mark.parametrize(("text", "code"), [("antecedente de xyz", "I10"), ("xyz resuelta", None)])
def test_assign_keeps_a_lifelong_problem_unless_the_entry_ends_it(normalizer, text, code):
    [finding] = normalizer.normalize([text])[0]["findings"]
    normalizer.assign(finding, "I10", text)
    assert (finding["assertion"], finding["code"]) == ("history", code)


def test_explain_gives_the_cues_and_the_readings_that_were_weighed(normalizer):
    explanation = normalizer.explain("madre con diabetes")
    assert explanation["cues"] == [
        {"start": 0, "end": 5, "text": "madre", "role": "family", "value": "madre"}
    ]
    readings = {reading["text"]: (reading["code"], reading["carries"]) for reading in explanation["readings"]}
    assert readings["diabetes"] == ("E11.9", [])
    assert readings["antecedente familiar de diabetes"] == ("Z83.3", ["family"])
    assert explanation["result"] == normalizer.normalize(["madre con diabetes"])[0]


@pytest.fixture(scope="module")
def careless_site():
    """A model whose history has cued wordings, and lists, under one plain concept."""
    terms = {
        "hta": "hipertensión arterial; hta",
        "dm": "diabetes; diabetes mellitus",
        "asthma": "asma; asma bronquial; crisis asmática; sospecha de asma",
        "iam": "infarto de miocardio; iam",
        "pain": "dolor torácico",
        "fever": "fiebre",
        "smoker": "fumador; tabaquismo",
        "cigars": "consumo de puros",
    }
    history = [
        ("sin fiebre", "fever"),
        ("sospeha de hta", "hta"),
        ("madre con diabetes", "dm"),
        ("hta y diabetes", "hta"),
        ("dolor torácico, sospecha de iam", "iam"),
        ("convive con fumador", "cigars"),
        *[("fumador", "smoker")] * 2,
        ("fumador", "cigars"),
        ("niega opresión", "pain"),
    ]
    return small_model("es", terms, history)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sin fiebre", "negated ~fever"),
        ("sospeha de hta", "suspected ~hta"),
        ("sospecha de asma", "suspected ~asthma"),
        ("madre con diabetes", "family ~dm @madre"),
        ("hta y diabetes", "present =hta | present =dm"),
        ("dolor torácico, sospecha de iam", "present =pain | suspected ~iam"),
        ("convive con fumador", "present review other_person"),
        ("niega opresión", "negated ~pain"),
    ],
)
def test_history_does_not_make_a_plain_concept_carry_a_context(careless_site, text, expected):
    assert read(careless_site, text) == expected


def test_mapped_codes_go_with_code_and_not_with_about(careless_site):
    present, negated = (result["findings"][0] for result in careless_site.normalize(["asma", "niega asma"]))
    assert present["mapped"] == [SNOMED_ASTHMA]
    assert "mapped" not in negated
    present["assertion"] = "negated"
    careless_site.assign(present, "asthma")
    assert present["code"] is None
    assert "mapped" not in present


GERMAN = {"pneumonia": "Pneumonie; Lungenentzündung", "fever": "Fieber", "cough": "Husten", "gout": "Gicht"}


def test_a_language_without_cues_codes_no_entry_with_unexplained_words():
    normalizer = small_model("de", GERMAN, threshold=0)
    assert read(normalizer, "Pneumonie") == "present =pneumonia"
    assert read(normalizer, "keine Lungenentzündung") == "present review unread_words"
    assert read(normalizer, "Pneumonie?") == "suspected ~pneumonia"
    assert read(normalizer, "Fieber, Husten") == "present =fever | present =cough"


def test_a_site_adds_a_language_with_a_cue_file(tmp_path):
    path = tmp_path / "de.toml"
    path.write_text(
        '[negated]\nbefore = ["kein(e|)"]\n[suspected]\nbefore = ["V. a."]\n[separators]\nand = ["und"]'
    )
    normalizer = small_model("de", GERMAN, site_files=read_site_files([], [path]))
    assert read(normalizer, "keine Pneumonie") == "negated ~pneumonia"
    assert read(normalizer, "V.a. Gicht") == "suspected ~gout"
    assert read(normalizer, "Fieber und Husten") == "present =fever | present =cough"


def test_a_known_wording_that_comes_back_shares_nothing_with_its_earlier_result(normalizer):
    terms = [term for code in normalizer.concepts.codes for term in normalizer.concepts.terms(code)]
    first = Normalizer(normalizer.matcher).normalize(terms)
    for result in normalizer.normalize(terms):
        for finding in result["findings"]:
            for candidate in finding["candidates"]:
                candidate["code"] = "changed"
    assert normalizer.normalize(terms) == first


def test_a_dropped_model_is_freed_at_once_without_the_cycle_collector(model_path):
    normalizer = Normalizer.load(model_path)
    normalizer.warm()
    normalizer.normalize(sample.ENTRIES.read_text("utf-8").splitlines())
    gc.collect()  # numba's compiler leaves frames behind
    matcher = weakref.ref(normalizer.matcher)
    del normalizer
    assert matcher() is None


def test_a_site_s_weak_filler_and_its_other_phrases_are_read(tmp_path):
    path = tmp_path / "de.toml"
    path.write_text(
        '[negated]\nbefore = ["kein"]\n'
        '[filler]\nopening = ["Patient mit"]\nclosing = ["stabil"]\nweak = ["stabil"]'
    )
    normalizer = small_model("de", GERMAN, site_files=read_site_files([], [path]))
    assert read(normalizer, "Patient mit Gicht, stabil") == "present =gout"
