"""Types docs/tutorial.md from top to bottom, on servers of its own, and works the desk in a real browser.

An `sh` block is run, and a `text` block after it must be among the lines that it prints. A comment before a
block, `<!-- test: ... -->`, says what else the reader does there.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect

from deploy import stack
from tests.services import unavailable, wait_for
from tests.worker.desk.page.conftest import browser  # noqa: F401

ROOT = Path(__file__).parents[2]
STEP = re.compile(r"(?:<!-- test: ([^\n]*) -->\n+)?```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.S)
ONLY_LOOKS = re.compile(r"((clinorm (status|export|tail|models list)|python show\.py).*\n)+")
MODEL = r"\b[0-9a-f]{12}\b"
# What the page says will differ: anything cut short, sizes, scores, times and the names of processes.
VARIES = r"…|\b\d+,\d{3}\b|\b0\.\d+|\b\d{4}-\d\d-\d\d \d\d:\d\d|\bhost-\d+"
PATIENCE = 600  # seconds; a first training compiles the kernels


class Terminal:
    def __init__(self, shell, screen):
        self.shell, self.screen = shell, screen

    def type(self, commands):
        self.screen.write_bytes(b"")
        self.shell.stdin.write(f'{{\n{commands}}} </dev/null\necho "[done]"\n'.encode())
        self.shell.stdin.flush()

    def shows(self, text):
        ended, shown = self.shell.poll() is not None, self.screen.read_text("utf-8", "replace")
        assert text in shown or not ended, shown
        return text in shown and shown

    def run(self, commands):
        self.type(commands)
        return wait_for(lambda: self.shows("[done]"), PATIENCE)


@contextmanager
def terminal(folder, name):
    """Its shell ends at the first command that fails. All that it started ends with it."""
    variables = {key: value for key, value in os.environ.items() if not key.startswith("CLINORM_")}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with (folder / name).open("ab") as screen:
        streams = {"stdin": subprocess.PIPE, "stdout": screen, "stderr": screen}
        with subprocess.Popen(["bash", "-e"], cwd=folder, env=variables, process_group=0, **streams) as shell:
            try:
                yield Terminal(shell, folder / name)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)


def missing_line(shown, printed, models):
    """The first line of the page that was not printed in its turn. `models` gains the ids that were."""
    lines, found = (" ".join(line.split()) for line in printed.splitlines()), dict(models)
    for line in filter(None, (" ".join(line.strip("─").split()) for line in shown.splitlines())):
        ids = re.findall(MODEL, line)
        pattern = ".*".join(map(re.escape, re.split(VARIES, line)))
        for model in ids:
            pattern = pattern.replace(model, f"({found.get(model, MODEL)})", 1)
        if not (match := next(filter(None, (re.fullmatch(pattern, line) for line in lines)), None)):
            return line
        found.update(zip(ids, match.groups(), strict=True))
    models.update(found)
    return None


def decide_at_the_desk(page, text):
    def opens():
        with suppress(Error):  # the desk is still starting
            return page.goto(re.search(r"<(http://127\.0\.0\.1:\d+/)>", text)[1])

    wait_for(opens)
    expect(page.locator("#rows .count")).to_have_text(["2", "1"])
    page.locator("#rows li", has_text="tiroides perezosa").click()
    page.keyboard.press("/")
    page.keyboard.insert_text("hipotiroidismo")
    expect(page.locator("#options .selected")).to_contain_text("E03.9")
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_contain_text(re.search(r"^> (.*)", text, re.M)[1])
    expect(page.locator("#rows .count")).to_have_text(["1"])


@pytest.mark.desk
@pytest.mark.timeout(3 * PATIENCE)
def test_the_tutorial_prints_what_it_shows(tmp_path, browser):  # noqa: F811
    try:
        stack.kafka_jars(), stack.program("redis-server")
    except stack.Unavailable as error:
        unavailable(f"needs Apache Kafka and Redis: {error}")
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    text = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    for port in ("9092", "6379", "8080", "8090"):
        text = re.sub(rf"\b{port}\b", str(stack.free_port()), text)
    steps, models = STEP.findall(text), {}
    assert sum(bool(shown) for *_, shown in steps) == text.count("```text")

    with ExitStack() as cleanup:
        first, second = (cleanup.enter_context(terminal(tmp_path, name)) for name in ("first", "second"))
        for note, commands, shown in steps:
            if note == "installed already":
                continue
            if note == "in the second terminal":
                second.type(commands)
                wait_for(lambda: second.shows(shown), PATIENCE)  # noqa: B023
                continue
            if note == "after deciding at the desk":
                decide_at_the_desk(browser.new_page(locale="en-GB"), text)
            commands = re.sub(MODEL, lambda model: models[model[0]], commands)
            for _ in range(30 if ONLY_LOOKS.fullmatch(commands) else 1):  # the stream may be a moment behind
                if not (missing := missing_line(shown, printed := first.run(commands), models)):
                    break
            assert not missing, f"{commands}did not print {missing!r}, but:\n{printed}"
    assert len(set(models.values())) == 2
