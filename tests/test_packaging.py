"""A user's own files must not hide ours."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
EVERY_COMMAND = """
from pkgutil import resolve_name
from clinorm import Normalizer
from clinorm.__main__ import COMMANDS, SUBCOMMANDS
for target in [*(target for target, _ in COMMANDS.values()), *sum(SUBCOMMANDS.values(), [])]:
    resolve_name(target)
import clinorm_trainer.train, clinorm_worker.app, clinorm_worker.desk.service
"""


def test_the_wheel_installs_nothing_under_a_generic_name():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert {Path(package).name.partition("_")[0] for package in packages} == {"clinorm"}


def test_the_library_and_the_commands_load_beside_files_named_like_our_folders(tmp_path):
    for name in ("schemas", "worker", "trainer", "deploy", "benchmarks", "tests"):
        (tmp_path / f"{name}.py").write_text(f"raise SystemExit('imported the user\\'s {name}.py')")
    variables = os.environ | {"PYTHONSAFEPATH": ""}  # so the working directory comes first
    done = subprocess.run(
        [sys.executable, "-c", EVERY_COMMAND], cwd=tmp_path, env=variables, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
