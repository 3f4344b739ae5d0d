import stat
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from clinorm.readers import LabelledRow
from clinorm_trainer.evaluate.outcomes import outcomes_of
from clinorm_trainer.evaluate.report import write_report


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.attributes = [], [], set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)
        if tag == "tr":
            self.rows.append([])

    def handle_data(self, data):
        if self.tags[-1:] == ["td"] and data.strip():
            self.rows[-1].append(data)

    def row(self, first):
        return next(row for row in self.rows if row[:1] == [first])


def report(folder, normalizer, pairs):
    rows = [LabelledRow(text, codes) for text, codes in pairs]
    results = normalizer.normalize([row.text for row in rows])
    return write_report(folder, normalizer, rows, results, outcomes_of(results, rows, normalizer))


def test_the_page_counts_known_and_new_wordings_and_lists_coded_errors_first(normalizer, tmp_path):
    pairs = [("hta", ("I10",)), ("turno para el martes", ("J90",)), *[("asma", ("J44.9",))] * 3]
    page = Page(report(tmp_path, normalizer, pairs))
    assert page.row("Known") == ["Known", "4", "25.0%", "100.0%", "25.0%", "4.6% to 69.9%", "3"]
    assert page.row("New")[:4] == ["New", "1", "0.0%", "0.0%"]
    worst, next_worst = page.rows[-2:]
    assert worst[:3] == ["asma", "J45.909 asma", "J44.9 enfermedad pulmonar obstructiva crónica"]
    assert worst[4:] == ["coded", "known", "3"]
    assert next_worst[0] == "turno para el martes"
    assert page.tags.count("svg") == 2


def test_entries_and_codes_stay_text_and_nothing_is_fetched(normalizer, tmp_path):
    text = 'asma <script>alert("x")</script> & <img src=x>'
    page = Page(report(tmp_path, normalizer, [(text, ("I10", "<i>"))]))
    assert page.row(text)[2] == "I10 hipertensión arterial or <i> (not in the thesaurus)"
    assert {"script", "img", "i", "link"}.isdisjoint(page.tags)
    assert {"src", "href"}.isdisjoint(page.attributes)


@pytest.mark.parametrize("pair", [("hta", ("I10",)), ("???", ()), ("x" * 2000, ("I10",))])
def test_one_row_of_any_kind_gives_a_page_without_undefined_figures(normalizer, tmp_path, pair):
    assert "nan" not in report(tmp_path, normalizer, [pair]).read_text(encoding="utf-8")


def test_evaluate_replaces_a_readable_report_with_a_private_one(model_path, tmp_path):
    (tmp_path / "test.csv").write_text("text,code\nhta,I10\n")
    path = tmp_path / "report.html"
    path.write_text("old")
    path.chmod(0o644)
    command = ["evaluate", "--model", model_path, "--report", tmp_path, tmp_path / "test.csv"]
    subprocess.run([sys.executable, "-m", "clinorm", *command], check=True, capture_output=True)
    assert Page(path).row("Known")[1] == "1"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
