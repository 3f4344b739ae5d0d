import time

import orjson
import pytest
from typer.testing import CliRunner

from clinorm.cli.models import app
from clinorm.errors import DamagedModel
from clinorm.model.file import ModelFile, read_manifest
from clinorm.normalizer import Normalizer
from clinorm.stream.registry import Follower, Heartbeat, Registry, RegistryError, Superseded
from clinorm.stream.registry.rollout import await_workers
from tests.services import wait_for


@pytest.fixture
def registry(tmp_path):
    return Registry(tmp_path / "models")


@pytest.fixture
def models(registry):
    def run(*arguments):
        variables = {"CLINORM_MODELS": str(registry.folder.path), "CLINORM_REDIS": None}
        result = CliRunner().invoke(app, list(map(str, arguments)), env=variables, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def id_of(path):
    return read_manifest(path)["id"]


def altered(path, target, **manifest):
    model = ModelFile.read(path)
    ModelFile.pack(model.manifest | manifest, model.arrays).save(target)
    return target


def test_deploy_and_rollback_report_the_workers_that_switched(
    registry, models, model_path, second_model_path
):
    assert "No running worker" in models("deploy", model_path)
    follower = Follower(Registry(registry.folder.path), name="w1").start()
    try:
        wait_for(registry.workers)
        assert "worker w1: switched" in models("deploy", second_model_path)
        assert follower.normalizer.id == id_of(second_model_path)
        assert "worker w1: switched" in models("rollback")
        rows = [orjson.loads(line) for line in models("list", "--json").splitlines()]
    finally:
        follower.stop()
    assert [(row["id"], row["active"], row["pinned"], row["workers"]) for row in rows] == [
        (id_of(model_path), True, True, 1),
        (id_of(second_model_path), False, False, 0),
    ]
    assert "active, pinned" in models("list")
    models("unpin")
    assert "pinned" not in models("list")
    models("deploy", id_of(second_model_path)[:6])
    assert "nothing to delete" in models("prune", "--keep", 0)
    assert registry.active().model == id_of(second_model_path)


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [({"language": "en"}, "language is en"), ({"systems": ["urn:b"]}, "code system urn:a")],
)
def test_a_model_for_another_job_needs_force(registry, models, model_path, tmp_path, manifest, cause):
    active = altered(model_path, tmp_path / "active", systems=["urn:a"])
    other = altered(active, tmp_path / "other", **manifest)
    models("deploy", active)
    with pytest.raises(RegistryError, match=cause):
        models("deploy", other)
    assert registry.active().model == id_of(active)
    models("deploy", other, "--force")
    assert registry.active().model == id_of(other)


def test_a_damaged_model_is_refused_even_with_force(registry, models, model_path, tmp_path, monkeypatch):
    (tmp_path / "cut").write_bytes(model_path.read_bytes()[:-100])
    ModelFile.pack(read_manifest(model_path), {}).save(tmp_path / "hollow")
    for name in ("cut", "hollow"):
        with pytest.raises(DamagedModel):
            models("deploy", tmp_path / name, "--force")
    monkeypatch.setattr(Normalizer, "normalize", lambda *_: 1 / 0)
    with pytest.raises(DamagedModel, match="ZeroDivisionError"):
        models("deploy", model_path)
    assert registry.active() is None


def test_a_sound_model_can_replace_a_damaged_one(registry, models, model_path, second_model_path):
    models("deploy", model_path)
    registry.folder.model_path(id_of(model_path)).write_bytes(b"")
    assert "active, damaged" in models("list")
    models("deploy", second_model_path)
    assert registry.active().model == id_of(second_model_path)


def test_workers_that_refuse_or_lag_fail_the_deploy_and_are_named(registry, model_path, capsys):
    pointer = registry.deploy(model_path.read_bytes())
    old = {"role": "worker", "time": time.time(), "model": "0a"}
    registry.beat(Heartbeat(name="slow", **old))
    registry.beat(Heartbeat(name="small", generation=pointer.generation, error="MemoryError", **old))
    with pytest.raises(RegistryError, match="2 of 2 have not switched"):
        await_workers(registry, pointer, 0.01)
    assert capsys.readouterr().out.splitlines() == [
        "  worker slow: still on 0a. It has not finished loading.",
        "  worker small: still on 0a. MemoryError",
    ]


def test_the_loser_of_two_deploys_is_told_which_won(registry, model_path, second_model_path):
    loser = registry.deploy(model_path.read_bytes())
    winner = registry.deploy(second_model_path.read_bytes())
    with pytest.raises(Superseded, match=f"{winner.model} is active"):
        await_workers(registry, loser, 60)


@pytest.fixture
def release(cached_model):
    """The sample after a thesaurus release that retires one code and gives its terms another."""

    def build():
        from clinorm.readers import read_history, read_thesaurus
        from clinorm.thesaurus import Concept
        from clinorm_trainer.options import TrainingOptions
        from clinorm_trainer.train import train
        from tests import sample

        thesaurus = read_thesaurus([sample.THESAURUS], "es")
        history = read_history([sample.HISTORY])
        thesaurus["M54.59"] = Concept("M54.59", thesaurus.pop("M54.50").terms)
        return train(thesaurus, history, TrainingOptions("es"))

    return cached_model("release", build, __file__)


def test_diff_shows_changed_answers_and_retired_codes(models, model_path, release, tmp_path):
    models("deploy", model_path)
    assert "answers change for 0 of" in models("diff", "active", model_path)
    assert "Codes retired: 1. Codes added: 1." in models("diff", "active", release)

    (tmp_path / "entries.txt").write_text("hta\nlumbalgia\nlumbalgia\n")
    lines = models("diff", "active", release, tmp_path / "entries.txt", "--json").splitlines()
    change, retired, added = map(orjson.loads, lines)
    assert (change["text"], change["times"], change["before"]) == ("lumbalgia", 2, "M54.50")
    assert change["after"] in ("M54.59", "review")
    assert [(row["change"], row["code"]) for row in (retired, added)] == [
        ("retired", "M54.50"),
        ("added", "M54.59"),
    ]
    assert retired["times"] > 0
