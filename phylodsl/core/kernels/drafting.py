"""numba's pipeline, stopped once it has written LLVM's code.

Left alone, numba optimises and assembles each routine apart, for calls that never come. That is a
third of the time of a first run.
"""

from copy import copy
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Draft(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class Drafting(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        generator = copy(self.state.targetctx.codegen())
        generator.set_env = lambda *_: None
        self.state.library = _Draft(generator, "draft")
        return super().define_pipelines()
