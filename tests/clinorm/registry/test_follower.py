import gc
import shutil
import signal
import weakref

import pytest
import redis

from clinorm.model.file import ModelFile, read_manifest
from clinorm.stream.registry import Follower, Registry
from clinorm.stream.registry.cache import MODEL
from tests.services import wait_for

UNUSABLE = ModelFile.pack({"language": "es"}, {}).to_bytes()  # a sound file with no model in it


@pytest.fixture
def follow():
    followers = []

    def start(*where, **options):
        followers.append(Follower(Registry(*where), name=f"w{len(followers)}", **options).start())
        return followers[-1]

    yield start
    for follower in followers:
        follower.stop()


@pytest.fixture
def first(model_path):
    return model_path.read_bytes()


@pytest.fixture
def second(second_model_path):
    return second_model_path.read_bytes()


def runs(follower, data):
    wanted = read_manifest(data)["id"]
    return wait_for(lambda: (model := follower.normalizer) and model.id == wanted)


def test_waits_for_a_model_then_follows_the_folder_and_lets_the_old_one_go(tmp_path, follow, first, second):
    registry, follower = Registry(tmp_path), follow(tmp_path, stats=lambda: {"lag": 7})
    assert follower.wait(0.05) is None
    registry.deploy(first)
    old = weakref.ref(follower.wait(200))
    pointer = registry.deploy(second)
    [worker] = wait_for(lambda: [w for w in registry.workers() if w.generation == pointer.generation])
    assert (worker.model, worker.stats, worker.error) == (pointer.model, {"lag": 7}, None)
    gc.collect()
    assert old() is None
    registry.rollback()
    runs(follower, first)
    follower.stop()
    assert (registry.workers(), follower.swaps) == ([], 3)


def test_an_unusable_model_leaves_running_and_new_workers_on_the_one_before(tmp_path, follow, first, second):
    registry = Registry(tmp_path)
    registry.deploy(first)
    running = follow(tmp_path)
    runs(running, first)
    bad = registry.deploy(UNUSABLE)
    for follower in (running, follow(tmp_path)):
        assert bad.model in wait_for(lambda follower=follower: follower.error)
        runs(follower, first)
    registry.rollback()
    wait_for(lambda: running.error is None)
    assert (running.swaps, running.failures) == (1, 1)


def test_a_discarded_model_gives_way_to_the_one_before_until_deployed_again(tmp_path, follow, first, second):
    registry = Registry(tmp_path)
    registry.deploy(first)
    registry.deploy(second)
    follower = follow(tmp_path)
    follower.discard(follower.wait(200))
    runs(follower, first)
    assert read_manifest(second)["id"] in follower.error
    registry.deploy(second)
    runs(follower, second)


def test_a_worker_without_the_folder_outlives_redis_and_catches_up(
    tmp_path, follow, redis_server, first, second
):
    registry = Registry(tmp_path / "models", redis_server.url)
    registry.deploy(first)
    follower = follow(None, redis_server.url)
    runs(follower, first)
    redis_server.stop(signal.SIGKILL)
    wait_for(lambda: follower.registry.cache_error)
    registry.deploy(second)
    runs(follower, first)
    redis_server.start()
    registry.active()
    runs(follower, second)


def test_a_worker_that_starts_on_a_truncated_cache_waits_for_a_sound_copy(
    tmp_path, follow, redis_server, first
):
    registry = Registry(tmp_path / "models", redis_server.url)
    registry.deploy(first)
    redis.Redis.from_url(redis_server.url).set(MODEL, first[:1000])
    follower = follow(None, redis_server.url)
    wait_for(lambda: follower.error)
    assert follower.normalizer is None
    registry.active()
    runs(follower, first)


def test_a_lower_generation_is_ignored(tmp_path, follow, first, second):
    registry = Registry(tmp_path)
    registry.deploy(first)
    shutil.copy(tmp_path / "registry.json", tmp_path / "old.json")
    registry.deploy(second)
    follower = follow(tmp_path)
    runs(follower, second)
    (tmp_path / "old.json").replace(tmp_path / "registry.json")
    polls, active = [], follower.registry.active
    follower.registry.active = lambda: polls.append(1) or active()
    wait_for(lambda: len(polls) >= 2)
    assert follower.swaps == 1
