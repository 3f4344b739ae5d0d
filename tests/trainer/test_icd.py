"""An ICD list is read as a coder reads it."""

import pytest

from clinorm.icd.codes import ICD10, as_published
from clinorm.icd.defaults import IcdList
from clinorm.icd.titles import plain_wordings
from clinorm.model.successors import Successors
from clinorm.readers import ReadOptions, read_history, read_thesaurus
from clinorm.readers.history import read_checked
from clinorm_trainer.corpus.enrich import enriched
from clinorm_trainer.options import TrainingOptions
from tests.clinorm.readers.files import write

MINISTRY = """code|term
    I10|Hipertensión esencial (primaria)
    I10X|HIPERTENSION ESENCIAL (PRIMARIA)
    I48|Fibrilación y aleteo auricular
    I48X|FIBRILACION Y ALETEO AURICULAR
    I480|FIBRILACION AURICULAR paroxistica
    I489|FIBRILACION Y ALETEO AURICULAR, no especificado
    J45|Asma
    J450|ASMA PREDOMINANTEMENTE ALERGICA
    J459|ASMA, NO ESPECIFICADO
    k58|Síndrome del colon irritable
    K580|SINDROME DEL COLON IRRITABLE CON DIARREA
    K589|SINDROME DEL COLON IRRITABLE SIN DIARREA
    Z90|Ausencia adquirida de órganos
    Z900|AUSENCIA ADQUIRIDA DE PARTE DE LA CABEZA
    Z908|AUSENCIA ADQUIRIDA DE OTROS ÓRGANOS
    J40-J47|Enfermedades crónicas de las vías respiratorias
    LOC-7|Control de enfermería"""


def read(path, **options):
    thesaurus = read_thesaurus([path], "es", ReadOptions(**options))
    return enriched(thesaurus, TrainingOptions("es", starter=False))


@pytest.fixture
def ministry(tmp_path):
    return read(write(tmp_path / "cie10.csv", MINISTRY), system="icd10")


def test_categories_are_worked_out_from_the_codes_and_spellings_are_one_concept(ministry):
    final = {code for code, concept in ministry.items() if concept.selectable}
    assert final == {"I10X", "I480", "I489", "J450", "J459", "K580", "K589", "Z900", "Z908", "LOC-7"}
    assert not {"I10", "I48X"} & ministry.keys()
    assert (ministry["J459"].parents, ministry["K589"].parents) == (["J45"], ["k58"])


def test_a_sites_own_code_is_not_given_icds_system_and_fhir_gets_the_dotted_form(ministry):
    assert (ministry["LOC-7"].system, ministry["J459"].system) == (None, ICD10)
    assert [as_published(code, ICD10) for code in ("I10X", "J459", "J45.9")] == ["I10", "J45.9", "J45.9"]
    assert as_published("J459", None) == "J459"


def test_a_category_without_a_default_only_proposes_a_code(ministry):
    assert ministry["Z908"].proposed_terms == ["Ausencia adquirida de órganos"]
    assert "Síndrome del colon irritable" in ministry["K589"].terms


def test_history_of_a_finer_edition_rolls_up_but_never_sideways(ministry, tmp_path):
    rows = "text,code\na,J45.909\nb,I48.91\nc,I10\nd,J45\ne,K58.1\nf,Z90\n"
    history = read_history([write(tmp_path / "history.csv", rows)], thesaurus=ministry)
    assert dict(history) == {"a": "J459", "b": "I489", "c": "I10X", "d": "J459", "f": "Z90"}


@pytest.mark.parametrize(
    ("title", "added"),
    [
        ("Essential (primary) hypertension", ["Essential hypertension"]),
        ("Erosive (osteo)arthritis", ["Erosive arthritis"]),
        ("Unspecified asthma, uncomplicated", ["asthma"]),
        ("Pneumonia, unspecified organism", ["Pneumonia"]),
        ("Fistula, unspecified knee", ["Fistula, knee"]),
        ("Cystitis, unspecified with hematuria", ["Cystitis with hematuria"]),
        ("Chronic leukemia of unspecified cell type, in relapse", ["Chronic leukemia, in relapse"]),
        ("Other and unspecified hernia", []),
        ("Migraine without aura", []),
        (
            "Human immunodeficiency virus [HIV] disease",
            ["Human immunodeficiency virus disease", "HIV disease"],
        ),
        ("Insuficiencia cardiaca, no especificada", ["Insuficiencia cardiaca"]),
        ("Neumonía, microorganismo no especificado", ["Neumonía"]),
        ("Dolor en rodilla no especificada", ["Dolor en rodilla"]),
        ("Infección de tracto urinario, localización no especificada", ["Infección de tracto urinario"]),
        ("Otras hernias y las no especificadas", []),
    ],
)
def test_an_icd_title_also_stands_for_its_plain_wording(tmp_path, title, added):
    path = write(tmp_path / "a.tsv", f"code\tterm\nA00.9\t{title}\n")
    assert read(path, system="icd10")["A00.9"].terms == [title, *added]
    assert read(path)["A00.9"].terms == [title]


def test_a_category_hands_its_terms_to_its_without_code_unless_it_has_an_unspecified_one(tmp_path):
    text = """code|term
        I25.1|Heart disease
        I25.1|Coronary (artery) disease
        I25.10|Heart disease without angina
        I25.11|Heart disease with angina
        I25.1A|Heart disease without angina in remission
        E10|Diabetes
        E10.9|Diabetes without complications
        E10.A|Diabetes, presymptomatic
        G43|Migraine
        G43.0|Migraine without aura
        G43.1|Migraine with aura
        G43.9|Migraine, unspecified"""
    thesaurus = read(write(tmp_path / "a.csv", text), system="icd10cm")
    assert thesaurus["E10.9"].terms[1:] == ["Diabetes"]
    assert thesaurus["I25.10"].terms[1:] == ["Heart disease", "Coronary disease", "Coronary (artery) disease"]
    assert [thesaurus[code].terms[1:] for code in ("I25.11", "G43.0", "G43.9")] == [[], [], ["Migraine"]]


@pytest.mark.parametrize(
    ("rows", "default"),
    [
        ("C95|Leucemia de tipo no especificado\nC95.0|Leucemia aguda, tipo no especificado", None),
        ("K63.82|Microbial overgrowth\nK63.829|Methanogen overgrowth, unspecified", None),
        ("C44.50|Unspecified cancer of skin of trunk\nC44.500|Unspecified cancer of anal skin", None),
        ("M70.4|Prepatellar bursitis\nM70.40|Prepatellar bursitis, unspecified knee", "M70.40"),
        ("A39|Enfermedad meningocócica\nA39.9|Infección meningocócica, no especificada", "A39.9"),
        (
            "O31.00|Papyraceous fetus, unspecified trimester\n"
            "O31.00X0|Papyraceous fetus, unspecified trimester, not applicable or unspecified\n"
            "O31.00X9|Papyraceous fetus, unspecified trimester, other fetus",
            "O31.00X0",
        ),
    ],
)
def test_a_default_code_says_no_more_than_its_category(tmp_path, rows, default):
    icd = IcdList(read(write(tmp_path / "a.csv", f"code|term\n{rows}"), system="icd10cm"))
    found = icd.final(rows.partition("|")[0])
    assert (found and found.code) == default


@pytest.mark.parametrize(
    "title", ["Coma scale, in the field [EMT or ambulance]", "Carbuncle of back [any part, except buttock]"]
)
def test_a_bracket_that_explains_part_of_a_title_is_no_synonym(title):
    assert plain_wordings([title]) == [title.partition(" [")[0]]


def test_a_sites_extension_leaves_a_padded_code_final_and_headings_are_no_codes(tmp_path):
    rows = "code|term\nI10X|Hipertensión\nI10.01|HTA en programa\n(I10-I15)|Hipertensivas\nIX|Circulatorias"
    thesaurus = read(write(tmp_path / "a.csv", rows), system="icd10")
    assert {code for code, concept in thesaurus.items() if concept.selectable} == {"I10X", "I10.01"}


@pytest.mark.parametrize(("letters", "is_icd"), [("AEIJK", True), ("C", False)])
def test_a_short_list_is_known_as_icd_but_a_sites_numbering_is_not(tmp_path, letters, is_icd):
    codes = [f"{letter}{number}" for letter in letters for number in range(10, 700)]
    kept = [code for code in codes if code[1:3] == "10"] if is_icd else codes
    rows = "code|term\n" + "\n".join(f"{code}|problema {code}" for code in kept)
    assert read(write(tmp_path / "a.csv", rows))[f"{letters[0]}10"].selectable != is_icd


def test_checked_codes_are_read_as_people_write_them(ministry, tmp_path, caplog):
    rows = "text\tcode\na\tJ45.9, J45.0\nb\tJ45.9 - Asma\nc\tJ45,9\nd\t\ne\tZZZ\n"
    checked = read_checked([write(tmp_path / "checked.tsv", rows)], ReadOptions(), ministry, Successors())
    assert [row.codes for row in checked] == [("J459", "J450"), ("J459",), ("J459",), (), ()]
    assert "1 of its rows have an unknown code" in caplog.text
