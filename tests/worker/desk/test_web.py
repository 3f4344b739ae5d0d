"""Who can reach the desk, and what it answers to requests that make no sense."""

import asyncio
import io
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from aiohttp import CookieJar
from aiohttp.test_utils import TestClient, TestServer

from clinorm_worker.desk.settings import DeskSettings
from clinorm_worker.desk.store import database
from clinorm_worker.desk.web import sessions, users
from clinorm_worker.desk.web.api import application

PASSWORD = "a long enough password"
QUEUE = {"view": "queue"}


@pytest.fixture
def connect(bench):
    """Gives a function that makes a request and returns the response with its `.said`."""
    bench.arrive("a", "soponcio")
    clients = []
    with asyncio.Runner() as runner:

        async def start(settings):
            clients.append(
                TestClient(TestServer(application(bench.desk, settings)), cookie_jar=CookieJar(unsafe=True))
            )
            await clients[-1].start_server()

        async def send(method, path, **options):
            response = await clients[-1].request(method, path, **options)
            response.said = await response.text()
            return response

        def connect(**settings):
            runner.run(start(DeskSettings(**settings)))
            return lambda path, method="POST", **options: runner.run(send(method, path, **options))

        yield connect
        for client in clients:
            runner.run(client.close())


@pytest.fixture(scope="module")
def coders(tmp_path_factory):
    path = tmp_path_factory.mktemp("coders") / "users"
    command = [sys.executable, "-m", "clinorm", "desk", "add-user", path, "codificación"]
    subprocess.run(command, input=PASSWORD + "\n", text=True, check=True)
    return path


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example:8090"}, 421),
        ({"Host": "127.0.0.1.other.example"}, 421),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_another_sites_page_can_neither_read_nor_post_on_loopback(connect, headers, status):
    request = connect()
    assert "soponcio" in request("/api/rows", json=QUEUE).said
    assert request("/api/rows", json=QUEUE, headers=headers).status == status
    assert request("/api/decisions.csv", "GET", headers=headers).status == status


def test_a_form_cannot_post_and_a_link_can_open_the_page_but_not_frame_it(connect):
    request = connect()
    assert request("/api/rows", data='{"view": "queue"}').status == 415
    page = request("/", "GET", headers={"Sec-Fetch-Site": "cross-site"})
    assert page.status == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_behind_a_proxy_the_public_address_is_the_only_other_name(connect, coders):
    request = connect(http="0.0.0.0:1", desk_users=coders, desk_url="https://desk.example")
    proxied = {"Origin": "https://desk.example"}
    signed = request("/sign-in", json={"name": "codificación", "password": PASSWORD}, headers=proxied)
    assert all(word in signed.headers["Set-Cookie"] for word in ("Secure", "HttpOnly", "SameSite=Strict"))
    assert [
        request("/", "GET", headers={"Host": host}).status for host in ("desk.example", "other.example")
    ] == [200, 421]
    assert request("/readyz", "GET", headers={"Host": "pod.example:8090"}).status == 200


def test_with_a_list_of_coders_entries_need_a_session_and_decisions_carry_its_name(connect, coders, tmp_path):
    listed = tmp_path / "users"
    listed.write_bytes(coders.read_bytes())
    request = connect(desk_users=listed)
    assert [
        request(f"/api/{name}", json={}).status for name in ("rows", "search", "status", "decide", "undo")
    ] == [401] * 5
    assert request("/api/decisions.csv", "GET").status == 401
    metrics = request("/metrics", "GET").said
    assert "clinorm_desk_waiting_entries 1" in metrics and "soponcio" not in metrics
    assert request("/sign-in", json={"name": "codificación", "password": PASSWORD}).status == 200
    choice = {"action": "no_code", "text": "soponcio", "seen": 0}
    assert (
        '"author":"codificación"'
        in request("/api/decide", json={"choices": [choice], "author": "other"}).said
    )
    listed.write_text("")
    assert request("/api/rows", json=QUEUE).status == 401


def test_a_stray_line_keeps_nobody_out_and_adding_a_coder_keeps_every_other_line(connect, coders, tmp_path):
    listed, kept = tmp_path / "users", b"# coders of the caf\xe9\r\na stray line\n" + coders.read_bytes()
    listed.write_bytes(kept)
    users.add(listed, "second", PASSWORD)
    assert listed.read_bytes().splitlines()[:-1] == kept.splitlines()
    request = connect(desk_users=listed)
    assert request("/sign-in", json={"name": "codificación", "password": PASSWORD}).status == 200
    assert request("/api/rows", json=QUEUE).status == 200
    listed.unlink()
    assert "no_coders" in request("/api/rows", json=QUEUE).said


def test_before_kafka_has_been_read_the_status_gives_the_cause_and_metrics_what_is_unsent(connect, bench):
    request = connect()
    bench.decide(bench.rows()[0], "R55")
    bench.desk.has_decisions = False
    assert "no_decisions" in request("/api/status", json={}).said
    assert "clinorm_desk_unsent 2" in request("/metrics", "GET").said


def test_a_full_disk_is_named_to_the_coder_and_when_the_desk_ends(connect, db, tmp_path):
    request = connect()
    db.execute("PRAGMA max_page_count = 1")
    choices = [{"action": "no_code", "text": f"{n}" * 400, "seen": 0} for n in range(20)]
    assert "disk_full" in request("/api/decide", json={"choices": choices}).said
    with (
        pytest.raises(database.UnusableDatabase, match="disk is full"),
        database.opened(tmp_path / "x") as full,
    ):
        full.executescript("PRAGMA max_page_count = 1; INSERT INTO recalls VALUES (zeroblob(100000))")


def test_guessing_passwords_is_slowed_down(connect, coders, monkeypatch):
    monkeypatch.setattr(sessions, "ATTEMPTS", 2)
    request = connect(desk_users=coders)
    tries = [request("/sign-in", json={"name": "codificación", "password": p}) for p in ("a", "b", PASSWORD)]
    assert [response.status for response in tries] == [401, 401, 429]


def test_the_list_of_coders_is_private_and_holds_no_password(coders):
    assert coders.stat().st_mode & 0o077 == 0
    assert PASSWORD not in coders.read_text("utf-8")
    assert not users.is_right(PASSWORD, None)


@pytest.mark.parametrize("flags", [["--http", "0.0.0.0:0"], ["--desk-url", "https://desk.example"]])
def test_a_desk_within_reach_of_others_does_not_start_without_coders(flags, tmp_path):
    command = [sys.executable, "-m", "clinorm", "desk", "--kafka", "127.0.0.1:0", *flags]
    ended = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60)
    assert ended.returncode == 1 and "CLINORM_DESK_USERS" in ended.stderr


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("rows", b"\xff{", 400),
        ("rows", b'{"view": "coded", "text": "\\ud800"}', 400),
        ("rows", b'{"view": "coded", "text": "% \' \\u0000 ?"}', 200),
        ("rows", b'{"view": "coded", "text": "sin"}', 200),
        ("search", b'{"text": "%s"}' % (b"a" * 1001), 400),
        ("search", b'{"text": "..."}', 200),
        ("search", b" " * 2**21, 413),
        ("decide", b'{"choices": [{"action": "code", "text": "x", "seen": 0}]}', 422),
        ("undo", b'{"ids": ["none"]}', 422),
    ],
    ids=range(9),
)
def test_odd_requests_get_a_plain_answer(connect, path, body, status):
    assert (
        connect()(f"/api/{path}", data=io.BytesIO(body), headers={"Content-Type": "application/json"}).status
        == status
    )


def test_the_database_is_private_and_for_one_desk_of_this_release(tmp_path):
    def refusal(path):
        with pytest.raises(database.UnusableDatabase) as refused, database.opened(path):
            pass
        return str(refused.value)

    with database.opened(path := tmp_path / "desk.db") as db:
        assert path.stat().st_mode & 0o077 == 0
        assert "another desk" in refusal(path)
        db.execute("PRAGMA user_version = 99")
    assert "later release" in refusal(path)
    with closing(sqlite3.connect(other := tmp_path / "other.db")) as db:
        db.execute("CREATE TABLE theirs (x)")
    assert "not a desk's" in refusal(other)
    (text := tmp_path / "text").write_text("not SQLite " * 100)
    assert "not a database" in refusal(text)
