"""The table of findings, and a large file on several cores."""

import json
import os
import signal
import subprocess
import sys

import duckdb
import psutil
import pytest

from clinorm.cli import normalize as commands
from clinorm.cli import parallel, warehouse
from clinorm.cli.output import open_output
from clinorm.errors import ClinormError
from tests import sample
from tests.clinorm.readers.files import write
from tests.services import wait_for

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")  # other tests' threads


@pytest.fixture
def normalize(model_path, normalizer, monkeypatch):
    """The command, with batches and row groups so small that the sample is a large file."""
    monkeypatch.setattr(commands, "load_quickly", lambda _: normalizer)
    monkeypatch.setattr(commands, "BATCH", 7)
    monkeypatch.setattr(warehouse, "ROW_GROUP", 50)
    return lambda file, **flags: commands.normalize(file, model_path, **flags)


@pytest.fixture
def entries(tmp_path):
    texts = [*sample.FOR_REVIEW.read_text("utf-8").splitlines(), "no asma; hta", "dm2", "", 5]
    lines = [{"id": f"{number:03}", "text": text} for number, text in enumerate(texts)]
    return write(tmp_path / "in.jsonl", "\n".join(map(json.dumps, [*lines, {"id": "w", "withdrawn": True}])))


@pytest.mark.parametrize("name", ["out.parquet", "out.csv"])
def test_the_table_has_the_same_findings_as_the_json_lines(tmp_path, normalize, entries, name):
    normalize(entries, out=tmp_path / "out.jsonl")
    normalize(entries, out=tmp_path / name, findings=True)
    results = map(json.loads, (tmp_path / "out.jsonl").read_text("utf-8").splitlines())
    expected = [
        (result["id"], f.get("start"), f["status"], f.get("assertion"), f.get("code"), f.get("confidence"))
        for result in results
        for f in result["findings"] or [{"status": result["status"]}]
    ]
    columns = "entry_id, span_start, status, assertion, code, confidence"
    # Like PostgreSQL, and unlike DuckDB by default, take `""` for a text.
    table = (
        f"read_csv('{tmp_path / name}', allow_quoted_nulls=false)"
        if "csv" in name
        else f"'{tmp_path / name}'"
    )
    assert duckdb.sql(f"SELECT {columns} FROM {table}").fetchall() == expected
    assert {"coded", "review", "rejected", "withdrawn"} == {row[2] for row in expected}


def test_a_row_has_its_span_its_patient_and_its_mapped_codes(tmp_path, normalizer):
    [result] = normalizer.normalize(["no asma; hta"])
    target = {"code": "38341003", "system": "http://snomed.info/sct", "version": None, "display": ""}
    result["findings"][1]["mapped"], result["patient"] = [target], {"mrn": 7}
    with open_output(tmp_path / "a.parquet", None) as output:
        output.write(output.encode([result], ()))
    columns = "finding, text, patient, code, about[:3], mapped, mapped_systems"
    assert duckdb.sql(f"SELECT {columns} FROM '{tmp_path}/a.parquet'").fetchall() == [
        (1, "asma", '{"mrn":7}', None, "J45", None, None),
        (2, "hta", '{"mrn":7}', "I10", "I10", ["38341003"], ["http://snomed.info/sct"]),
    ]


def test_an_empty_file_gives_a_table_with_its_columns(tmp_path, normalize):
    normalize(write(tmp_path / "a.txt", ""), out=tmp_path / "a.parquet")
    table = duckdb.sql(f"FROM '{tmp_path}/a.parquet'")
    assert (tuple(table.columns), table.fetchall()) == (warehouse.Row._fields, [])


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
def test_several_jobs_write_the_same_bytes_as_one(tmp_path, normalize, entries, suffix):
    for jobs in (1, 3):
        normalize(entries, out=tmp_path / f"{jobs}{suffix}", jobs=jobs)
    assert (tmp_path / f"1{suffix}").read_bytes() == (tmp_path / f"3{suffix}").read_bytes()


def test_only_a_large_file_is_shared_out_and_it_is_read_as_it_is_needed(monkeypatch):
    monkeypatch.setattr(parallel, "available_cores", lambda: 2)
    batches = iter(range(1000))
    done = parallel.in_order(lambda _: os.getpid(), batches, None)
    here = [next(done) == os.getpid() for _ in range(10)]
    done.close()
    assert here == [True] * parallel.ALONE + [False] * (10 - parallel.ALONE)
    assert next(batches) <= 10 + 2 * parallel.AHEAD


def test_a_job_that_is_killed_fails_the_run():
    def work(batch):
        if batch == 8:
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(ClinormError, match="fewer --jobs"):
        list(parallel.in_order(work, iter(range(20)), 2))


def test_the_jobs_end_when_the_command_is_killed():
    script = "from clinorm.cli.parallel import in_order\nfor _ in in_order(str, iter(int, 1), 2): pass"
    with subprocess.Popen([sys.executable, "-c", script]) as command:
        try:
            wait_for(lambda: len(psutil.Process(command.pid).children()) == 2)
            jobs = psutil.Process(command.pid).children()
        finally:
            command.kill()

    def has_ended(job):
        try:
            return job.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_for(lambda: all(map(has_ended, jobs)))
