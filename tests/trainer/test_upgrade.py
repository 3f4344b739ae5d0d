import json
import sys
import time

import pytest

from clinorm import Normalizer
from clinorm.__main__ import main
from clinorm.errors import OutdatedModel
from clinorm.model.file import ModelFile, read_manifest
from clinorm.model.sources import SOURCES, Sources
from clinorm.stream.decisions.log import DecisionLog
from clinorm.stream.decisions.overlay import Overlay
from clinorm.stream.registry import Follower, Heartbeat, Registry
from clinorm.thesaurus import HistoryRow
from clinorm_schemas.decisions import Decision
from clinorm_trainer import train as training
from clinorm_trainer.upgrade import format_1, rebuild
from tests import released
from tests.services import wait_for

OLD = ModelFile.read(released.model(1))
RELEASED_DECISION = (
    '{"schema":1,"id":"d1","action":"code","scope":"wording","text":"subidón","codes":["I10"],"assertion":null,'
    '"entry":null,"undoes":null,"comment":"","author":"coder","time":"2026-01-01T00:00:00Z"}'
)


@pytest.fixture(scope="module")
def upgraded(cached_model):
    path = cached_model("upgraded", lambda: rebuild.rebuilt(OLD), format_1.__file__, rebuild.__file__)
    return ModelFile.read(path)


@pytest.fixture
def clinorm(monkeypatch, capsys, tmp_path, upgraded):
    """Runs the command line, and gives its exit status and output. Training only copies `upgraded`."""

    def train_from(sources, *_):
        return ModelFile.pack(
            upgraded.manifest | {"threshold": sources.options["threshold"]}, upgraded.arrays
        )

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["clinorm", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, "".join(capsys.readouterr())

    monkeypatch.setattr(rebuild, "train_from", train_from)
    monkeypatch.setattr(training, "train_from", train_from)
    monkeypatch.setenv("CLINORM_MODELS", str(tmp_path / "models"))
    for name in ("CLINORM_KAFKA", "CLINORM_REDIS"):
        monkeypatch.delenv(name, raising=False)
    return run


@pytest.fixture
def registry(tmp_path):
    """A folder as 0.1.0 wrote it: three models, told apart by their thresholds, with the last one pinned."""
    registry, ids = Registry(tmp_path / "models"), []
    for threshold in (0.7, 0.8, 0.85):
        file = ModelFile.pack(OLD.manifest | {"threshold": threshold}, OLD.arrays)
        ids.append(file.manifest["id"])
        file.save(registry.folder.model_path(ids[-1]))
    active = {"format": 1, "generation": 5, "model": ids[2], "size": len(file.content), "previous": ids[1]}
    record = {"format": 1, "active": active, "pinned": True, "earlier": ids[:2]}
    activated = {model: 1e9 + place for place, model in enumerate(ids)}
    (registry.folder.path / "registry.json").write_text(json.dumps(record | {"activated": activated}))
    return registry


def described(registry, model):
    manifest = read_manifest(registry.stored(model))
    return manifest["format"], manifest["threshold"]


def test_format_1_gives_up_what_the_site_put_in_and_nothing_that_was_derived():
    sources = format_1.sources_of(OLD, [HistoryRow("Soponcio", "R55")])
    options, thesaurus = sources.options, sources.thesaurus
    assert options["forced"] == [
        ("ira", "insuficiencia renal aguda"),
        ("patatus", "sincope"),
        ("mareo", "vahido"),
    ]
    assert options["vetoed"] == [("jaqueca", "migraña")]
    assert (options["threshold"], options["decisions"]) == (0.85, ["learned"])
    assert options["always_review"] == ["B20", "B20.0"]
    [cues] = options["site_files"]["cues.toml"].values()
    assert cues == 'classes."trace" = ["rastro", "asomo"]\nnegated."before" = ["ni {trace} de"]\n'
    assert "I10" not in thesaurus
    assert thesaurus["I10X"].terms == [
        "Hipertensión arterial",
        "Hipertensión esencial (primaria)",
        "presión alta",
    ]
    assert thesaurus["N39.0"].terms[1:] == ["infección urinaria", "IVU"]
    assert thesaurus["R51"].proposed_terms == ["dolor de coco"]
    assert [(past.text, past.code, sum(past.by_fold), past.decided) for past in sources.history] == [
        ("HTA", "I10X", 3, False),
        ("asma bronquial", "J45.9", 4, False),
        ("cistitis de repetición", "N39.0", 2, False),
        ("hta", "I10X", 2, False),
        ("soponcio", "R55", 1, True),
    ]


def test_the_sites_rules_and_stored_decisions_work_in_the_rebuilt_model(upgraded):
    model = Normalizer.load(upgraded.to_bytes())
    results = model.normalize(
        ["hta", "enfermedad por VIH con tuberculosis", "ni asomo de asma", "dolor de coco", "subidón"]
    )
    Overlay(DecisionLog([Decision.model_validate_json(RELEASED_DECISION)])).apply(results, model)
    mapped, reviewed, denied, proposed, decided = (result["findings"][0] for result in results)
    assert (mapped["code"], mapped["mapped"][0]["code"]) == ("I10X", "38341003")
    assert (reviewed["reason"], proposed["reason"]) == ("always_review", "unconfirmed_link")
    assert (denied["assertion"], denied["code"]) == ("negated", None)
    assert (decided["code"], decided["decision"]) == ("I10X", "d1")
    assert rebuild.answers_kept(OLD, model.matcher) == (3, 3, 0)


def test_format_2_gives_its_confidences_or_asks_to_be_rebuilt():
    """Never other ones. If this fails, a feature has changed its meaning and needs a new name."""
    expected, file = json.loads(released.ANSWERS.read_text("utf-8")), ModelFile.read(released.model(2))
    assert len(Sources.from_array(file.arrays[SOURCES]).history_rows()) == 12
    try:
        model = Normalizer.load(file.to_bytes())
    except OutdatedModel:
        model = Normalizer.load(rebuild.rebuilt(file).to_bytes())
        assert released.answers(model)["hta"][0][0] == expected["hta"][0][0]
    else:
        near = {
            text: [[c, pytest.approx(p, abs=0.002)] for c, p in found] for text, found in expected.items()
        }
        assert released.answers(model) == near


def test_one_file_is_upgraded_and_until_then_every_reader_names_the_command(clinorm, registry, tmp_path):
    old, new = registry.folder.model_path(registry.active().model), tmp_path / "new.clinorm"
    for command in (
        ["explain", "hta", "--model", old],
        ["models", "deploy", old],
        ["models", "rollback"],
        ["models", "diff", "active", old],
    ):
        assert "clinorm models upgrade" in clinorm(*command)[0]
    assert clinorm("models", "list")[1].count("needs upgrade") == 3
    follower = Follower(Registry(registry.folder.path)).start()
    try:
        assert "clinorm models upgrade" in wait_for(lambda: follower.error)
    finally:
        follower.stop()
    assert clinorm("models", "upgrade", old)[0] == 2
    assert clinorm("models", "upgrade", old, "--out", new)[0] == 0
    assert described(registry, registry.active().model) == (1, 0.85)
    ModelFile.pack(read_manifest(new) | {"language": "en"}, ModelFile.read(new).arrays).save(tmp_path / "en")
    assert "its language is en" in clinorm("models", "deploy", tmp_path / "en")[0]
    assert clinorm("models", "deploy", new)[0] == 0


def test_the_folder_keeps_its_pin_and_its_way_back_beside_an_old_worker(clinorm, registry):
    registry.beat(Heartbeat(name="old", role="worker", time=time.time(), model=registry.active().model))
    status, output = clinorm("models", "upgrade")
    assert status == 0, output
    active = registry.active()
    assert [described(registry, model) for model in (active.model, active.previous)] == [(2, 0.85), (2, 0.8)]
    assert registry.folder.read_record().pinned
    assert "nothing to upgrade" in clinorm("models", "upgrade")[1]
    registry.leave("old")
    assert (
        clinorm("models", "rollback")[0]
        == clinorm("models", "upgrade")[0]
        == clinorm("models", "rollback")[0]
        == 0
    )
    assert described(registry, registry.active().model) == (2, 0.7)


def test_retrain_judges_against_an_older_active_model_and_can_be_rolled_back(clinorm, registry, tmp_path):
    registry.set_pinned(False)
    (tmp_path / "codes.csv").write_text("code,term\nI10,hipertensión\n")
    inputs = ["retrain", "--thesaurus", tmp_path / "codes.csv", "--language", "es", "--threshold"]
    status, output = clinorm(*inputs, 0.6)
    assert (status, described(registry, registry.active().model)) == (3, (1, 0.85)), output
    assert clinorm(*inputs, 0.95)[0] == 0
    active = registry.active()
    assert [described(registry, model) for model in (active.model, active.previous)] == [(2, 0.95), (2, 0.85)]
