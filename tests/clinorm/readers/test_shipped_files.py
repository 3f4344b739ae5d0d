"""What ministries and servers ship."""

import datetime
import gzip
import json
import shutil

import pytest

from clinorm.errors import InvalidFile
from clinorm.readers import ReadOptions, read_entries, read_history, read_thesaurus
from clinorm.readers.codes import SYSTEMS
from clinorm.readers.terminologies.formats import read_listings
from tests.clinorm.readers import files
from tests.clinorm.readers.files import write


def listed(*paths):
    """As the files have them, before ICD's conventions add wordings."""
    return {c.code: c for _, listing in read_listings(paths, "en", ReadOptions()) for c in listing.concepts}


@pytest.mark.parametrize("zipped", [False, True])
def test_claml_gives_titles_inclusions_and_the_codes_of_modifiers(tmp_path, zipped):
    path = write(tmp_path / "who" / "a.xml", files.CLAML.replace("UTF-8", "UTF-16").encode("utf-16"))
    found = listed(tmp_path / shutil.make_archive(path.parent, "zip", path.parent) if zipped else path)
    assert {code: c.terms for code, c in found.items() if c.selectable} == {
        "E11.0": ["Type 2 diabetes, with coma", "Type 2 diabetes, hypoglycaemic coma"],
        "E11.1": ["Type 2 diabetes, with ketoacidosis"],
        "E12.1": ["Malnutrition diabetes, with ketoacidosis"],
        "E13": ["Steroid diabetes", "Diabetes iatrogenic"],
        "C25.0": ["Cancer: Head of pancreas", "Cancer: Uncinate process"],
    }
    concept = found["E11.0"]
    assert (concept.system, concept.version, concept.parents) == (SYSTEMS["icd10"], "2019", ["E11"])


@pytest.mark.parametrize(
    ("usage", "inclusion", "terms"),
    [
        ("", "Vitamin B12 anaemia", ["Vitamin B12 anaemia"]),
        ("dagger", "Meningitis<Reference usage='aster'>G01</Reference>", ["Meningitis"]),
        ("aster", "Meningitis<Reference>A17.0</Reference>", []),
        ("", "Conditions in <Reference>I50.9</Reference> with a cause", []),
    ],
)
def test_a_claml_inclusion_is_a_term_only_if_this_code_answers_it(tmp_path, usage, inclusion, terms):
    text = f"""<ClaML><Class code="X01" usage="{usage}"><SubClass code="X01.0"/>
        <Rubric kind="preferred"><Label>Title</Label></Rubric>
        <Rubric kind="inclusion"><Label>{inclusion}</Label></Rubric></Class></ClaML>"""
    concept = listed(write(tmp_path / "a.xml", text))["X01"]
    assert (concept.terms[1:], concept.selectable) == (terms, False)


def test_a_national_claml_has_its_fifth_characters_and_is_not_taken_for_whos(tmp_path):
    found = listed(write(tmp_path / "a.xml", files.CLAML.replace("ICD-10-EN", "ICD-10-GM")))
    assert (found["E11.0"].selectable, found["E11.0"].system) == (False, None)
    assert found["E11.00"].terms == ["Type 2 diabetes, with coma, controlled"]


def test_the_order_file_gives_dotted_codes_and_whole_titles(tmp_path):
    thesaurus = read_thesaurus([write(tmp_path / "icd10cm_order_2026.txt", files.ORDER)], "en")
    assert [code for code, c in thesaurus.items() if c.selectable] == ["I50.20", "I50.9", "M84.40XA"]
    concept = thesaurus["I50.9"]
    assert (concept.terms[0], concept.parents) == ("Heart failure, unspecified", ["I50"])
    assert (concept.system, concept.version) == (SYSTEMS["icd10cm"], "2026")
    with pytest.raises(InvalidFile, match="line 4"):
        listed(write(tmp_path / "cut.txt", files.ORDER[:-60]))


def test_the_index_adds_wordings_in_their_natural_order_to_a_list(tmp_path):
    index = write(tmp_path / "icd10cm_index_2026.xml", files.INDEX)
    with pytest.raises(InvalidFile, match="tabular list or the order file"):
        listed(index)
    order = write(tmp_path / "icd10cm_order_2026.txt", files.ORDER)
    write(tmp_path / "icd10cm_eindex_2026.xml", "not read")
    assert listed(tmp_path) == listed(index, order)
    assert {code: concept.terms[1:] for code, concept in listed(tmp_path).items()} == {
        "I50": ["chronic cardiac Failure"],
        "I50.20": ["systolic cardiac Failure", "cardiac Failure with weak beat"],
        "I50.9": ["cardiac Failure", "senile cardiac Failure"],
        "M84.40XA": ["Fracture, spontaneous"],
    }


def test_athenas_code_of_three_characters_is_final_unless_it_is_subdivided(tmp_path):
    rows = ["concept_id|concept_name|domain_id|vocabulary_id|concept_class_id|concept_code|invalid_reason"]
    rows += [f"{code}|name|Condition|ICD10|ICD10 Hierarchy|{code}|" for code in ("R05", "R06", "R06.0")]
    found = listed(write(tmp_path / "CONCEPT.csv", "\n".join(rows).replace("|", "\t")))
    assert [code for code, concept in found.items() if concept.selectable] == ["R05", "R06.0"]


def test_a_synonym_that_an_ontology_has_discarded_is_no_term(tmp_path):
    text = 'synonymtypedef: OLD "discarded synonym"\n[Term]\nid: EX:1\nname: cough\n'
    text += "".join(f'synonym: "{kind}" EXACT {kind} []\n' for kind in ("OLD", "DEPRECATED", "layperson"))
    assert listed(write(tmp_path / "a.obo", text))["EX:1"].terms == ["cough", "layperson"]


def test_an_xls_workbook_is_read_as_shown(tmp_path):
    day = (datetime.date(2024, 1, 2), "dd/mm/yyyy")
    rows = [["Informe"], [], ["texto", "código"], ["uña", (1.1, "000.00")], [day, 38341003]]
    assert read_history([files.old_workbook(tmp_path / "a.xls", rows)]) == [
        ("uña", "001.10"),
        ("2024-01-02", "38341003"),
    ]
    renamed = files.workbook(tmp_path / "b.xls", A=[["text", "code"], ["tos", "R05"]])
    assert read_history([renamed]) == [("tos", "R05")]


def test_a_bulk_export_gives_its_conditions_and_deletions(tmp_path, caplog):
    entries = read_entries(write(tmp_path / "Condition.ndjson", files.BULK))
    assert [{name: value for name, value in e.items() if name != "condition"} for e in entries] == [
        {"id": "a", "patient": "Patient/1", "text": "tos"},
        {"id": "b", "assertion": "negated", "text": "asma"},
        {"id": "c", "withdrawn": True},
    ]
    assert "no Condition (row 2)" in caplog.text
    with pytest.raises(InvalidFile, match="no Condition"):
        list(read_entries(write(tmp_path / "Patient.ndjson", files.BULK.split("\n")[1])))


def test_a_bulk_export_says_what_it_cannot_read(tmp_path, caplog):
    entry = [
        {"request": {"method": "DELETE", "url": "Condition/c"}},
        {"resource": {"resourceType": "Condition"}},
    ]
    line = json.dumps({"resourceType": "Bundle", "entry": entry})
    assert len(list(read_entries(write(tmp_path / "a.ndjson", line)))) == 1
    assert "a Condition contained in another resource (row 1)" in caplog.text
    with pytest.raises(InvalidFile, match="gzip"):
        read_entries(write(tmp_path / "a.ndjson.gz", gzip.compress(files.BULK.encode())))


def test_athena_may_be_exported_again_with_quotes(tmp_path):
    rows = ["concept_id|concept_name|domain_id|vocabulary_id|concept_class_id|concept_code|invalid_reason"]
    rows.append("1|Cough|Condition|ICD10|ICD10 code|R05|")
    text = "".join('"' + row.replace("|", '"\t"') + '"\n' for row in rows)
    assert listed(write(tmp_path / "CONCEPT.csv", text))["R05"].terms == ["Cough"]
