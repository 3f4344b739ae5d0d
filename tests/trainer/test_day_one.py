"""A model of a ministry's list, with the starter vocabulary and a little noisy history."""

import numpy as np
import pytest

from clinorm import Normalizer
from clinorm.errors import OutdatedModel
from clinorm.icd.codes import ICD10, ICD10CM
from clinorm.languages.pack import Pack
from clinorm.languages.starter import read_starter
from clinorm.match.calibrate import calibrated
from clinorm.match.features.columns import FEATURES
from clinorm.model.file import ModelFile
from clinorm.model.sources import SOURCES, Sources
from clinorm.thesaurus import CheckedRow, Concept, HistoryRow
from clinorm_trainer.corpus.starter import starter_thesaurus
from clinorm_trainer.learn.calibration import Answered, fit_calibration, fit_on_checked
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.train import train, train_from

LIST = {
    "I10": "Hipertensión esencial (primaria)",
    "I10X": "HIPERTENSION ESENCIAL (PRIMARIA)",
    "J45": "Asma",
    "J450": "ASMA PREDOMINANTEMENTE ALERGICA",
    "J459": "ASMA, NO ESPECIFICADO",
    "O16X": "HIPERTENSION MATERNA, NO ESPECIFICADA",
    "P293": "PERSISTENCIA DE LA CIRCULACION FETAL",
    "P541": "MELENA NEONATAL",
    "P710": "HIPOCALCEMIA DEL RECIEN NACIDO DEBIDA A LA LECHE DE VACA",
}
HISTORY = [HistoryRow("asma no especificado", "J450"), HistoryRow("circulacion persistente", "P293")]


def ministry():
    common = starter_thesaurus(read_starter(Pack("es")), ICD10)
    others = {code: concept for code, concept in common.items() if code.startswith(("C1", "E1", "I2", "K2"))}
    return {code: Concept(code, [title], ICD10) for code, title in LIST.items()} | others


@pytest.fixture(scope="module")
def file(cached_model):
    return ModelFile.read(
        cached_model("day-one", lambda: train(ministry(), HISTORY, TrainingOptions("es")), __file__)
    )


@pytest.fixture(scope="module")
def match(file):
    matcher = Normalizer.load(file.to_bytes()).matcher
    return lambda text: matcher.match([text])[0]


@pytest.mark.parametrize(
    ("text", "code", "origin"),
    [("HTA", "I10X", "starter"), ("asma", "J459", "title"), ("diabetes tipo 1", "E10.9", "starter")],
)
def test_everyday_wordings_get_final_codes_and_say_where_they_came_from(match, text, code, origin):
    found = match(text)
    assert (found.reason, found.candidates[0]["code"], found.candidates[0]["origin"]) == (None, code, origin)
    assert "J45" not in [candidate["code"] for candidate in found.candidates]


@pytest.mark.parametrize(
    "text",
    [
        "hipocalcemia debida a leche de vaca",  # the code is a newborn's
        "circulacion persistente",  # also where one past row had it
        "hipertension arterial borrada",  # a word that nothing explains
        "cancer de esomago",  # stomach or oesophagus
    ],
)
def test_what_the_words_do_not_settle_goes_to_review(match, text):
    assert match(text).reason is not None


def test_one_past_row_does_not_overturn_the_lists_title(match):
    assert match("asma no especificado").candidates[0]["code"] == "J459"


def test_a_slip_with_one_reading_is_repaired(match):
    assert (match("cancer de estomgo").reason, match("cancer de estomgo").candidates[0]["code"]) == (
        None,
        "C16.9",
    )


def test_without_real_entries_training_claims_no_accuracy(file):
    assert file.manifest["quality"] is None


def test_a_model_is_rebuilt_from_its_own_sources_alone(file):
    sources = Sources.from_array(file.arrays[SOURCES])
    assert "HTA" not in sources.thesaurus["I10X"].terms
    assert train_from(sources).manifest["id"] == file.manifest["id"]


@pytest.mark.parametrize("change", ["columns", "arrays"])
def test_a_model_of_other_columns_or_arrays_is_refused_and_names_the_upgrade(file, change):
    manifest, arrays = dict(file.manifest), dict(file.arrays)
    if change == "columns":
        manifest["features"] = ["inserted", *manifest["features"]]
    else:
        arrays["model.renamed"] = arrays.pop("model.answers")
    with pytest.raises(OutdatedModel, match="clinorm models upgrade"):
        Normalizer.load(ModelFile.pack(manifest, arrays).to_bytes())


@pytest.mark.parametrize(("published", "reason"), [(False, "says_more"), (True, None)])
def test_an_injury_is_offered_as_an_initial_encounter_which_a_site_may_publish(published, reason):
    titles = {
        "S02.2": "Fracture of nasal bones",
        "S02.2XXA": "Fracture of nasal bones, initial encounter for closed fracture",
        "S02.2XXS": "Fracture of nasal bones, sequela",
    }
    thesaurus = {code: Concept(code, [title], ICD10CM) for code, title in titles.items()}
    checked = [CheckedRow("fracture of nasal bones", ("S02.2XXA",))] * 3
    model = train(
        thesaurus, [], TrainingOptions("en", starter=False, initial_encounter=published), checked=checked
    )
    [found] = Normalizer.load(model.to_bytes()).matcher.match(["fracture of nasal bones"])
    assert (found.candidates[0]["code"], found.reason) == ("S02.2XXA", reason)
    assert (model.manifest["quality"]["measured_on"], model.manifest["quality"]["rows"]) == (
        "checked rows",
        3,
    )


def answered(log_odds, right):
    return Answered(log_odds, np.zeros(len(right), FEATURES), right, np.ones(len(right)))


def test_checked_rows_lift_what_noisy_history_held_down_but_audits_only_where_they_were_drawn():
    random = np.random.default_rng(0)
    log_odds = random.normal(1, 2, 6000)
    truly_right = random.random(6000) < 1 / (1 + np.exp(-2 * log_odds - 2))
    noisy = answered(log_odds, truly_right & (random.random(6000) < 0.93))
    start, clean = fit_calibration(noisy), answered(log_odds, truly_right)
    coded = calibrated(log_odds, noisy.winners, start) >= 0.9

    def share_coded(rows, audited):
        curves = fit_on_checked(clean.take(rows), np.full(rows.sum(), audited), noisy, start, 0.9)
        return (calibrated(log_odds, noisy.winners, curves) >= 0.9).mean()

    on_all, on_audits = share_coded(coded | ~coded, False), share_coded(coded, True)
    assert coded.mean() < on_audits < on_all
    assert on_all == pytest.approx((2 * log_odds + 2 >= np.log(9)).mean(), abs=0.03)
