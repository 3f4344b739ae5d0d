"""The starter vocabulary, and how it is laid over a thesaurus."""

import pytest

from clinorm.errors import InvalidFile
from clinorm.icd.codes import ICD10, ICD10CM, standard
from clinorm.languages.pack import Pack
from clinorm.languages.starter import read_starter
from clinorm.thesaurus import Concept, HistoryRow
from clinorm_trainer.corpus.enrich import enriched
from clinorm_trainer.corpus.history import count_history
from clinorm_trainer.corpus.starter import starter_thesaurus
from clinorm_trainer.corpus.terms import Corpus
from clinorm_trainer.options import TrainingOptions


def laid_over(terms, system=None, language="es", **options):
    thesaurus = {code: Concept(code, listed.split("; "), system) for code, listed in terms.items()}
    return enriched(thesaurus, TrainingOptions(language, **options))


@pytest.mark.parametrize("language", ["es", "en"])
def test_it_has_thousands_of_problems_with_well_formed_codes_and_a_course(language):
    problems = read_starter(Pack(language))
    assert len(problems) > 4000
    for problem in problems:
        pairs = [problem.codes, *problem.history_codes.values()]
        codes = [code.rstrip("?") for pair in pairs for code in pair if code]
        assert codes == list(map(standard, codes)) != []
        assert problem.course


@pytest.mark.parametrize(("system", "code"), [(ICD10, "E149"), (ICD10CM, "E11.9")])
def test_each_edition_gets_its_own_code(system, code):
    thesaurus = laid_over({"E149": "uno", "E11.9": "dos"}, system)
    assert [c.code for c in thesaurus.values() if "diabetes mellitus" in c.terms] == [code]
    assert (thesaurus[code].origin("diabetes mellitus"), thesaurus[code].course) == ("starter", "lifelong")


def test_a_code_of_several_problems_is_not_shown_as_one_of_them():
    alone = enriched(starter_thesaurus(read_starter(Pack("es")), ICD10), TrainingOptions("es"))
    assert (alone["R05"].display, alone["I10"].display) == ("tos", "hipertensión arterial")
    assert set(alone["R11"].display.split(" / ")) == {"náuseas", "vómitos"}
    assert {"enfermedad de Fabry", "enfermedad de Gaucher"} <= set(alone["E75.2"].display.split(" / "))
    assert laid_over({"R11": "Náusea y vómito"}, ICD10)["R11"].display is None


def test_history_codes_are_given_only_where_the_list_has_them():
    thesaurus = laid_over({"C509": "mama", "Z853": "historia personal"}, ICD10)
    assert thesaurus["C509"].history_codes == {"history": "Z853"}


def test_another_thesaurus_gets_it_through_a_shared_name():
    thesaurus = laid_over({"38341003": "Hipertensión arterial", "1": "tensión ocular"})
    assert "HTA" in thesaurus["38341003"].terms
    assert (thesaurus["38341003"].course, thesaurus["1"].terms) == ("lifelong", ["tensión ocular"])


def test_a_site_turns_it_off_and_its_own_terms_outrank_it():
    assert laid_over({"I10": "esencial"}, ICD10, starter=False)["I10"].terms == ["esencial"]
    thesaurus = laid_over({"I10": "esencial", "R03.0": "presión alta"}, ICD10)
    assert "presión alta" not in thesaurus["I10"].terms
    assert "HTA" in thesaurus["I10"].terms


@pytest.mark.parametrize(("rows", "owners"), [(1, {"I10", "R03.0"}), (2, {"R03.0"})])
def test_history_outranks_it_but_one_row_is_no_proof(rows, owners):
    thesaurus = laid_over({"I10": "esencial", "R03.0": "lectura elevada"}, ICD10)
    corpus = Corpus.of(thesaurus, count_history([HistoryRow("presion alta", "R03.0")] * rows, (), 0))
    assert {corpus.codes[t.concept] for t in corpus.terms if t.wording == "presion alta"} == owners


def test_a_wording_with_several_meanings_only_proposes():
    assert "IRA" in laid_over({"N17.9": "renal"}, ICD10)["N17.9"].proposed_terms


def test_a_lists_short_form_is_doubted_unless_that_is_its_everyday_meaning():
    thesaurus = laid_over(
        {"1": "myotonic dystrophy 2; DM2", "2": "chronic obstructive pulmonary disease; COPD"}, language="en"
    )
    assert (thesaurus["1"].proposed_terms, "COPD" in thesaurus["2"].terms) == (["DM2"], True)


def test_a_rare_second_meaning_casts_no_doubt_on_the_everyday_one():
    assert laid_over({"1": "hipertensión arterial; HTA"})["1"].proposed_terms.count("HTA") == 0


def test_an_object_under_an_external_cause_only_proposes():
    terms = {"W44.G1": "Audio device entering through an orifice; Hearing aids"}
    assert laid_over(terms, ICD10CM, "en")["W44.G1"].proposed_terms == ["Hearing aids"]


def test_the_code_for_each_side_gets_the_wordings_of_the_one_without():
    knees = {"M25.569": "Pain in unspecified knee", "M25.561": "Pain in right knee"}
    assert "knee pain, right" in laid_over(knees, ICD10CM, "en")["M25.561"].terms


def test_a_site_adds_rows_of_its_own_and_a_faulty_one_is_named():
    own = {"starter.tsv": {"own.tsv": "I10\tI10\tlifelong\t\t\tpressão alta; HAS?\n"}}
    concept = laid_over({"I10": "essencial"}, ICD10, "pt", site_files=own)["I10"]
    assert (concept.terms, concept.proposed_terms) == (["essencial", "pressão alta"], ["HAS"])
    with pytest.raises(InvalidFile, match=r"own\.tsv, line 1: the course"):
        read_starter(Pack("pt", {"starter.tsv": {"own.tsv": "I10\tI10\tforever\t\t\tpressão alta"}}))
