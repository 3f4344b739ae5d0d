import sys

import pytest

from clinorm.__main__ import main


@pytest.fixture
def clinorm(monkeypatch, capsys):
    """Runs a command in this process. Gives what it printed, or its refusal."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["clinorm", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr().out
        return ended.value.code or printed

    return run
