import sys
from importlib import import_module

import pytest
from numba.core.registry import cpu_target

from clinorm.kernels import cache
from clinorm.kernels.processors import PROCESSORS, runnable

KERNEL = """
from clinorm.kernels.compile import inner_kernel
from clinorm_constant import VALUE

@inner_kernel
def value():
    return VALUE
"""


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """`fresh(value)` runs a kernel as a new process would, and gives its result and whether it compiled."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "own"))
    (tmp_path / "clinorm_kernel.py").write_text(KERNEL)

    def run(value):
        (tmp_path / "clinorm_constant.py").write_text(f"VALUE = {value}")
        cache.source_digest.cache_clear()
        kernel = import_module("clinorm_kernel").value
        result = kernel()
        del sys.modules["clinorm_kernel"], sys.modules["clinorm_constant"]
        return result, bool(kernel.stats.cache_misses)

    return run


def test_a_kernel_compiles_once_and_again_when_a_constant_that_it_imports_changes(fresh):
    assert [fresh(1), fresh(1), fresh(2)] == [(1, True), (1, False), (2, True)]


def test_a_file_that_was_cut_short_or_a_folder_that_cannot_be_made_only_costs_time(
    fresh, tmp_path, monkeypatch
):
    fresh(1)
    (file,) = (tmp_path / "own").iterdir()
    file.write_bytes(file.read_bytes()[:100])
    assert fresh(1) == (1, True)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(file / "folder"))
    assert fresh(1) == (1, True)


def test_code_for_a_plainer_processor_is_used_without_compiling(fresh, tmp_path, monkeypatch):
    with monkeypatch.context() as builder:
        builder.setenv("NUMBA_CACHE_DIR", str(tmp_path / "image"))
        builder.setattr(
            type(cpu_target.target_context.codegen()), "magic_tuple", lambda _: ("", *[*PROCESSORS][-1])
        )
        fresh(1)
    monkeypatch.setattr(cache, "PRECOMPILED", tmp_path / "image")
    assert fresh(1) == (1, False)


@pytest.mark.parametrize("processor", PROCESSORS)
def test_no_code_is_chosen_that_needs_a_missing_instruction(processor):
    needed = PROCESSORS[processor]
    assert runnable(",".join(f"+{name}" for name in needed))[0] == processor
    for missing in needed:
        assert processor not in runnable(",".join("+-"[name == missing] + name for name in needed))
