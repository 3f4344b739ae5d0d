"""A file of old entries, through a worker and the desk, to a finished file and the warehouse."""

import csv

import duckdb
import pytest

from benchmarks.cluster import Cluster, wait_for
from clinorm.stream import kafka
from clinorm_worker.commands import backfill
from tests.clinorm.readers.files import write
from tests.worker.desk.running import RunningDesk
from tests.worker.streams import put, read, result_of


def decide(desk, row, code):
    choice = {"action": "code", "codes": [code], "text": row["text"], "seen": row["seen"]}
    assert desk.call("decide", choices=[choice])


def test_a_backfill_is_finished_with_the_desks_decisions(stream_settings, model_path, tmp_path):
    old = write(tmp_path / "old.txt", "hta\nsoponcio\nsoponcio\nno asma; hta\nsoponcio\n")
    done = tmp_path / "done.csv"
    with Cluster(stream_settings, tmp_path) as cluster:
        cluster.create_topics()
        cluster.deploy(model_path)
        cluster.start_worker()
        cluster.command("send", "--backfill", old)
        put(stream_settings, {"id": "live", "text": "turno para el martes"})
        put(stream_settings, {"id": "gone", "text": "dm2"}, {"id": "gone", "withdrawn": True})
        with RunningDesk(stream_settings, tmp_path) as desk:
            wait_for(lambda: sum(row["count"] for row in desk.rows()) == 4)
            queue = {row["text"]: row for row in desk.rows()}
            decide(desk, queue["soponcio"], "R55")
            ids = [entry["id"] for entry in read(stream_settings, stream_settings.entries_topic)]
            for entry_id in set(ids) - {"live", "gone"}:
                result_of(stream_settings, entry_id, status="coded")
            result_of(stream_settings, "gone", status="withdrawn")
        cluster.command("normalize", "--model", model_path, "--decisions", old, "--findings", "--out", done)
        cluster.command("export", "--out", tmp_path / "topic.parquet")

    assert list(queue) == ["turno para el martes", "soponcio"]
    with done.open(encoding="utf-8-sig") as file:
        finished = [(row["entry_id"], row["code"], row["decision"]) for row in csv.DictReader(file)]
    assert [code for _, code, _ in finished] == ["I10", "R55", "R55", "", "I10", "R55"]
    standing = duckdb.read_parquet(str(tmp_path / "topic.parquet")).order("entry_id, finding")
    old_rows = standing.filter("revision = 0").select("entry_id, coalesce(code, ''), coalesce(decision, '')")
    assert old_rows.fetchall() == finished
    others = standing.filter("revision > 0").select("entry_id, status, code")
    assert others.fetchall() == [("gone", "withdrawn", None), ("live", "review", None)]


def test_a_backfill_waits_while_the_workers_are_behind(stream_settings, monkeypatch):
    class Waiting(Exception):
        pass

    def notice(*_):
        raise Waiting

    monkeypatch.setattr(backfill, "PORTION", 3)
    monkeypatch.setattr(backfill, "NOTICE_INTERVAL", 0)
    monkeypatch.setattr(backfill.log, "warning", notice)
    kafka.ensure_topics(stream_settings, [stream_settings.entries_topic])
    with pytest.raises(Waiting):
        backfill.send_backfill(
            stream_settings, ({"id": n, "text": "hta", "metadata": {"bed": 1}} for n in range(99))
        )
    sent = read(stream_settings, stream_settings.entries_topic)
    assert [(e["revision"], e["metadata"]) for e in sent] == [(0, {"bed": 1, "backfill": True})] * 6
