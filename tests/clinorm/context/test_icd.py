"""What only an ICD list's categories and chapters can tell."""

import pytest

from clinorm import Normalizer
from clinorm.thesaurus import Concept
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.train import train
from tests.clinorm.context.notation import describe, meets

TERMS = {
    "K80.5": "coledocolitiasis",
    "K80.3": "cálculo de conducto biliar con colangitis",
    "K83.0": "colangitis",
    "F32.9": "depresión",
    "F32.2": "episodio depresivo grave sin síntomas psicóticos",
    "L40.9": "psoriasis",
    "D64.9": "anemia",
    "O99.0": "anemia en el embarazo",
    "Z33.1": "gestante",
    "H18.6": "queratocono",
    "R52.9": "dolor",
    "K42.9": "hernia umbilical sin gangrena",
    "R02": "gangrena",
    "P52.3": "hemorragia intraventricular, no especificada",
    "P52.1": "hemorragia intraventricular grado 2 del feto",
    "E87.2": "acidosis",
    "E10.1": "cetoacidosis",
    "C50.9": "cáncer de mama",
    "M17.9": "artrosis de rodilla",
    "M16.9": "artrosis de cadera",
    "E11.9": "diabetes",
    "G62.9": "neuropatía",
    "P07.3": "prematuro",
    "Z13.1": "chequeo de diabetes",
    "N39.0": "infección urinaria",
    "R82.7": "urocultivo",
}


@pytest.fixture(scope="module")
def icd():
    thesaurus = {code: Concept(code, [term]) for code, term in TERMS.items()}
    return Normalizer.load(train(thesaurus, [], TrainingOptions("es", starter=False)).to_bytes())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("psoriasis severa", "present =L40.9"),
        ("depresión severa", "not:F32.9"),
        ("queratocono oi", "present =H18.6 left"),
        ("dolor oi", "not:R52.9"),
        ("gestante, anemia", "present =Z33.1 | present =O99.0"),
        ("gestante, psoriasis", "present =Z33.1 | review in_pregnancy"),
        ("no gestante, anemia", "not:O99.0"),
        ("psoriasis y colangitis", "present =L40.9 | present =K83.0"),
        ("artrosis de rodilla y cadera", "present =M17.9 | present =M16.9"),
        ("diabetes; psoriasis; neuropatía", "review several_problems | =L40.9 | review several_problems"),
        ("prematuro; anemia", "present =P07.3 | review several_problems"),
        ("chequeo de diabetes y depresión", "not:F32.9"),
        ("chequeo de diabetes; depresión", "present =Z13.1 | present =F32.9"),
        ("infección urinaria, urocultivo negativo", "review conflicting_cues | negated"),
        ("gestante?, anemia", "not:O99.0"),
        ("psoriasis; debida a colangitis", "nocode"),
        ("diabetes 8 mm", "nocode"),
        ("gangrena; psoriasis; hernia umbilical sin gangrena", "not:K42.9"),
        ("hemorragia intraventricular grado II", "not:P52.3"),
        ("acidosis; cetoacidosis", "review several_problems | present =E10.1"),
        ("dolor y anemia por colangitis", "nocode"),
        ("cáncer de mama estadio 0", "nocode"),
    ],
)
def test_case(icd, text, expected):
    [result] = icd.normalize([text])
    assert meets(result, expected), describe(result)


def test_a_combination_code_beats_its_parts(icd):
    [finding] = icd.normalize(["coledocolitiasis con colangitis"])[0]["findings"]
    assert finding["candidates"][0]["code"] == "K80.3"
