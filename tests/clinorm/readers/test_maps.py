import json

import pytest

from clinorm.errors import InvalidFile
from clinorm.readers import ReadOptions, read_thesaurus
from clinorm.readers.codes import SYSTEMS
from tests.clinorm.readers.files import rf2_file, write

SNOMED, ICD10, ICD10CM = (SYSTEMS[name] for name in ("snomed", "icd10", "icd10cm"))


def targets(tmp_path, code, path, **options):
    thesaurus = write(tmp_path / "own.csv", f"code,term\n{code},tos\n")
    mapped = read_thesaurus([thesaurus], "es", ReadOptions(maps=[path], **options))[code].mapped
    return [(coding["code"], coding["system"], coding["version"]) for coding in mapped]


def test_a_group_maps_only_the_codes_of_its_source(tmp_path):
    groups = [
        {
            "source": source,
            "target": f"{ICD10CM}|2026",
            "element": [{"code": "R05", "target": [{"code": to}]}],
        }
        for source, to in ((f"{SYSTEMS['icpc2']}|7", "R05.9"), ("urn:example:other", "J00"))
    ]
    path = write(tmp_path / "map.json", json.dumps({"resourceType": "ConceptMap", "group": groups}))
    assert targets(tmp_path, "R05", path, system="icpc2") == [("R05.9", ICD10CM, "2026")]
    with pytest.raises(InvalidFile, match="--system"):
        targets(tmp_path, "R05", path)


def test_a_refsets_group_gives_its_first_target_alone(tmp_path):
    rows = [("a", 10, 1, "786.9"), ("b", 2, 1, "786.2"), ("c", 1, 2, "460")]
    path = rf2_file(
        tmp_path / "der2_iissscRefset_ComplexMapSnapshot_INT_20260101.txt",
        "refsetId referencedComponentId mapPriority mapGroup mapTarget mapRule",
        [(key, 20260101, 1, 447563008, 49727002, *rest, "") for key, *rest in rows],
    )
    assert [code for code, *_ in targets(tmp_path, "49727002", path)] == ["786.2", "460"]


SSSOM = """# curie_map:
#   S: http://snomed.info/id/
#   HP: http://purl.obolibrary.org/obo/HP_
subject_id\tpredicate_id\tobject_id
S:49727002\tskos:exactMatch\tHP:0012735
HP:0012735\tskos:exactMatch\tICD10CM:R05.9
ICD10:R05\tskos:exactMatch\thttp://snomed.info/id/49727002
ICD10:R05\tskos:exactMatch\tsssom:NoTermFound
"""


@pytest.mark.parametrize(
    ("code", "target"),
    [
        ("49727002", ("HP:0012735", "http://purl.obolibrary.org/obo/hp.owl", None)),
        ("HP:0012735", ("R05.9", ICD10CM, None)),
        ("R05", ("49727002", SNOMED, None)),
    ],
)
def test_sssoms_prefixes_become_systems(tmp_path, code, target):
    assert targets(tmp_path, code, write(tmp_path / "map.tsv", SSSOM)) == [target]


@pytest.mark.parametrize("system", [None, "icd10"])
def test_a_target_that_is_not_one_code_is_reported_and_left_out(tmp_path, caplog, system):
    junk = ["?", "-", "0", "N/A", "sin código", "TBD", "R05|J00", "R05, J00", "R05.-"]
    path = write(tmp_path / "map.tsv", "source\ttarget\n" + "".join(f"L1\t{to}\n" for to in [*junk, "R05"]))
    assert [code for code, *_ in targets(tmp_path, "L1", path, map_system=system)] == ["R05"]
    assert f"left out {len(junk)} targets" in caplog.text
