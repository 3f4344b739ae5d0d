import os
import re
import signal
import subprocess
import sys
from http.client import HTTPConnection

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.services import wait_for


def waiting_at_the_desk(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("GET", "/metrics")
    families = text_string_to_metric_families(connection.getresponse().read().decode())
    connection.close()
    return next(f.samples[0].value for f in families if f.name == "clinorm_desk_waiting_entries")


def test_the_demo_codes_swaps_fills_the_desk_and_leaves_nothing_behind(tmp_path):
    scratch, output = tmp_path / "t", tmp_path / "output"
    scratch.mkdir()
    # A site's own settings, which the demo must not follow.
    site = {"CLINORM_MODELS": str(scratch / "site"), "CLINORM_RDKAFKA_SECURITY_PROTOCOL": "SSL"}
    with output.open("w") as file:
        demo = psutil.Popen(
            [sys.executable, "-m", "clinorm", "demo", "--desk"],
            env=os.environ | site | {"TMPDIR": str(scratch)},
            cwd=scratch,
            stdout=file,
            stderr=subprocess.STDOUT,
        )
    try:
        wait_for(lambda: "The desk is at" in output.read_text() or demo.poll() is not None, 280)
        shown = output.read_text()
        assert demo.poll() is None, shown
        port = int(re.search(r"The desk is at http://127.0.0.1:(\d+)/", shown)[1])
        wait_for(lambda: waiting_at_the_desk(port) >= 20)
        children = demo.children()
    finally:
        if demo.poll() is None:
            demo.send_signal(signal.SIGTERM)
    assert demo.wait(120) == 0

    first, learned = shown.split("These went to review before")
    assert re.search(r"^DM tipo II +coded +E11\.9 ", first, re.M)
    assert re.search(r"^VIH negativo +coded +- .* negated", first, re.M)
    assert re.search(r"^tiroides perezosa +review ", first, re.M)
    assert re.search(r"^tiroides perezosa +coded +E03\.9 ", learned, re.M)
    assert re.search(r"(\d+) entries sent, \1 answered: \d+ by model \w+, then \d+ by model \w+\.", learned)
    assert [child for child in children if child.is_running()] == list(scratch.iterdir()) == []
