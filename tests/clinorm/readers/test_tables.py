import csv
import datetime
import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm.errors import InvalidFile
from clinorm.readers import ReadOptions, read_entries, read_history, read_labelled
from clinorm.readers.entries import entries_to_send, id_prefix
from clinorm.readers.tables.text import MAX_LINE
from clinorm.thesaurus import Concept
from tests.clinorm.readers.files import workbook, write

ROWS = [("cólera, sospecha", "001.10"), ("NA", "NA")]
CLEAN = 'text,code\n"cólera, sospecha",001.10\nNA,NA\n'
SAVED = {
    "clean.csv": CLEAN,
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "Código;Descripción;\n001.10;cólera, sospecha;\n;;\nNA;NA;\n",
    "hint.csv": "sep=;\nTEXTO;CODIGO CIE-9\ncólera, sospecha;001.10\nNA;NA",
    "title.csv": "Diagnósticos, enero\n\nHospital: Central,\n" + CLEAN,
    "spaces.csv": 'code , text\n001.10 , "cólera, sospecha"\nNA , NA\n',
    "joined.csv": 'text,code\n"cólera, sospecha",001.10\ntext,code\nNA,NA\n',
    "tabs.txt": "\n\nnhc\tterm\tcode\n1\tcólera, sospecha\t001.10\n\n2\tNA\tNA\n",
    "lines.jsonl": '{"Text": "cólera, sospecha", "code": "001.10"}\n\n{"code": "NA", "Text": "NA", "x": 1}\n',
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name):
    assert read_history([write(tmp_path / name, SAVED[name])]) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", CLEAN.encode("cp1252"), "--encoding"),
        ("a.csv", CLEAN.encode("utf-16"), "--encoding"),
        ("a.csv", "text,code\nx,y".encode("utf-16-le"), "--encoding"),
        ("a.csv", "secreto,I10\n", "no header row .* --text-column and --code-column"),
        ("a.csv", "text,code\nsecreto, grave,I10\n", "line 2: more cells"),
        ("a.csv", 'text,code\n"secreto,I10\nasma,J45\n', "line 2: a quote is not closed"),
        (
            "a.csv",
            "problema,descripción,code\nsecreto,x,I10\n",
            "'problema' and 'descripción' .* --text-column",
        ),
        ("a.csv", "text,code\n" + "x" * MAX_LINE, "line 2: over the limit"),
        ("a.jsonl", '{"text": "a", "code": "b"}\n{"text": "secreto\n', "line 2: not JSON Lines"),
        ("a.xlsx", CLEAN, "not an Excel workbook"),
        ("a.ods", CLEAN, "save it as xlsx"),
    ],
    ids=range(11),
)
def test_a_table_that_cannot_be_read_names_the_cause_and_no_entry(tmp_path, name, content, cause):
    with pytest.raises(InvalidFile, match=cause) as raised:
        read_history([write(tmp_path / name, content)])
    assert "secreto" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_when_named(tmp_path, encoding):
    path = write(tmp_path / "a.csv", CLEAN.encode(encoding))
    assert read_history([path], ReadOptions(encoding=encoding)) == ROWS


def test_a_wrong_encoding_is_refused_and_garbles_nothing(tmp_path):
    path = write(tmp_path / "a.csv", CLEAN)
    with pytest.raises(InvalidFile, match="is UTF-8"):
        read_history([path], ReadOptions(encoding="cp1252"))
    with pytest.raises(InvalidFile, match="not a known encoding"):
        read_history([path], ReadOptions(encoding="hex"))


def test_a_stray_quote_in_a_tab_separated_file_swallows_no_rows(tmp_path):
    path = write(tmp_path / "a.tsv", 'text\tcode\n"dolor\tR52\ntos\tR05\nmide 5"\tR62\n"a ""b"""\tX\n')
    assert [row.text for row in read_history([path])] == ['"dolor', "tos", 'mide 5"', 'a "b"']


def test_columns_are_named_by_flag_and_a_mistyped_name_is_refused(tmp_path):
    path = write(tmp_path / "a.csv", "NHC;text;Motivo\n7;other;tos\n")
    options = ReadOptions(text_column=["motivo"], id_column=["nhc"])
    assert list(read_entries(path, options)) == [{"id": "7", "text": "tos"}]
    with pytest.raises(InvalidFile, match="motiov"):
        read_entries(path, ReadOptions(text_column=["motiov"]))


def test_workbook_cells_are_read_as_shown(tmp_path):
    rows = [
        ["Informe"],
        [],
        ["texto", "código"],
        ["a", 1.1],
        ["b", 38341003],
        [datetime.date(2024, 1, 2), "NA"],
    ]
    path = workbook(tmp_path / "a.xlsx", Portada=[["Hospital"]], Datos=rows)
    book = openpyxl.load_workbook(path)
    book["Datos"]["B4"].number_format = "000.00"
    book.save(path)
    assert read_history([path]) == [("a", "001.10"), ("b", "38341003"), ("2024-01-02", "NA")]


def test_two_sheets_that_fit_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Enero=[["text"], ["tos"]], Febrero=[["text"], ["asma"]])
    with pytest.raises(InvalidFile, match=r"'Enero', 'Febrero' .* --sheet"):
        read_entries(path)
    assert [entry["text"] for entry in read_entries(path, ReadOptions(sheet=["febrero"]))] == ["asma"]


def test_a_code_that_a_spreadsheet_rounded_is_reported_by_row_and_not_learned(tmp_path, caplog):
    text = write(
        tmp_path / "a.csv", "text;code\na;1.63E+16\nb;1,63E+16\nc;38.341.003\nd;38341003.0\ne;250.0\n"
    )
    sheet = workbook(tmp_path / "a.xlsx", A=[["text", "code"], ["f", "I10"], ["g", 16300000000000107]])
    assert read_history([text, sheet]) == [("d", "38341003"), ("e", "250.0"), ("f", "I10")]
    assert "1.63E+16, a date or an error (rows 2, 3, 4)" in caplog.messages[0]
    assert caplog.messages[1].endswith("(row 3)")


def test_json_numbers_stay_as_typed(tmp_path):
    path = write(
        tmp_path / "a.jsonl", '{"text":"a","code":250.10}\n{"text":"b","code":163000000000000107999}'
    )
    assert [row.code for row in read_history([path])] == ["250.10", "163000000000000107999"]


def of_codes(*codes):
    return {code: Concept(code, [code]) for code in codes}


def test_history_takes_the_thesaurus_spelling_of_a_code_and_counts_unknown_ones(tmp_path, caplog):
    path = write(tmp_path / "a.csv", "text,code\na,i10\nb,E119\nsecreto,Z99\nd,25.0\ne,\n")
    assert read_history([path], thesaurus=of_codes("I10", "E11.9", "250")) == [("a", "I10"), ("b", "E11.9")]
    assert "2 rows with an unknown code" in caplog.text
    assert "1 row with no code" in caplog.text
    assert "secreto" not in caplog.text
    with pytest.raises(InvalidFile, match="no row has"):
        read_history([path], thesaurus=of_codes("38341003"))


def test_labelled_rows_have_any_number_of_right_codes(tmp_path):
    path = write(tmp_path / "a.tsv", "text\tcode\na\ti10 | I15\nb\t\nc\n")
    assert read_labelled(path, thesaurus={"I10"}) == [("a", ("I10", "I15")), ("b", ()), ("c", ())]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", '\ufeffhta, dm2\r\n\r\n"tos" seca\r\nproblema'),
        ("a.csv", 'text\nhta, dm2\n\n"""tos"" seca"\nproblema\n'),
        ("a.csv", 'Diagnósticos\nnhc;descripción\n7;hta, dm2\n8;"""tos"" seca"\n9;problema\n'),
        ("a.txt", 'nhc\ttexto\n7\thta, dm2\n8\t"tos" seca\n9\tproblema\n'),
    ],
)
def test_entries_without_ids_are_numbered(tmp_path, name, content):
    entries = read_entries(write(tmp_path / name, content), prefix="f")
    assert [(e["id"], e["text"]) for e in entries] == [
        ("f1", "hta, dm2"),
        ("f2", '"tos" seca'),
        ("f3", "problema"),
    ]


def test_an_entry_without_an_id_does_not_take_that_of_another(tmp_path):
    path = write(tmp_path / "a.csv", "id,text\n2,tos\n,asma\n")
    assert [entry["id"] for entry in read_entries(path)] == ["2", "entry-2"]


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(st.text('añ ,;|"\n#', max_size=8), max_size=5), st.sampled_from(",;\t"), st.booleans())
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path_factory, texts, separator, quote_all):
    texts = [text.strip() for text in texts]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows([("id", "text"), *enumerate(texts)])
    path = write(tmp_path_factory.getbasetemp() / "written.csv", file.getvalue())
    assert [entry["text"] for entry in read_entries(path)] == texts


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n1,"tos\n2,asma\n3,talla 5"\n',
        'id;text;code\nA-1;"tos;R05\nA-2;asma";J45\n',
        'text,code\n"tos,R05\nasma,J45\ntalla 5",R62\n',
        'sala,text\nnorte,"tos\nsur,asma\neste,talla 5"\n',
        'id,text\na,"tos\nb,asma"\n',
    ],
)
def test_two_stray_quotes_do_not_merge_rows(tmp_path, content):
    with pytest.raises(InvalidFile, match=r"lines 2 to [34]: stray quotes"):
        list(read_entries(write(tmp_path / "a.csv", content)))


def test_a_file_with_a_late_fault_gives_nothing_to_send(tmp_path, caplog):
    with pytest.raises(InvalidFile, match="line 3"):
        entries_to_send(write(tmp_path / "a.csv", 'text,ward\ntos,1\n"asma,2\n'), ReadOptions())
    path = write(tmp_path / "a.csv", "id,text\n7.0,tos\n,asma\n")
    assert [entry["id"] for entry in entries_to_send(path, ReadOptions())] == ["7", f"{id_prefix(path)}2"]
    assert len(caplog.records) == 1


def test_a_text_of_several_lines_may_hold_the_separator(tmp_path):
    path = write(tmp_path / "a.csv", 'id,text\n1,"tos\ndm2, asma\nhta, gota"\n')
    assert [entry["text"] for entry in read_entries(path)] == ["tos\ndm2, asma\nhta, gota"]


def test_an_id_that_a_spreadsheet_changed_is_mended_or_refused(tmp_path, caplog):
    path = write(tmp_path / "a.csv", "id,text\n7.0,tos\n7.10,asma\n12E34,gota\n")
    assert [entry["id"] for entry in read_entries(path)] == ["7", "7.10", "12E34"]
    assert "ids such as 1.0" in caplog.text
    with pytest.raises(InvalidFile, match="row 2: a spreadsheet has rounded the id"):
        list(read_entries(write(path, "id,text\n1.63E+16,tos\n")))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"id": 7, "withdrawn": true}'),
        ("a.csv", "id,withdrawn\n7,TRUE\n"),
        ("a.csv", "id,text,withdrawn\n7,,1\n"),
    ],
)
def test_a_file_may_hold_only_a_withdrawal(tmp_path, name, content):
    assert list(read_entries(write(tmp_path / name, content))) == [{"id": "7", "text": "", "withdrawn": True}]


def test_a_workbook_that_exhausts_memory_is_not_called_damaged(tmp_path, monkeypatch):
    path = workbook(tmp_path / "a.xlsx", A=[["text"], ["tos"]])
    monkeypatch.setattr(openpyxl, "load_workbook", lambda *_, **__: bytearray(2**60))
    with pytest.raises(InvalidFile, match="does not fit in memory"):
        read_entries(path)
