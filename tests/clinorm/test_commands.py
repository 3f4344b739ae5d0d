import csv
import json
import subprocess
import sys

import openpyxl
import pytest

from clinorm.cli import normalize as commands
from clinorm.cli.spreadsheet import safe_cell, table_writer
from clinorm.errors import ClinormError
from clinorm.readers import read_history
from tests.clinorm.readers.files import write

ENTRIES = "NHC;Descripción;code\n007;hta;x\n008;=SUM(A1);\n009;;\n010;dm2, no asma;\n"


@pytest.fixture
def normalize(model_path, normalizer, monkeypatch):
    """The command, without loading the model anew or freezing this process's garbage."""
    monkeypatch.setattr(commands, "load_quickly", lambda _: normalizer)
    return lambda file, **flags: commands.normalize(file, model_path, **flags)


def test_standard_input_gives_the_librarys_results_in_order(model_path, normalizer):
    texts = ["hta", "sospecha de asma", "turno para el martes"] * 2100
    command = [sys.executable, "-m", "clinorm", "normalize", "--model", model_path, "--jobs=2", "-"]
    done = subprocess.run(command, input="\n".join(texts).encode(), capture_output=True, check=True)
    assert [json.loads(line) for line in done.stdout.splitlines()] == normalizer.normalize(texts)


def test_the_command_imports_no_library_that_a_text_file_does_not_need():
    probe = "import sys, clinorm.cli.normalize; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout
    assert not {"openpyxl", "xlsxwriter", "fastobo", "pydantic", "numpy", "pyarrow", "joblib"} & set(
        loaded.split()
    )


def test_json_lines_carry_what_an_entry_on_the_topic_can(tmp_path, normalize, capsys):
    entries = [
        {"id": 1, "text": "hta", "revision": 3, "patient": "p", "metadata": {"bed": 1.5}},
        {"id": "b", "withdrawn": True},
        {"id": "c", "text": "hta", "assertion": "negated"},
        {"id": "d", "text": "hta", "revision": "last"},
    ]
    normalize(write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, entries))))
    first, second, third, fourth = map(json.loads, capsys.readouterr().out.splitlines())
    assert [first[name] for name in ("id", "revision", "patient", "metadata")] == ["1", 3, "p", {"bed": 1.5}]
    assert (second["status"], second["findings"]) == ("withdrawn", [])
    assert (third["findings"][0]["code"], third["findings"][0]["about"]["code"]) == (None, "I10")
    assert (fourth["status"], fourth["reason"]) == ("rejected", "invalid_revision")


def test_a_csv_keeps_the_inputs_rows_and_columns(tmp_path, normalize):
    normalize(write(tmp_path / "a.csv", ENTRIES), out=tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [(r["NHC"], r["Descripción"], r["code"], r["status"], r["clinorm_code"]) for r in rows] == [
        ("007", "hta", "x", "coded", "I10"),
        ("008", "'=SUM(A1)", "", "review", ""),
        ("009", "", "", "rejected", ""),
        ("010", "dm2, no asma", "", "coded", "E11.9|"),
    ]
    assert (rows[2]["reason"], rows[3]["assertion"]) == ("empty_text", "present|negated")


def test_each_finding_has_its_place_in_a_cell(tmp_path, normalize):
    normalize(write(tmp_path / "a.txt", "no asma; hta"), out=tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    places = zip(*(row[name].split("|") for name in ("assertion", "about", "code")), strict=True)
    assert [(assertion, about[:3], code) for assertion, about, code in places] == [
        ("negated", "J45", ""),
        ("present", "I10", "I10"),
    ]


def test_a_models_own_codes_are_not_history_but_a_persons_beside_them_are(tmp_path, normalize):
    out = tmp_path / "out.csv"
    normalize(write(tmp_path / "a.txt", "hta\ndm2\nturno para el martes\nno asma; hta"), out=out)
    with pytest.raises(ClinormError, match="own output"):
        read_history([out])
    edited = out.read_text("utf-8").replace('"review",""', '"review","Z02.9"').replace("E11.9", "E11.8", 1)
    assert read_history([write(out, edited)]) == [("dm2", "E11.8"), ("turno para el martes", "Z02.9")]
    normalize(write(tmp_path / "a.csv", "text,code\nhta,I10\n"), out=out)
    assert read_history([out]) == [("hta", "I10")]


def test_text_stays_text_in_a_workbook(tmp_path, normalize):
    texts = ["=1+1", "007", "<r>a & b</r>", "https://example.org"]
    normalize(write(tmp_path / "a.txt", "\n".join(texts)), out=tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [(t, "s", None) for t in texts]


def test_rows_that_do_not_fit_a_sheet_go_on_in_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr("clinorm.cli.spreadsheet.SHEET_ROWS", 3)
    with table_writer(tmp_path / "a.xlsx", ["n"]) as write_row:
        for text in "abc":
            write_row([text])
    sheets = openpyxl.load_workbook(tmp_path / "a.xlsx").worksheets
    assert [[cell.value for cell in sheet["A"]] for sheet in sheets] == [["n", "a", "b"], ["n", "c"]]


def test_a_failed_run_leaves_the_earlier_output_as_it_was(tmp_path, normalize):
    entries = write(tmp_path / "a.csv", "id,text\n" + "1,hta\n" * 1500 + "2,hta,dm2\n")
    out = write(tmp_path / "out.csv", "earlier")
    with pytest.raises(ClinormError, match="line 1502"):
        normalize(entries, out=out)
    assert out.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [entries, out]


@pytest.mark.parametrize(
    ("out", "cause"), [("a.csv", "overwrite"), ("a.pdf", "ends in"), ("no/a.csv", "folder")]
)
def test_an_unusable_output_is_refused(tmp_path, normalize, out, cause):
    with pytest.raises(ClinormError, match=cause):
        normalize(write(tmp_path / "a.csv", ENTRIES), out=tmp_path / out)


def test_only_a_cell_that_could_run_is_changed():
    for text in ("=A1", "+A1", "-2+A1", "@SUM(1)", " =A1", "\tx", "＝A1"):
        assert safe_cell(text) == "'" + text
    for text in ("", "hta", "VIH+", "-", "-1.5", "(tos)"):
        assert safe_cell(text) == text
