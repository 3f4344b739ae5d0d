import socket

import pytest

from deploy import stack


def test_a_program_that_cannot_be_installed_is_named_with_its_packages(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(stack, "HOME", tmp_path)
    with pytest.raises(stack.Unavailable, match=r"install maven \(Debian\)"):
        stack.program.__wrapped__("mvn")


def test_another_server_on_the_port_is_not_taken_for_ours(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(stack.Unavailable, match="taken"):
        stack.Redis(tmp_path, other.getsockname()[1]).start()
