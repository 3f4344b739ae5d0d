import resource
import shutil
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import redis
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm.errors import DamagedModel
from clinorm.model.file import ModelFile
from clinorm.stream.registry import CacheUnavailable, Follower, Heartbeat, Registry, RegistryError, Superseded
from clinorm.stream.registry.cache import MODEL, POINTER
from deploy import stack
from tests.services import unavailable

FILES = [ModelFile.pack({"name": number}, {"filling": np.zeros(10_000)}) for number in range(6)]
DATA = [file.to_bytes() for file in FILES]
IDS = [file.manifest["id"] for file in FILES]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "models"


@pytest.fixture(autouse=True)
def several_chunks(monkeypatch):
    monkeypatch.setattr("clinorm.stream.registry.cache.CHUNK", 30_000)


def deployed(registry, *numbers):
    for number in numbers:
        registry.deploy(DATA[number])
    return registry


def beat(name, model=None):
    return Heartbeat(name=name, role="worker", time=time.time(), model=model)


def test_nothing_is_active_before_the_first_deploy(folder):
    assert Registry(folder).active() is None
    with pytest.raises(RegistryError, match="no earlier model"):
        Registry(folder).rollback()


def test_rollbacks_walk_back_and_pin_until_the_next_deploy(folder):
    registry = deployed(Registry(folder), 0, 1, 1, 2)
    assert [registry.rollback().model, registry.rollback().model] == [IDS[1], IDS[0]]
    assert registry.folder.read_record().pinned
    assert registry.deploy(DATA[3]).previous == IDS[0]
    assert not registry.folder.read_record().pinned


def test_a_damaged_model_is_neither_deployed_nor_rolled_back_to(folder):
    registry = deployed(Registry(folder), 0, 1)
    registry.folder.model_path(IDS[0]).write_bytes(DATA[0][:-1])
    for change in (registry.rollback, lambda: registry.deploy(DATA[2][:-1])):
        with pytest.raises(DamagedModel):
            change()
    assert registry.active().model == IDS[1]


def test_everything_in_the_folder_is_for_its_owner_alone(folder):
    deployed(Registry(folder), 0).beat(beat("a"))
    assert {stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.rglob("*")]} == {0o600, 0o700}


def test_deploys_at_once_leave_one_winner_that_folder_and_redis_agree_on(folder, redis_server):
    with ThreadPoolExecutor(len(DATA)) as pool:
        pointers = list(pool.map(lambda data: Registry(folder, redis_server.url).deploy(data), DATA))
    order = sorted(pointers, key=lambda pointer: pointer.generation)
    remote = Registry(None, redis_server.url)
    assert len({pointer.generation for pointer in order}) == len(DATA)
    assert remote.active() == Registry(folder).active() == order[-1]
    assert remote.fetch(order[-1]) == DATA[IDS.index(order[-1].model)]
    assert Registry(folder).folder.read_record().earlier == [pointer.model for pointer in order[:-1]]


@pytest.mark.parametrize("meanwhile", [Registry.rollback, lambda registry: registry.set_pinned(True)])
def test_a_conditional_deploy_yields_to_what_happened_meanwhile(folder, meanwhile):
    registry = deployed(Registry(folder), 0, 1)
    seen = registry.folder.read_record()
    chosen = meanwhile(registry)
    with pytest.raises(Superseded):
        registry.deploy(DATA[2], replacing=seen)
    assert registry.active() == chosen


def test_a_full_disk_leaves_the_folder_as_it_was(folder):
    registry = deployed(Registry(folder), 0)
    before = sorted(folder.iterdir())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            registry.deploy(DATA[1])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (sorted(folder.iterdir()), registry.active().model) == (before, IDS[0])


def test_a_deploy_killed_half_way_blocks_nothing_and_its_remains_are_removed(folder, tmp_path):
    registry = deployed(Registry(folder), 0)
    FILES[1].save(tmp_path / "next")
    script = (
        "import os, sys, pathlib, clinorm.stream.registry as r; os.fsync = lambda _: os.kill(os.getpid(), 9);"
        "r.Registry(sys.argv[1]).deploy(pathlib.Path(sys.argv[2]).read_bytes())"
    )
    assert subprocess.run([sys.executable, "-c", script, folder, tmp_path / "next"]).returncode == -9
    assert registry.active().model == IDS[0]
    assert list(folder.glob(".*.partial*"))
    assert registry.deploy(DATA[2]).previous == IDS[0]
    assert not list(folder.glob(".*.partial*"))


def test_generations_still_rise_after_the_folder_is_restored_from_a_backup(folder, tmp_path, redis_server):
    registry = deployed(Registry(folder, redis_server.url), 0)
    backup = shutil.copytree(folder, tmp_path / "backup")
    latest = deployed(registry, 1, 2).active()
    restored = Registry(backup, redis_server.url)
    assert restored.active() == latest, "an old copy of the folder must not undo a deploy by itself"
    assert restored.deploy(DATA[0]).generation > latest.generation


def test_a_record_that_cannot_be_read_is_named_and_not_overwritten(folder):
    registry = deployed(Registry(folder), 0)
    (folder / "registry.json").write_text('{"format": 2}')
    with pytest.raises(RegistryError, match=r"registry\.json .* later release"):
        registry.deploy(DATA[1])


@pytest.mark.parametrize(
    "harm",
    [
        lambda client: client.flushall(),
        lambda client: client.delete(f"{MODEL}:2"),
        lambda client: client.set(MODEL, DATA[0][:500]),
        lambda client: client.set(POINTER, "{"),
    ],
    ids=["flushed", "evicted", "truncated", "garbled pointer"],
)
def test_any_process_with_the_folder_refills_redis(folder, redis_server, harm):
    pointer = Registry(folder, redis_server.url).deploy(DATA[0])
    harm(redis.Redis.from_url(redis_server.url))
    Registry(folder, redis_server.url).active()
    remote = Registry(None, redis_server.url)
    assert (remote.active(), remote.fetch(pointer)) == (pointer, DATA[0])


def test_redis_keeps_the_active_model_for_good_and_nothing_of_earlier_ones(folder, redis_server):
    registry = deployed(Registry(folder, redis_server.url), 0)
    registry.deploy(ModelFile.pack({}, {}).to_bytes())
    client = redis.Redis.from_url(redis_server.url)
    assert {key.decode(): client.ttl(key) for key in client.scan_iter()} == {POINTER: -1, MODEL: -1}


def test_many_processes_can_refill_redis_at_once(folder, redis_server):
    pointer = Registry(folder).deploy(DATA[0])
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: Registry(folder, redis_server.url).active(), range(6)))
    assert Registry(None, redis_server.url).fetch(pointer) == DATA[0]


def test_a_model_altered_in_redis_is_refused_and_then_replaced(folder, redis_server):
    keeper, remote = Registry(folder, redis_server.url), Registry(None, redis_server.url)
    pointer = keeper.deploy(DATA[0])
    redis.Redis.from_url(redis_server.url).setrange(MODEL, 5000, b"x")
    with pytest.raises(DamagedModel):
        remote.fetch(pointer)
    keeper.active()
    assert remote.fetch(pointer) == DATA[0]


def test_a_damaged_file_in_the_folder_is_made_up_for_by_redis(folder, redis_server):
    registry = deployed(Registry(folder, redis_server.url), 0)
    registry.folder.model_path(IDS[0]).write_bytes(DATA[1])
    assert registry.fetch(registry.active()) == DATA[0]


def test_a_deploy_while_redis_is_down_reaches_it_when_it_is_back(folder, redis_server):
    registry = deployed(Registry(folder, redis_server.url), 0)
    redis_server.stop(signal.SIGKILL)
    pointer = registry.deploy(DATA[1])
    assert (registry.active(), bool(registry.cache_error)) == (pointer, True)
    redis_server.start()
    assert (registry.active(), registry.cache_error) == (pointer, None)
    assert Registry(None, redis_server.url).fetch(pointer) == DATA[1]


def test_a_redis_that_is_out_of_memory_is_reported_without_any_of_the_model(folder, redis_server):
    redis.Redis.from_url(redis_server.url).config_set("maxmemory", 1)
    registry = deployed(Registry(folder, redis_server.url), 0)
    assert "maxmemory" in registry.cache_error
    assert "clinorm" not in registry.cache_error


def test_redis_over_tls_needs_the_password_and_a_certificate_that_fits(folder, tmp_path):
    if not shutil.which("openssl"):
        unavailable("needs openssl")
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", stack.free_port()
    request = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    options = ["--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key]
    # The least that docs/security.md tells a site to allow.
    rights = "~clinorm:* &clinorm:changes +get +mget +set +rename +persist +del +strlen +scan +ping +select"
    rights += " +watch +unwatch +multi +exec +publish +subscribe"
    options += ["--tls-auth-clients", "no", "--user", "clinorm", "on", ">s3cret/", *rights.split()]
    server = stack.Redis(tmp_path / "redis", arguments=list(map(str, options)))
    try:
        server.start()
    except stack.Unavailable as error:
        unavailable(f"needs Redis with TLS: {error}")
    try:
        url = f"rediss://clinorm:s3cret%2F@127.0.0.1:{port}/1?ssl_ca_certs={certificate}"
        pointer = Registry(folder, url).deploy(DATA[0])
        remote = Registry(None, url)
        remote.beat(beat("a"))
        assert (remote.fetch(pointer), len(remote.workers())) == (DATA[0], 1)
        for wrong in (url.replace("%2F", ""), url.partition("?")[0], url.replace("127.0.0.1", "localhost")):
            with pytest.raises(CacheUnavailable) as refusal:
                Registry(None, wrong).fetch(pointer)
            assert "s3cret" not in str(refusal.value)
    finally:
        server.stop()


@pytest.mark.parametrize("url", ["redis://:s3cret/x@127.0.0.1", "s3cret", "redis://127.0.0.1?s3cret=1"])
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(RegistryError, match="not valid") as refusal:
        Registry(None, url)
    assert "s3cret" not in str(refusal.value)


def test_workers_are_heard_through_the_folder_or_redis_and_counted_once(folder, redis_server):
    both = deployed(Registry(folder, redis_server.url), 0)
    Registry(folder).beat(beat("folder/only"))
    Registry(folder / "elsewhere", redis_server.url).beat(beat("redis only"))
    both.beat(beat("both"))
    assert [worker.name for worker in both.workers()] == ["both", "folder/only", "redis only"]
    assert not (folder / "elsewhere").exists()
    both.leave("both")
    assert len(both.workers()) == 2


def test_a_silent_worker_counts_as_gone(folder, monkeypatch):
    registry = Registry(folder)
    registry.beat(beat("a"))
    later = time.time() + 11
    monkeypatch.setattr(time, "time", lambda: later)
    assert registry.workers() == []


def test_prune_spares_a_model_that_a_worker_still_runs(folder):
    registry = deployed(Registry(folder), 0, 1, 2, 3, 4)
    registry.beat(beat("slow", IDS[0]))
    assert registry.prune(3, dry_run=True) == [IDS[1]]
    assert registry.prune(0) == [IDS[2], IDS[1]]
    assert set(registry.folder.model_ids()) == {IDS[0], IDS[3], IDS[4]}


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 3) | st.sampled_from(["rollback", "prune"]), max_size=12))
def test_whatever_is_done_generations_rise_and_the_way_back_can_be_taken(tmp_path_factory, steps):
    registry = deployed(Registry(tmp_path_factory.mktemp("models")), 0)
    for step in steps:
        before = registry.active()
        if step == "prune":
            registry.prune(0)
            assert registry.active() == before
        elif step != "rollback":
            assert registry.deploy(DATA[step]).generation > before.generation
        elif before.previous:
            after = registry.rollback()
            assert (after.model, after.generation > before.generation) == (before.previous, True)
        active = registry.active()
        assert active.previous != active.model
        assert {active.model, active.previous} - {None} <= set(registry.folder.model_ids())


def test_another_pipeline_cannot_deploy_through_our_redis(folder, tmp_path, redis_server):
    ours, remote = Registry(folder, redis_server.url), Registry(None, redis_server.url)
    pointer = ours.deploy(DATA[0])
    theirs = Registry(tmp_path / "theirs", redis_server.url)
    with pytest.raises(RegistryError, match="another pipeline"):
        theirs.deploy(DATA[1])
    own = Registry(tmp_path / "theirs").deploy(DATA[1])
    assert (theirs.active(), ours.active(), remote.active()) == (own, pointer, pointer)

    redis.Redis.from_url(redis_server.url).flushall()
    theirs.active()  # which is the first to fill Redis again
    assert (ours.active(), remote.active()) == (pointer, None)
    assert "another pipeline" in ours.cache_error


def test_a_folder_that_lost_its_record_keeps_its_redis_and_its_count_of_rollbacks(folder, redis_server):
    registry = deployed(Registry(folder, redis_server.url), 0, 1)
    before = registry.rollback()
    (folder / "registry.json").unlink()
    after = registry.deploy(DATA[2])
    assert (after.owner, after.rollbacks) == (before.owner, 1)


@pytest.mark.parametrize("database", ["", "/1"])
def test_a_redis_cluster_is_refused_by_name_before_anything_changes(folder, tmp_path, database):
    with stack.Redis(
        tmp_path / "redis", arguments=["--cluster-enabled", "yes", "--cluster-port", str(stack.free_port())]
    ) as server:
        redis.Redis.from_url(server.url).execute_command("CLUSTER ADDSLOTSRANGE", 0, 16383)
        registry = Registry(folder, server.url + database)
        for action in (lambda: registry.deploy(DATA[0]), Follower(registry).start):
            with pytest.raises(RegistryError, match="Redis Cluster"):
                action()
    assert not registry.folder.model_ids()
