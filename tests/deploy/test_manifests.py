"""deploy/ names only commands, settings and metrics that exist. `make check-deploy` checks its syntax."""

import json
import os
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest
import typer
import yaml

from clinorm.__main__ import COMMANDS
from clinorm.settings import Settings
from clinorm.stream import kafka
from clinorm_worker.desk.settings import DeskSettings
from clinorm_worker.desk.web import probes
from clinorm_worker.monitoring.metrics import Metrics
from clinorm_worker.pipeline import Pipeline
from clinorm_worker.settings import WorkerSettings

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
SUFFIXES = {"counter": ["_total"], "histogram": ["_bucket", "_sum", "_count"]}


def read(path):
    return (DEPLOY / path).read_text("utf-8")


def containers():
    """The arguments and variables of each container that runs our image, with secrets made up."""
    for name, service in yaml.safe_load(read("compose.yaml"))["services"].items():
        if service["image"].startswith("clinorm"):
            text = re.sub(
                r"\$\{\w+:-([^}]*)\}", r"\1", json.dumps([service["command"], service["environment"]])
            )
            yield pytest.param(*json.loads(re.sub(r"\$\{[^}]*\}", "x" * 16, text)), id=f"compose {name}")
    kustomization = yaml.safe_load(read("kubernetes/kustomization.yaml"))
    shared = dict(literal.split("=") for literal in kustomization["configMapGenerator"][0]["literals"])
    for file in kustomization["resources"]:
        for resource in yaml.safe_load_all(read(f"kubernetes/{file}")):
            spec = resource["spec"].get("jobTemplate", resource)["spec"]
            for container in spec.get("template", {}).get("spec", {}).get("containers", []):
                variables = shared | {
                    variable["name"]: variable["value"] for variable in container.get("env", [])
                }
                if container["name"] == "worker":
                    variables["CLINORM_TOKEN"] = "x" * 16
                yield pytest.param(container["args"], variables, id=f"kubernetes {container['name']}")


@pytest.mark.parametrize(("arguments", "variables"), list(containers()))
def test_a_container_runs_a_command_that_exists_with_settings_that_it_accepts(
    arguments, variables, monkeypatch
):
    name, *rest = arguments
    target = resolve_name(COMMANDS[name][0])
    if not isinstance(app := target, typer.Typer):
        app = typer.Typer()
        app.command()(target)
    command = typer.main.get_command(app)
    if rest and not rest[0].startswith("-"):
        command = command.commands[rest.pop(0)]
    command.make_context(name, rest)

    kind = {"worker": WorkerSettings, "desk": DeskSettings}.get(name, Settings)
    monkeypatch.setattr(os, "environ", variables)
    given = {f"CLINORM_{field.upper()}" for field in kind().model_fields_set}
    assert {variable for variable in variables if not variable.startswith(kafka.OPTION_PREFIX)} == given


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    with kafka.embedded_broker() as address:
        folder = tmp_path_factory.mktemp("models")
        pipeline = Pipeline(WorkerSettings(kafka=address, models=folder, redis=f"unix://{folder}/none"))
        families = list(Metrics(pipeline).registry.collect())
    worker = {family.name + suffix for family in families for suffix in SUFFIXES.get(family.type, [""])}
    return worker | set(re.findall(r'"(clinorm_\w+)"', Path(probes.__file__).read_text("utf-8")))


@pytest.mark.parametrize("file", ["monitoring/alerts.yml", "monitoring/dashboard.json"])
def test_monitoring_names_only_metrics_that_are_exported(exported, file):
    named = set(re.findall(r"\bclinorm_\w+", read(file)))
    assert len(named) > 10
    assert named <= exported
    recorded = re.findall(r"record: (\S+)", read("monitoring/alerts.yml"))
    assert set(re.findall(r"\bclinorm:[\w:]+", read(file))) <= set(recorded)


def test_the_manual_says_what_to_do_about_each_alert():
    manual = (ROOT / "docs" / "operations.md").read_text("utf-8")
    alerts = re.findall(r"alert: (\w+)", read("monitoring/alerts.yml"))
    assert set(re.findall(r"`(Clinorm\w+)`", manual)) == set(alerts)


def test_one_service_builds_the_image_and_scaling_counts_every_input_topic():
    services = yaml.safe_load(read("compose.yaml"))["services"]
    assert [name for name, service in services.items() if "build" in service] == ["worker"]
    [trigger] = next(yaml.safe_load_all(read("kubernetes/scaling.yaml")))["spec"]["triggers"]
    assert "topic" not in trigger["metadata"]


def test_constraints_pin_versions_and_nothing_else():
    lines = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/]+)?", line)] == []
    assert not [line for line in lines if line.startswith("torch")]
