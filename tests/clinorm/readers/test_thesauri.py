import json
import shutil

import pytest

from clinorm.errors import InvalidFile
from clinorm.icd.codes import ICD10, ICD10CM
from clinorm.readers import ReadOptions, checksum, read_thesaurus
from clinorm.readers.codes import SNOMED, UMLS
from tests.clinorm.readers import files
from tests.clinorm.readers.files import workbook, write


def read(*paths, language="en", **options):
    return read_thesaurus(paths, language, ReadOptions(**options))


def terms(thesaurus):
    return {code: concept.terms for code, concept in thesaurus.items()}


def selectable(thesaurus):
    return {code for code, concept in thesaurus.items() if concept.selectable}


@pytest.mark.parametrize("kind", ["Snapshot", "Full"])
@pytest.mark.parametrize("zipped", [False, True])
def test_rf2_gives_active_concepts_with_the_preferred_term_first(tmp_path, kind, zipped):
    path = files.international(tmp_path / "release", kind)
    thesaurus = read(shutil.make_archive(path, "zip", path) if zipped else path)
    assert terms(thesaurus) == {
        "100": ["Clinical finding"],
        "101": ["Anemia", "Anaemia"],
        "102": ["Paresthesia", '"Pins and needles'],
        "200": ["Aspirin"],
    }
    concept = thesaurus["102"]
    assert (concept.system, concept.parents) == (SNOMED, ["101"])
    assert concept.version == "http://snomed.info/sct/900000000000207008/version/20240101"


def test_rf2_follows_the_dialect(tmp_path):
    assert read(files.international(tmp_path), language="en-gb")["101"].terms[0] == "Anaemia"


def test_a_subtree_follows_only_active_is_a_links(tmp_path):
    path = files.international(tmp_path, "Full")
    assert set(read(path, subtree=["100"])) == {"100", "101", "102"}
    assert read(path, subtree=["101"])["101"].parents == []
    with pytest.raises(InvalidFile, match="--subtree 103 is not an active concept"):
        read(path, subtree=["103"])


def test_a_translation_is_read_with_the_international_edition(tmp_path):
    core, spanish = files.international(tmp_path / "int"), files.spanish_edition(tmp_path / "es")
    assert terms(read(spanish, core, language="es")) == {
        "101": ["anemia"],
        "102": ["parestesia", "hormigueo"],
    }
    with pytest.raises(InvalidFile, match="add the International Edition"):
        read(spanish, language="es")
    with pytest.raises(InvalidFile, match=r"language 'es' \(found: en\)"):
        read(core, language="es")


def test_a_release_that_was_cut_short_is_refused(tmp_path):
    [path] = files.international(tmp_path).rglob("sct2_Description*")
    write(path, path.read_bytes()[:-40])
    with pytest.raises(InvalidFile, match="line 10: cut short"):
        read(tmp_path)


def test_a_site_adds_terms_to_a_standard_but_revives_no_code(tmp_path, caplog):
    own = write(tmp_path / "own.csv", "código;término\n101;low Hb\n103;dropsy\nL1;local thing\n")
    thesaurus = read(own, files.international(tmp_path / "int"), system="urn:example:local")
    assert thesaurus["101"].terms == ["Anemia", "Anaemia", "low Hb"]
    assert (thesaurus["101"].system, thesaurus["L1"].system) == (SNOMED, "urn:example:local")
    assert "103" not in thesaurus
    assert "inactive (103)" in caplog.text
    assert "no other file has (L1)" in caplog.text
    assert set(read(own, tmp_path / "int", subtree=["101"])) == {"101", "102", "L1"}


def test_one_file_of_an_rf2_release_stands_for_the_release(tmp_path):
    [path] = files.international(tmp_path).rglob("sct2_Description*")
    assert read(path) == read(tmp_path)


def test_one_code_in_two_systems_is_refused(tmp_path):
    own = write(tmp_path / "own.csv", "code,term,system\n101,other,icd9cm\n")
    with pytest.raises(InvalidFile, match="101 is in both"):
        read(own, files.international(tmp_path / "int"))


def test_athena_gives_one_vocabulary_under_its_own_codes(tmp_path):
    thesaurus = read(files.athena(tmp_path) / "CONCEPT.csv")
    assert terms(thesaurus) == {
        "62507009": ['"Pins and needles'],
        "195967001": ["Asthma", "Bronchial asthma"],
        "389145006": ["Allergic asthma"],
    }
    assert [concept.parents for concept in thesaurus.values()] == [[], [], ["195967001"]]
    assert {(concept.system, concept.version) for concept in thesaurus.values()} == {(SNOMED, "2024-02-01")}
    assert read(tmp_path, language="es")["195967001"].terms == ["asma"]
    assert selectable(read(tmp_path, vocabulary=["icd10cm"])) == {"J45.991"}
    with pytest.raises(InvalidFile, match="found: ICD10CM, RxNorm, SNOMED"):
        read(tmp_path, vocabulary=["MeSH"])


def test_umls_gives_unsuppressed_terms_by_cui_or_by_a_source_code(tmp_path):
    path = write(tmp_path / "MRCONSO.RRF", files.MRCONSO)
    write(tmp_path / "MRREL.RRF", files.MRREL)
    write(tmp_path / "release.dat", "umls.release.name=2024AA\n")
    thesaurus = read(path)
    assert terms(thesaurus) == {"C0004096": ["Asthma", '"Wheezy" asthma'], "C0006261": ["Bronchial Diseases"]}
    asthma = thesaurus["C0004096"]
    assert (asthma.system, asthma.version, asthma.parents) == (UMLS, "2024AA", ["C0006261"])
    assert terms(read(path, language="es")) == {"C0004096": ["Asma"]}
    assert read(tmp_path, vocabulary=["MSH"])["D001249"].parents == ["D001982"]
    with pytest.raises(InvalidFile, match="MSHSPA in SPA"):
        read(path, language="es", vocabulary=["MSH"])


def test_obo_gives_exact_synonyms_of_current_terms(tmp_path):
    thesaurus = read(write(tmp_path / "a.obo", files.OBO.replace("\n", "\r\n")))
    assert terms(thesaurus) == {"EX:1": ["lung disease"], "EX:2": ["asthma", 'bronchial "asthma"']}
    asthma = thesaurus["EX:2"]
    assert (asthma.system, asthma.version) == ("http://purl.obolibrary.org/obo/ex.owl", "2024-01-01")
    assert asthma.parents == ["EX:1"]


def test_a_fhir_code_system_gives_names_in_the_language(tmp_path):
    path = write(tmp_path / "a.json", files.CODESYSTEM)
    thesaurus = read(path)
    assert terms(thesaurus) == {"lung": ["Lung diseases"], "asthma": ["Asthma", "Bronchial asthma"]}
    asthma = thesaurus["asthma"]
    assert (asthma.system, asthma.version, asthma.parents) == ("https://example.org/problems", "3", ["lung"])
    assert selectable(thesaurus) == {"asthma"}
    assert read(path, language="es")["asthma"].terms == ["asma"]


def test_a_fhir_code_system_may_be_xml(tmp_path):
    text = """<CodeSystem xmlns="http://hl7.org/fhir"><url value="urn:x"/>
        <concept><code value="a"/><display value="Asthma"/></concept>
        <concept><code value="d"/><display value="Dropsy"/>
          <property><code value="inactive"/><valueBoolean value="true"/></property></concept></CodeSystem>"""
    assert terms(read(write(tmp_path / "a.xml", text))) == {"a": ["Asthma"]}


def test_xml_entities_are_refused(tmp_path):
    with pytest.raises(InvalidFile, match="Entities"):
        read(
            write(tmp_path / "a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><ICD10CM.tabular>&b;</ICD10CM.tabular>')
        )


def test_icd10cm_selects_only_complete_codes(tmp_path):
    thesaurus = read(write(tmp_path / "tabular.xml", files.TABULAR))
    assert selectable(thesaurus) == {"I50.9", "T07.XXXA", "T07.XXXS"}
    assert thesaurus["I50"].terms == ["Heart failure"]
    assert thesaurus["I50.9"].terms == ["Heart failure, unspecified", "Congestive heart failure NOS"]
    assert thesaurus["T07.XXXS"].terms == ["Multiple injuries, sequela"]
    assert [thesaurus[code].parents for code in ("I50.9", "I50", "T07")] == [
        ["I50"],
        ["I30-I5A"],
        ["S00-T88"],
    ]
    assert {(concept.system, concept.version) for concept in thesaurus.values()} == {(ICD10CM, "2026")}


def test_the_ministry_workbook_gives_final_codes_under_their_categories(tmp_path):
    rows = [
        ["Código", "Descripción", "Nodo_Final", "Manifestación", "Mujer"],
        ["Cap.04", "Enfermedades endocrinas (E00-E89)", 0],
        ["E08-E13", "Diabetes mellitus (E08-E13)", None],
        ["E11\xa0", "Diabetes mellitus tipo 2", 0],
        ["E11.8", "Diabetes mellitus tipo 2 con complicaciones", 1],
        ["E11.9", "Diabetes mellitus tipo 2 sin complicaciones", 1],
    ]
    sheets = {"Introducción": [["Tabla de referencia"]], "Completa": rows, "Finales": [rows[0], rows[-1]]}
    path = workbook(tmp_path / "a.xlsx", **sheets)
    thesaurus = read(path, language="es", sheet=["Completa"], system="CIE-10-ES", system_version="2026")
    assert selectable(thesaurus) == {"E11.8", "E11.9"}
    concept = thesaurus["E11.9"]
    assert (concept.system, concept.version, concept.parents) == (ICD10CM, "2026", ["E11"])
    assert selectable(read(path, sheet=["Completa"])) == {"E11.8", "E11.9"}


def test_a_table_may_mark_synonyms_and_inactive_rows(tmp_path):
    text = "code,term,sinónimos,activo\nA,asma,asma bronquial|AB,Sí\nA,ahogo,,no\nB,hidropesía,,0\n"
    assert terms(read(write(tmp_path / "a.csv", text))) == {"A": ["asma", "asma bronquial", "AB"]}


def mapped(thesaurus):
    return {code: [(m["code"], m["system"]) for m in c.mapped] for code, c in thesaurus.items() if c.mapped}


CONCEPT_MAP = {
    "resourceType": "ConceptMap",
    "group": [
        {
            "target": ICD10,
            "element": [
                {"code": "101", "target": [{"code": "D64.9", "equivalence": "wider"}]},
                {"code": "102", "target": [{"code": "R20.1", "equivalence": "narrower"}]},
            ],
        }
    ],
}
MAPS = {
    "plain.csv": "origen;destino\n101;D64.9\n102;n/a\n999;X\n",
    "sssom.tsv": "# a: b\n" * 40
    + "subject_id\tpredicate_id\tobject_id\n101\tskos:broadMatch\tD64.9\n102\tskos:narrowMatch\tR20.1\n",
    "fhir.json": json.dumps(CONCEPT_MAP),
}


@pytest.mark.parametrize("name", MAPS)
def test_a_map_adds_only_targets_that_are_true_of_the_source(tmp_path, name):
    maps = [write(tmp_path / name, MAPS[name])]
    thesaurus = read(files.international(tmp_path / "int"), maps=maps, map_system="icd10")
    assert mapped(thesaurus) == {"101": [("D64.9", ICD10)]}


def test_snomeds_own_map_leaves_out_what_depends_on_the_patient(tmp_path):
    release = files.international(tmp_path)
    rows = [
        ("a", 20240101, 1, 447562003, 101, 1, "TRUE", "D64.9"),
        ("b", 20240101, 0, 447562003, 101, 2, "TRUE", "D50.9"),
        ("c", 20240101, 1, 447562003, 102, 1, "IFA 248152002 | Female (finding) |", "N97.9"),
        ("d", 20240101, 1, 447562003, 102, 1, "OTHERWISE TRUE", "N46"),
        ("e", 20240101, 1, 447562003, 200, 1, "TRUE", "T39.0X1?"),
    ]
    path = release / "Snapshot/Refset/Map/der2_iisssccRefset_ExtendedMapSnapshot_INT_20240101.txt"
    files.rf2_file(path, "refsetId referencedComponentId mapGroup mapRule mapTarget", rows)
    for given in (release, path):
        assert mapped(read(release, maps=[given])) == {"101": [("D64.9", ICD10)]}


def test_a_map_of_other_codes_is_refused(tmp_path):
    maps = [write(tmp_path / "map.csv", "source,target\nD64.9,101\n")]
    with pytest.raises(InvalidFile, match="maps none"):
        read(files.international(tmp_path / "int"), maps=maps)


def test_the_checksum_of_a_folder_follows_its_content_and_not_its_place(tmp_path):
    first, second = files.athena(tmp_path / "a"), files.athena(tmp_path / "b")
    assert checksum(first) == checksum(second)
    write(second / "VOCABULARY.csv", "changed")
    assert checksum(first) != checksum(second)
