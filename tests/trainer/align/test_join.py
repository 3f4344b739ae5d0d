import pytest

from clinorm import Normalizer
from clinorm.errors import ClinormError, InvalidFile
from clinorm.icd.codes import ICD10
from clinorm.readers.codes import SNOMED
from clinorm.thesaurus import Concept
from clinorm_trainer.align.commands import align
from clinorm_trainer.align.join import add_lay_terms
from clinorm_trainer.commands import train
from clinorm_trainer.inputs import TrainingInputs
from tests.trainer.align.support import GENERAL, SPECIALISED, parse_sssom, run, write_table

LINK = {
    "subject_id": "specialised:R17",
    "predicate_id": "skos:exactMatch",
    "object_id": "LAY:1",
    "mapping_justification": "semapv:CompositeMatching",
    "confidence": "1.0",
}
CURATED = {"mapping_justification": "semapv:ManualMappingCuration"}
CONFIRMED, PROPOSED, NOTHING = (["jaunisse"], []), ([], ["jaunisse"]), ([], [])


@pytest.fixture
def joined(tmp_path):
    def join(*changes, system=None, other="calvitie"):
        thesaurus = {"R17": Concept("R17", ["ictère"], system), "L65.9": Concept("L65.9", [other])}
        links = write_table(tmp_path / "links.tsv", [LINK | change for change in changes])
        add_lay_terms(
            thesaurus, links, write_table(tmp_path / "lay.tsv", [{"id": "LAY:1", "term": "jaunisse"}])
        )
        return thesaurus["R17"].terms[1:], thesaurus["R17"].proposed_terms

    return join


def test_a_lay_term_is_coded_only_after_its_link_is_confirmed(tmp_path):
    def finding(*flags):
        model = tmp_path / "model.clinorm"
        run(train, "--thesaurus", SPECIALISED, "--language", "fr", "--out", model, *flags)
        return Normalizer.load(model).normalize(["jaunisse"])[0]["findings"][0]

    assert finding()["status"] == "review"

    alignment = tmp_path / "alignment.sssom.tsv"
    run(align, SPECIALISED, GENERAL, "--language", "fr", "--out", alignment)
    proposed = finding("--alignment", alignment, "--general", GENERAL)
    assert (proposed["status"], proposed["reason"], proposed["code"]) == ("review", "unconfirmed_link", None)
    assert proposed["candidates"][0]["code"] == "R17"

    rows = parse_sssom(alignment.read_text("utf-8"))[1]
    write_table(alignment, [row | CURATED if row["object_label"] == "jaunisse" else row for row in rows])
    confirmed = finding("--alignment", alignment, "--general", GENERAL)
    assert (confirmed["status"], confirmed["code"]) == ("coded", "R17")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, PROPOSED),
        ({"mapping_justification": "semapv:UnspecifiedMatching"}, PROPOSED),
        ({"reviewer_label": "-"}, PROPOSED),
        ({"reviewer_id": "NA", "reviewer_label": "nan", "predicate_modifier": "NULL"}, PROPOSED),
        ({"reviewer_label": "desk", "reviewer_agreement": "0"}, PROPOSED),
        (CURATED, CONFIRMED),
        ({"mapping_justification": "https://w3id.org/semapv/vocab/ManualMappingCuration"}, CONFIRMED),
        ({"reviewer_id": "site:desk"}, CONFIRMED),
        ({"reviewer_label": "desk", "reviewer_agreement": "0,9"}, CONFIRMED),
        ({"reviewer_label": "desk", "reviewer_agreement": "-1"}, NOTHING),
        (CURATED | {"predicate_modifier": "Not"}, NOTHING),
        (CURATED | {"predicate_id": "skos:broadMatch"}, NOTHING),
        (CURATED | {"predicate_id": ""}, NOTHING),
        ({"predicate_id": "skos:closeMatch"}, NOTHING),
    ],
)
def test_only_a_persons_exact_link_adds_a_term(joined, change, expected):
    assert joined(change) == expected


def test_a_denial_outweighs_any_other_row_and_a_confirmation_outweighs_a_proposal(joined):
    assert joined(CURATED, {"predicate_modifier": "Not"}) == NOTHING
    assert joined(CURATED, {}) == CONFIRMED


def test_a_proposal_leaves_another_concepts_term_alone(joined):
    assert joined({}, other="Jaunisse") == NOTHING


def test_a_prefix_must_name_the_concepts_own_system(joined):
    assert joined(CURATED | {"subject_id": "ICD10:R17"}, system=ICD10) == CONFIRMED
    for subject, system in (("ICD10:R17", SNOMED), ("DOID:R17", None)):
        with pytest.raises(InvalidFile, match="no row links a code"):
            joined(CURATED | {"subject_id": subject}, system=system)


def test_an_alignment_needs_its_dictionary():
    with pytest.raises(ClinormError, match="one --general"):
        TrainingInputs("fr", [SPECIALISED], alignment=[GENERAL]).read()
