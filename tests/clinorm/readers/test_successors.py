import pytest

from clinorm.errors import InvalidFile
from clinorm.readers import read_thesaurus
from clinorm.readers.history import read_checked
from clinorm.readers.options import DEFAULTS
from clinorm.readers.terminologies.successors import read_successors
from clinorm.thesaurus import CheckedRow, Concept
from clinorm_trainer.rules import read_always_review

CMS = """"The table shows each new code, and the code that was assigned before.
It is updated every year.",,
Current code assignment,Effective,Previous Code(s) Assignment
N18.30,2020,N18.3
N18.31 ,2020,N18.3
E66.813,2024,"E66.01, E66.8"
E66.89,2024,E66.8
H02.151,2018,H02.101-H02.103; H02.109
S06.0XAA,2022,S06.0X2A-S06.0X3A and S06.0X8A
M04.8,2016,None
W44.A0XA,2023,Codes in Categories T15-T19
P91.821,2020,I63.- & P91.88
"""


def concepts(codes):
    return {code: Concept(code, [f"term {code}"]) for code in codes.split()}


@pytest.fixture
def table(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return [tmp_path / name]

    return write


def test_the_cms_table_is_read_backwards_with_its_lists_and_ranges(table, caplog):
    thesaurus = concepts("N18.30 N18.31 E66.01 E66.813 E66.89 H02.151 H02.101 S06.0XAA M04.8 P91.821")
    found = read_successors(table(CMS), [], thesaurus, DEFAULTS)
    assert found.split == {"N18.3": ["N18.30", "N18.31"], "E66.8": ["E66.813", "E66.89"]}
    assert found.renamed == {
        **dict.fromkeys(["H02.102", "H02.103", "H02.109"], "H02.151"),
        **dict.fromkeys(["S06.0X2A", "S06.0X3A", "S06.0X8A"], "S06.0XAA"),
        "P91.88": "P91.821",
    }
    assert (found.follow("h02102"), found.follow("E66.01")) == ("H02.151", "E66.01")
    assert "2 rows with words or a whole category" in caplog.text


@pytest.mark.parametrize(
    ("rows", "renamed", "split"),
    [
        ("a,b\nb,x", {"a": "x", "b": "x"}, {}),
        ("a,b\nb,x|y", {}, {"a": ["x", "y"], "b": ["x", "y"]}),
        ("a,x\na,absent", {}, {"a": ["x"]}),
        ("a,b\nb,a\nc,\nx,y", {}, {}),
        ('"E11,9",x', {"E11.9": "x"}, {}),
    ],
)
def test_changes_are_followed_to_the_codes_of_today(table, rows, renamed, split):
    found = read_successors(table(f"Código anterior,Código nuevo\n{rows}\n"), [], concepts("x y"), DEFAULTS)
    assert (found.renamed, found.split) == (renamed, split)


def test_snomed_names_a_successor_only_where_it_is_sure(table, tmp_path):
    same, replaced, possibly, moved = (f"9000000000005{end}" for end in ("27005", "26001", "23009", "24003"))
    rows = [
        "id effectiveTime active moduleId refsetId referencedComponentId targetComponentId",
        f"1 20250101 1 m {same} 101 900",
        f"2 20250101 0 m {replaced} 102 900",
        f"3 20260101 1 m {replaced} 102 901",
        f"4 20250101 1 m {possibly} 103 900",
        f"5 20250101 1 m {moved} 104 900",
    ]
    file = table("\r\n".join(rows).replace(" ", "\t"), "der2_cRefset_AssociationSnapshot_INT_20260101.txt")
    for given, thesauri in ((file, []), ([], [tmp_path])):
        found = read_successors(given, thesauri, concepts("900 901"), DEFAULTS)
        assert (found.renamed, found.split) == ({"101": "900", "102": "901"}, {"103": ["900"]})


def test_the_sites_terms_rules_and_checked_rows_follow_too(table):
    files = table("code,term\nR05.9,tos\nM54.50,a\nM54.51,b\n", "list.csv")
    files += table("code,term\nR05,carraspera\nM54.5,riñonada\n", "site.csv")
    thesaurus = read_thesaurus(files, "es")
    found = read_successors(table("old,new\nR05,R05.9\nM54.5,M54.50|M54.51\n"), files, thesaurus, DEFAULTS)
    assert list(thesaurus) == ["R05.9", "M54.50", "M54.51"]
    assert (thesaurus["R05.9"].terms, thesaurus["M54.51"].proposed_terms) == (
        ["tos", "carraspera"],
        ["riñonada"],
    )
    assert read_always_review(table("code\nM54.5\n"), thesaurus, DEFAULTS, found) == ["M54.50", "M54.51"]
    checked = read_checked(table("text,code\ntos,R05\nlumbago,M54.5\n"), DEFAULTS, thesaurus, found)
    assert checked == [CheckedRow("tos", ("R05.9",))]


def test_a_file_that_gives_no_change_is_refused(table):
    with pytest.raises(InvalidFile, match="no old code"):
        read_successors(table("old,new\n"), [], concepts("x"), DEFAULTS)
