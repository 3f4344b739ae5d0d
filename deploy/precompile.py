"""Compiles the kernels into the Python environment, so that no new container waits for the compiler.

    python deploy/precompile.py

An image runs on other processors than the one that built it, so every kernel is compiled for each of
clinorm.kernels.processors.PROCESSORS. That code is never run here, and the builder need not be able to.
"""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from clinorm.kernels.cache import PRECOMPILED, KernelCache
from clinorm.kernels.processors import PROCESSORS

Calls = dict[str, list[Any]]  # by kernel: the kinds of arguments that it is called with

_PROBLEMS = {"asthma": "narrow airways", "anemia": "few red cells", "gout": "painful joints"}


def use_every_kernel(folder: Path) -> None:
    from clinorm import Normalizer
    from clinorm.__main__ import main as command
    from clinorm.encoder.meanings import Meanings

    model, dictionary = folder / "model", folder / "dictionary.tsv"
    rows = [f"{term}\t{term}\tA disease with {signs}.\n" for term, signs in _PROBLEMS.items()]
    dictionary.write_text("".join(["code\tterm\tdefinition\n", *rows]), "utf-8")
    for arguments in (
        ["train", "--out", model],
        ["align", dictionary, dictionary, "--out", folder / "links.tsv"],
    ):
        sys.argv = ["clinorm", *map(str, arguments), "--language", "en"]
        try:
            command()
        except SystemExit as end:
            if end.code:
                raise
    normalizer = Normalizer.load(model)
    normalizer.normalize(["no hypertenson, left knee pains", "xqz 2"])
    normalizer.search("hypertension art")
    numbers, ones = np.zeros(1, np.int32), np.ones(1, np.float32)
    Meanings(numbers, numbers, np.ones((1, 1), np.int8), ones, ones).near(ones)


def calls_so_far() -> Calls:
    kernels = (
        value
        for name, module in list(sys.modules.items())
        if name.startswith("clinorm")
        for value in vars(module).values()
        if isinstance(getattr(value, "_cache", None), KernelCache)
    )
    return {
        f"{kernel.__module__}:{kernel.__name__}": kernel.signatures for kernel in kernels if kernel.signatures
    }


def compile_for(calls: Calls, processor: str, features: str) -> None:
    """In a new process, since numba chooses its processor once."""
    chosen = {
        "NUMBA_CPU_NAME": processor,
        "NUMBA_CPU_FEATURES": features,
        "NUMBA_CACHE_DIR": str(PRECOMPILED),
    }
    command = [sys.executable, __file__, "--calls"]
    subprocess.run(command, input=pickle.dumps(calls), env=os.environ | chosen, check=True)


def main() -> None:
    with TemporaryDirectory() as folder:
        use_every_kernel(Path(folder))
    calls = calls_so_far()
    for processor in PROCESSORS:
        print(f"Compiling {len(calls)} kernels for {processor[0]} into {PRECOMPILED}", flush=True)
        compile_for(calls, *processor)


if __name__ == "__main__":
    if sys.argv[1:] == ["--calls"]:
        for name, signatures in pickle.load(sys.stdin.buffer).items():
            for signature in signatures:
                resolve_name(name).compile(signature)
    else:
        main()
