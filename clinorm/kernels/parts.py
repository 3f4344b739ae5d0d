"""Leaves a part of a kernel as LLVM's source until a whole kernel takes it in.

numba would optimise each part and make machine code of it, and then again inside every caller, which doubles
the wait for the compiler. This file uses numba's internals, which is why pyproject.toml bounds its version.
"""

from copy import copy
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Source(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class PartCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        codegen = copy(self.state.targetctx.codegen())
        codegen.set_env = lambda *_: None  # it writes into machine code, and a part has none
        self.state.library = _Source(codegen, function.__qualname__)
        return super().compile_extra(function)
