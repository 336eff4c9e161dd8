"""Numba's pipeline and cache, less the steps that kernels do not need and a user would wait for.

These classes override methods that Numba does not document, so they are kept together here.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core import caching, codegen, compiler, typed_passes, untyped_passes

# Kernels have no closures, and no expressions of whole arrays.
NEEDLESS_PASSES = untyped_passes.InlineClosureLikes, typed_passes.NopythonRewrites


class _Library(codegen.JITCodeLibrary):
    """Numba optimises each function three times, and again in each caller. Here once is enough."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimise(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _KernelLibrary(_Library):
    def _optimize_final_module(self) -> None:
        """A routine that is private to the kernel loses the arguments that it does not read."""
        for function in _defined(self._final_module):
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        self._optimise()


class _RoutineLibrary(_Library):
    """Code that runs only as a part of the kernels that link it, and so needs no machine code."""

    is_optimised = False

    def _optimize_final_module(self) -> None:
        if self.is_optimised:
            self._optimise()
        self._shared_module = self._final_module.clone()
        for function in _defined(self._shared_module):
            if function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr
        for function in _defined(self._final_module):
            function.linkage = Linkage.available_externally


def _defined(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]


class Pipeline(compiler.CompilerBase):
    """Compiles a function that Python can call as a kernel, and any other as a routine."""

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        arguments = state.targetctx.codegen(), function.__qualname__
        if state.flags.no_cpython_wrapper:
            state.library = _RoutineLibrary(*arguments)
            state.library.is_optimised = hasattr(function, "optimised_alone")
        else:
            state.library = _KernelLibrary(*arguments)
            state.library.enable_object_caching()
        return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [it for it in manager.passes if it[0] not in NEEDLESS_PASSES]
        manager.finalize()
        return [manager]


class Cache(caching.FunctionCache):
    """Loads a kernel without first importing all that Numba can compile, and with it SciPy."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
