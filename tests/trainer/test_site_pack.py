"""A site's own starter rows and lexicon, as people save them."""

import pytest

from clinorm.errors import InvalidFile
from clinorm.icd.codes import ICD10, ICD10CM
from clinorm.languages.lexicon import Lexicon
from clinorm.languages.pack import Pack, read_site_files
from clinorm.languages.starter import read_starter
from clinorm.thesaurus import Concept
from clinorm_trainer.corpus.enrich import enriched
from clinorm_trainer.options import TrainingOptions

CLEAN = "J45.9\t\tlasting\t\t\tasma; bronquite asmática\n"


def starter(folder, text, encoding="utf-8"):
    (folder / "starter.tsv").write_bytes(text.encode(encoding))
    return read_starter(Pack("pt", read_site_files([folder])))


def laid_over(terms, system, language, rows):
    thesaurus = {code: Concept(code, [term], system) for code, term in terms.items()}
    return enriched(thesaurus, TrainingOptions(language, site_files={"starter.tsv": {"starter.tsv": rows}}))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spreadsheets_starter_reads_as_a_clean_one(tmp_path, encoding):
    (tmp_path / "._starter.tsv").write_bytes(b"\0\5\xff")
    saved = '"# ours, 2026"\t\t\r\nj459\t\tLasting\t\t\t"asma\nbronquite asmática"\t\t\r\n\t\t\r\n'
    assert starter(tmp_path, saved, encoding) == starter(tmp_path, CLEAN) != []


@pytest.mark.parametrize("code", ["J45.9, J45.0", "493.9", "asma"])
def test_what_is_no_code_is_refused_with_its_line(tmp_path, code):
    with pytest.raises(InvalidFile, match=r"line 2: .* is not one ICD-10 code"):
        starter(tmp_path, CLEAN + CLEAN.replace("J45.9", code))


@pytest.mark.parametrize("name", ["starter.txt", "starter.tsv.txt", "starter.xlsx"])
def test_a_file_saved_under_another_ending_is_not_passed_over(tmp_path, name):
    (tmp_path / "lexicon.toml").write_text("")
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(InvalidFile, match=r"save it as starter\.tsv"):
        read_site_files([tmp_path])


def test_a_sites_row_outranks_the_bundled_one():
    thesaurus = laid_over({"I10": "uno", "I15.9": "dos"}, ICD10, "es", "I15.9\t\t\t\t\tHTA")
    assert "HTA" not in thesaurus["I10"].terms
    assert (thesaurus["I15.9"].terms.count("HTA"), "HTA" in thesaurus["I15.9"].proposed_terms) == (1, False)


def test_a_wording_that_has_a_side_gets_no_other():
    knees = {"M25.569": "Pain in unspecified knee", "M25.561": "Pain in right knee"}
    right = laid_over(knees, ICD10CM, "en", "\tM25.569\t\t\t\tsore knee; sore left knee")["M25.561"]
    assert "sore left knee, right" not in right.terms
    assert "sore knee, right" in right.terms


def lexicon(text):
    return Lexicon.of(Pack("pt", {"lexicon.toml": {"lexicon.toml": text}}))


def test_a_lexicon_may_have_capitals_and_accents():
    assert lexicon('[short_forms]\nHAS = "Hipertensão arterial"').words("has") == ("hipertensao", "arterial")


@pytest.mark.parametrize(
    "text", ['endings = [["(s$", ""]]', 'endings = ["s$"]', 'opposites = ["a", "b"]', "short_forms = {a = 1}"]
)
def test_an_ill_formed_lexicon_names_its_key(text):
    with pytest.raises(InvalidFile, match=text.split()[0]):
        lexicon(text)


def test_a_header_may_put_the_columns_in_any_order_among_others(tmp_path):
    header = "Wordings\tnote\ticd10\ticd10cm\tcourse\thistory\tfamily\n"
    saved = header + "asma; bronquite\xa0asmática\tours\tJ45.9\t\tlasting\n"
    assert starter(tmp_path, saved) == starter(tmp_path, CLEAN)
