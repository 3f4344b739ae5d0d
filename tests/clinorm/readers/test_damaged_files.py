import json
import os
import shutil
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm.errors import InvalidFile
from clinorm.readers import ReadOptions, read_entries, read_history, read_labelled, read_thesaurus
from tests.clinorm.readers import files
from tests.clinorm.readers.test_maps import SSSOM
from tests.clinorm.readers.test_thesauri import CONCEPT_MAP
from tests.damage import damaged

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 40))
TABLE = 'id,text,code,term,parent,final\n1,"tos, seca",R05.9,tos,R05,1\n2,tos,R05,Tos (crónica),,0\n'
SHEET = "xl/worksheets/sheet1.xml"


def thesaurus(path, maps=None):
    for concept in read_thesaurus([path], "en", ReadOptions(system="icd10", maps=maps)).values():
        assert isinstance(concept.code, str)
        assert concept.terms
        assert all(isinstance(term, str) and term for term in concept.terms)


def table(path):
    for read in (thesaurus, read_labelled, lambda p: read_history([p]), lambda p: list(read_entries(p))):
        with suppress(InvalidFile):
            read(path)


def repacked(path):
    """A sound zip around a damaged sheet."""
    with zipfile.ZipFile(path.parent / "a.xlsx") as old, zipfile.ZipFile(path.parent / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, path.read_bytes() if name == SHEET else old.read(name))
    table(path.parent / "b.xlsx")


READERS = {
    **dict.fromkeys(["a.csv", "a.tsv", "a.txt", "a.jsonl", "a.xlsx", "a.xls", "a.ndjson"], table),
    **dict.fromkeys(["a.obo", "a.json", "a.xml", "rf2.zip", "MRCONSO.RRF", "CONCEPT.csv"], thesaurus),
    **dict.fromkeys(["claml.xml", "order.txt"], thesaurus),
    "index.xml": lambda path: read_thesaurus([path, path.parent / "order.txt"], "en"),
    "map.tsv": lambda path: thesaurus(path.parent / "a.csv", [path]),
    "sheet.xml": repacked,
    "sct2_Description*": thesaurus,
    "map.json": lambda path: thesaurus(path.parent / "rf2", [path]),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    texts = {
        "a.csv": TABLE,
        **dict.fromkeys(["a.tsv", "a.txt"], TABLE.replace(",", "\t")),
        "a.jsonl": '{"id": 1, "text": "tos", "code": 1.50, "term": "tos", "metadata": {"a": [1]}}\n' * 2,
        "a.obo": files.OBO,
        "a.json": files.CODESYSTEM,
        "a.xml": files.TABULAR,
        "MRCONSO.RRF": files.MRCONSO,
        "claml.xml": files.CLAML,
        "order.txt": files.ORDER,
        "index.xml": files.INDEX,
        "a.ndjson": files.BULK,
        "map.tsv": SSSOM,
        "map.json": json.dumps(CONCEPT_MAP),
    }
    for name, text in texts.items():
        files.write(folder / name, text)
    files.old_workbook(folder / "a.xls", [["text", "code", "term"], ["tos", 1.5, "tos"]])
    book = files.workbook(folder / "a.xlsx", A=[["text", "code", "term"], ["tos", 1.5, "tos"]])
    with zipfile.ZipFile(book) as archive:
        files.write(folder / "sheet.xml", archive.read(SHEET))
    shutil.make_archive(folder / "rf2", "zip", files.international(folder / "rf2"))
    return files.athena(folder)


@pytest.mark.parametrize("name", READERS)
@settings(derandomize=True, deadline=None, max_examples=EXAMPLES, database=None)
@given(data=st.data())
def test_no_bytes_make_a_reader_crash_or_hang(folder, name, data):
    [path] = folder.rglob(name)
    sound = path.read_bytes()
    path.write_bytes(data.draw(damaged(sound)))
    try:
        with suppress(InvalidFile):
            READERS[name](path)
    finally:
        path.write_bytes(sound)
