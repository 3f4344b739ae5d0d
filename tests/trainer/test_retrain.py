from datetime import UTC, datetime
from itertools import pairwise

import pytest
import typer
from typer.testing import CliRunner

from clinorm import Normalizer
from clinorm.model.file import read_manifest
from clinorm.readers import read_history
from clinorm.settings import environment
from clinorm.stream import kafka
from clinorm.stream.registry import Registry, RegistryError, Superseded
from clinorm_schemas.decisions import Decision
from clinorm_trainer import train as training
from clinorm_trainer.promote.retrain import retrain
from tests import sample

HISTORY = read_history([sample.HISTORY])


@pytest.fixture
def registry(tmp_path):
    return Registry(tmp_path / "models")


@pytest.fixture
def run(registry):
    app = typer.Typer()
    app.command()(retrain)

    def invoke(*more, history=sample.HISTORY, env=None):
        inputs = ["--thesaurus", sample.THESAURUS, "--history", history, "--language", "es"]
        variables = {"CLINORM_KAFKA": None, "CLINORM_REDIS": None, **(env or {})}
        arguments = [*inputs, "--models", registry.folder.path, *more]
        return CliRunner().invoke(app, list(map(str, arguments)), env=variables, catch_exceptions=False)

    return invoke


@pytest.fixture
def trained(monkeypatch, model_path):
    """Spares the training where a test is about what surrounds it: every model is the sample's."""
    from clinorm.model.file import ModelFile

    calls = []
    monkeypatch.setattr(training, "train", lambda *given: calls.append(given) or ModelFile.read(model_path))
    return calls


def table(path, rows):
    path.write_text("text\tcode\n" + "".join(f"{text}\t{code}\n" for text, code in rows), "utf-8")
    return path


def test_more_history_is_measured_on_held_out_rows_then_all_is_learned(run, registry, second_model_path):
    old = registry.deploy(second_model_path.read_bytes())
    result = run("--max-wrong-rise", 0.02)
    assert result.exit_code == 0, result.output
    assert f"{len(HISTORY) // 2} history rows are new" in result.stdout
    assert "pass  wrong codes" in result.stdout
    active = registry.active()
    assert (active.previous, read_manifest(registry.fetch(active))["history_rows"]) == (
        old.model,
        len(HISTORY),
    )


def test_miscoded_history_is_refused_without_a_word_of_it_in_the_log(run, registry, model_path, tmp_path):
    active = registry.deploy(model_path.read_bytes())
    shifted = [(row.text, other.code) for row, other in pairwise(HISTORY[:301])]
    result = run(history=table(tmp_path / "history.tsv", HISTORY + shifted))
    assert (result.exit_code, registry.active()) == (3, active)
    assert "FAIL  earlier history" in result.stdout
    assert read_manifest(registry.folder.refused)["history_rows"] == len(HISTORY) + 300
    assert registry.folder.model_ids() == [active.model]
    assert not [text for text, _ in HISTORY if len(text) > 6 and text in result.output]


def test_decisions_teach_the_next_model_unless_undone_or_retired(run, registry, model_path, stream_settings):
    registry.deploy(model_path.read_bytes())
    decided = [
        {"id": "kept", "action": "code", "text": "tiroides perezosa", "codes": ["E03.9"]},
        {"id": "retired", "action": "code", "text": "soponcio", "codes": ["X00"]},
        {"id": "undone", "action": "code", "text": "patatús", "codes": ["I10"]},
        {"id": "undo", "action": "undo", "text": "patatús", "undoes": "undone"},
    ]
    kafka.ensure_topics(stream_settings, [stream_settings.decisions_topic])
    producer = kafka.producer(stream_settings)
    for fields in decided:
        decision = Decision(author="coder", time=datetime.now(UTC), **fields)
        producer.produce(stream_settings.decisions_topic, decision.to_json(), decision.id)
    assert producer.flush(60) == 0
    result = run(env=environment(stream_settings))
    assert result.exit_code == 0, result.output
    model = Normalizer.load(registry.fetch(registry.active()))
    assert (model.manifest["decisions"], model.manifest["history_rows"]) == (["kept"], len(HISTORY) + 1)
    assert model.matcher.times_seen("tiroides perezosa", "E03.9") == 1


def test_the_first_model_needs_only_the_must_pass_file_and_a_rerun_changes_nothing(
    run, registry, trained, tmp_path
):
    refused = run("--must-pass", table(tmp_path / "wrong.tsv", [("hta", "I10"), ("asma", "I10")]))
    assert (refused.exit_code, registry.active()) == (3, None)
    assert "entry 2 wants I10 and gets J45.909" in refused.stdout
    assert (run("--dry-run").exit_code, registry.active()) == (0, None)
    assert (
        run("--must-pass", table(tmp_path / "right.tsv", [("hta", "I10"), ("niega asma", "")])).exit_code == 0
    )
    first = registry.active()
    assert not registry.folder.refused.exists()
    assert "Nothing has changed" in run().stdout
    assert registry.active() == first is not None


def test_a_rollback_is_not_undone(run, registry, trained, model_path, second_model_path):
    registry.deploy(second_model_path.read_bytes())
    registry.deploy(model_path.read_bytes())
    pinned = registry.rollback()
    result = run()
    assert (result.exit_code, registry.active(), trained) == (0, pinned, [])
    assert "is pinned" in result.stdout


def test_a_pin_set_while_it_trains_wins(run, registry, trained, second_model_path, monkeypatch):
    active, train = registry.deploy(second_model_path.read_bytes()), training.train
    monkeypatch.setattr(training, "train", lambda *given: registry.set_pinned(True) and train(*given))
    with pytest.raises(Superseded):
        run("--min-new-rows", 10_000)
    assert registry.active() == active


def test_a_folder_that_is_not_the_sites_cannot_get_round_the_gate(
    run, trained, model_path, redis_server, tmp_path
):
    Registry(tmp_path / "the real one", redis_server.url).deploy(model_path.read_bytes())
    with pytest.raises(RegistryError, match="nothing to compare with"):
        run("--redis", redis_server.url)
