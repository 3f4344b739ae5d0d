import pytest

from clinorm.errors import InvalidFile
from clinorm.readers import ReadOptions
from clinorm.thesaurus import Concept
from clinorm_trainer.rules import read_always_review, read_word_pairs

THESAURUS = {
    concept.code: concept
    for concept in [
        Concept("C50", ["mama"], selectable=False),
        Concept("C50.9", ["mama sin especificar"], parents=["C50"], selectable=False),
        Concept("C50.919", ["cáncer de mama"], parents=["C50.9"]),
        *(Concept(code, [code]) for code in ("E11.9", "E11.65", "I10", "25.0", "250", "250.1")),
        Concept("86406008", ["vih"]),
        Concept("62479008", ["sida"], parents=["86406008"]),
    ]
}


def written(tmp_path, text):
    path = tmp_path / "rules.csv"
    path.write_text(text, "utf-8")
    return [path]


@pytest.mark.parametrize(
    ("listed", "codes"),
    [
        (" i10 ", ["I10"]),
        ("E119", ["E11.9"]),
        ("e11*", ["E11.65", "E11.9"]),
        ("E116*", ["E11.65"]),
        ("C50", ["C50", "C50.9", "C50.919"]),
        ("25.0", ["25.0"]),
        ("250.*", ["250", "250.1"]),
        ("25*", ["25.0", "250", "250.1"]),
        ("86406008.0", ["86406008"]),
        ("86406008*", ["62479008", "86406008"]),
    ],
)
def test_a_listed_code_covers_what_a_site_means_by_it(tmp_path, listed, codes):
    assert read_always_review(written(tmp_path, f"Cód.\n{listed}\n"), THESAURUS, ReadOptions()) == codes


@pytest.mark.parametrize(
    ("listed", "message"),
    [("B20*", "row 3.*no code 'B20\\*'$"), ("E11", "write E11\\*"), ("I10-I15", "no code")],
)
def test_a_listed_code_that_covers_nothing_is_refused(tmp_path, listed, message):
    with pytest.raises(InvalidFile, match=message):
        read_always_review(written(tmp_path, f"code\nI10\n{listed}\n"), THESAURUS, ReadOptions())


def pairs(tmp_path, rows, header="word,other,rule"):
    return read_word_pairs(
        written(tmp_path, f"{header}\n{rows}\n"), "es", ["déficit de calcio"], ReadOptions()
    )


def test_pairs_are_read_in_any_case_and_either_language(tmp_path):
    rows = "Soponcio; SÍNCOPE ;Forzar\n\nca;calcio;FORCE\nod;oído derecho;veto\nod;oído derecho;vetar"
    assert pairs(tmp_path, rows, "Palabra;Otra;Regla") == (
        [("soponcio", "sincope"), ("ca", "calcio")],
        [("od", "oido derecho")],
    )


def test_a_word_may_hold_combining_marks(tmp_path):
    assert pairs(tmp_path, "मधुमेह,diabetes,force") == ([("मधुमेह", "diabetes")], [])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("cara,rostro,maybe", "row 2: a row needs two words and the rule"),
        ("cara,?,force", "a row needs two words"),
        ("cara,rostro,force\nRostro,cara,veto", "row 3: .* both forced and vetoed"),
        ("hipertiroidismo,hipotiroidismo,force", "cannot be forced"),
        ("II,3,force", "cannot be forced"),
        ("izq,derecha,force", "cannot be forced"),
        ("ataque al corazón,infarto de miocardio,force", "one side must be a single word"),
        ("bazo,bazos,veto", "read as one word"),
        ("htas,hta,force", "'hta' is a short form of 'hipertension arterial'"),
    ],
)
def test_a_pair_that_could_not_be_kept_is_refused(tmp_path, rows, message):
    with pytest.raises(InvalidFile, match=message):
        pairs(tmp_path, rows)
