"""`clinorm align` from files to SSSOM, in French."""

import subprocess
import sys
from urllib.parse import unquote

import pytest

from clinorm.errors import ClinormError, InvalidFile
from clinorm_trainer.align.commands import align, compare_aligners
from clinorm_trainer.align.dictionary import read_dictionary
from tests.trainer.align.support import GENERAL, LINKS, SPECIALISED, parse_sssom, run, write_table

RIGHT = {tuple(line.split("\t")) for line in LINKS.read_text().splitlines()[1:]}


def aligned(*flags, specialised=SPECIALISED, general=GENERAL):
    return parse_sssom(run(align, specialised, general, "--language", "fr", *flags))


def pairs(rows):
    return {tuple(unquote(row[end].partition(":")[2]) for end in ("subject_id", "object_id")) for row in rows}


def assert_nearly_right(rows):
    """Twelve of the fifteen links have unrelated labels, and four concepts have no counterpart."""
    assert pairs(rows) >= RIGHT
    assert len(rows) <= len(RIGHT) + 1


def test_french_dictionaries_align_with_no_links():
    command = [sys.executable, "-m", "clinorm", "align", SPECIALISED, GENERAL, "--language", "fr"]
    metadata, rows = parse_sssom(subprocess.run(command, capture_output=True, check=True).stdout.decode())
    assert_nearly_right(rows)
    assert {"mapping_set_id", "license"} <= set(metadata)
    for row in rows:
        assert (row["predicate_id"], row["mapping_justification"]) == (
            "skos:exactMatch",
            "semapv:CompositeMatching",
        )
        assert 0.3 <= float(row["confidence"]) <= 1
        assert {row[end].partition(":")[0] for end in ("subject_id", "object_id")} <= set(
            metadata["curie_map"]
        )


def test_french_definitions_alone_are_enough():
    assert_nearly_right(aligned("--ignore-labels")[1])


def test_min_confidence_only_filters():
    everything, sure = (aligned("--min-confidence", least)[1] for least in (0, 0.9))
    assert len(everything) > 10 * len(RIGHT)
    assert sure == [row for row in everything if float(row["confidence"]) >= 0.9]


def test_a_plain_table_of_links_is_kept_without_being_called_curated():
    rows = aligned("--links", LINKS)[1][-len(RIGHT) :]
    assert pairs(rows) == RIGHT
    assert {(row["mapping_justification"], row["confidence"]) for row in rows} == {
        ("semapv:UnspecifiedMatching", "1.0")
    }


def test_a_reviewed_file_keeps_its_decisions_through_another_run(tmp_path):
    rows = aligned()[1]
    rows[0]["reviewer_label"] = "terminology desk"
    rows[1]["predicate_modifier"] = "Not"
    again = aligned("--links", write_table(tmp_path / "reviewed.tsv", rows))[1]
    assert again[-2:] == [{**row, "confidence": "1.0"} for row in rows[:2]]
    assert pairs(again) >= RIGHT
    assert len(pairs(again)) == len(again)
    assert all(float(row["confidence"]) <= 1 and not row["reviewer_label"] for row in again[:-2])


def test_ids_and_labels_stay_text(tmp_path):
    concepts = [
        {"id": "DOID:1", "term": '=HYPERLINK("x")', "definition": "chute des cheveux"},
        {"id": "NO:2", "term": "a\tb", "definition": "opacité du cristallin"},
    ]
    path = write_table(tmp_path / "both.tsv", concepts)
    metadata, rows = aligned("--prefix", "DOID=http://example.org/DOID_", specialised=path, general=path)
    assert {row["subject_id"]: row["object_label"] for row in rows} == {
        "DOID:1": '\'=HYPERLINK("x")',
        "NO:2": "a b",
    }
    assert metadata["curie_map"]["DOID"] == "http://example.org/DOID_"
    assert metadata["curie_map"]["NO"] == "urn:clinorm:prefix:NO:"


def test_swapped_dictionaries_are_refused():
    with pytest.raises(InvalidFile, match="the other way"):
        aligned("--links", LINKS, specialised=GENERAL, general=SPECIALISED)


def test_the_output_never_overwrites_the_links(tmp_path):
    (links := tmp_path / "links.tsv").write_bytes(LINKS.read_bytes())
    with pytest.raises(ClinormError, match="overwrite"):
        aligned("--links", links, "--out", links)
    assert links.read_bytes() == LINKS.read_bytes()


@pytest.mark.parametrize(
    ("flags", "module", "extra"),
    [(["--encoder", "any"], "sentence_transformers", "encoder"), (["--method", "paper"], "spacy", "spacy")],
)
def test_a_missing_extra_is_named(monkeypatch, flags, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ClinormError, match=rf"\.\[{extra}\]"):
        aligned(*flags)


def test_a_dictionary_reads_as_a_spreadsheet_saves_it(tmp_path, caplog):
    (path := tmp_path / "saved.csv").write_text(
        "Glossaire;;\n\nCODE;Libellé;Définition\n"
        "1;jaunisse;peau  jaune\n1;ictère;\n;x;y\n2;calvitie;\n3;3;os fragiles\n",
        encoding="utf-8-sig",
    )
    read = read_dictionary(path)
    assert read.terms == [["jaunisse", "ictère"], ["calvitie"], []]
    assert read.definitions == ["peau jaune", "calvitie", "os fragiles"]
    assert "1 row with no id" in caplog.text


def test_the_comparison_reports_on_links_held_out(tmp_path):
    links = [{"specialised": ours, "general": theirs} for ours, theirs in sorted(RIGHT)]
    train, test = write_table(tmp_path / "a.tsv", links[:7]), write_table(tmp_path / "b.tsv", links[7:])
    common = SPECIALISED, GENERAL, "--language", "fr", "--no-paper", "--links", train, "--test-links"
    row = next(line for line in run(compare_aligners, *common, test).splitlines() if "definitions" in line)
    assert row.split()[-3:-1] == ["1.000", "1.000"]  # precision and recall
    with pytest.raises(ClinormError, match="in both"):
        run(compare_aligners, *common, train)


@pytest.mark.extras
def test_french_aligns_with_a_real_encoder():
    rows = aligned("--encoder", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")[1]
    assert_nearly_right(rows)


@pytest.mark.extras
def test_the_papers_method_runs_in_french(tmp_path):
    links = [{"specialised": ours, "general": theirs} for ours, theirs in sorted(RIGHT)]
    rows = aligned("--method", "paper", "--links", write_table(tmp_path / "links.tsv", links[:11]))[1]
    proposed = pairs(row for row in rows if row["mapping_justification"] == "semapv:CompositeMatching")
    assert len(proposed & RIGHT) >= 2
    assert len(proposed - RIGHT) <= 2
