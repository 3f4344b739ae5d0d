"""A real desk process on a real broker."""

import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

import orjson

from clinorm.settings import environment
from clinorm.stream import kafka
from clinorm_schemas.standing import standing
from clinorm_worker.publish import Publisher
from tests.services import wait_for

ROOT = Path(__file__).parents[3]


class Process:
    """`clinorm ARGUMENTS`, or another module. Its output goes to `log`."""

    def __init__(self, settings, log, *arguments, module="clinorm"):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", module, *map(str, arguments), "--http", "127.0.0.1:0"],
                env=os.environ | environment(settings),
                cwd=ROOT,
                stdout=output,
                stderr=output,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def said(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log.read_text())
            assert match or not ended, self.log.read_text()
            return match

        return wait_for(found)[0]


class RunningDesk(Process):
    def __init__(self, settings, folder, *flags, dies_at=None):
        arguments = ["desk", "--desk-db", folder / "desk.db", *flags]
        if dies_at:
            super().__init__(
                settings, folder / "desk.log", dies_at, *arguments, module="tests.worker.desk.dying"
            )
        else:
            super().__init__(settings, folder / "desk.log", *arguments)
        self.url = self.said(r"(?<=The desk is at )http://[\d.:]+/")

    def call(self, name, **body):
        """None if the desk is not ready, refuses, or dies."""
        request = Request(f"{self.url}api/{name}", orjson.dumps(body), {"Content-Type": "application/json"})
        try:
            with urlopen(request, timeout=60) as response:
                return orjson.loads(response.read())
        except OSError:
            return None

    def rows(self, view="queue", text=""):
        return (self.call("rows", view=view, text=text) or {}).get("rows", [])


def publish(settings, normalizer, entries):
    """As a worker would. `entries` are texts by id."""
    publish_results(settings, normalizer.normalize(entries.values(), entries))


def publish_results(settings, results):
    kafka.ensure_topics(settings, [settings.normalized_topic, settings.review_topic])
    Publisher(settings).publish(results)


def records(settings, topic):
    return [orjson.loads(message.value()) for message in kafka.read_topics(settings, [topic]) if message]


def current(settings):
    return standing(records(settings, settings.normalized_topic))
