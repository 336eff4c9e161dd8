"""How Numba is asked to compile for the CPU. A first run waits for it, so it is kept short."""

import functools
import gc
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FunctionType
from typing import Any

import numba
from numba.core import event, types
from numba.cpython.unsafe.numbers import trailing_zeros

from gpucurve_kernels.build import Builder
from gpucurve_kernels.cpu_pipeline import Cache, Pipeline


def compile_kernel(function: FunctionType) -> Any:
    """Numba caches beside the source, or if that is read-only in the user's cache folder."""
    kernel = _jit(function, nogil=True)
    with suppress(RuntimeError):  # neither can be written to
        kernel._cache = Cache(function)
    return kernel


def compile_routine(function: FunctionType) -> Any:
    """Compile a function that only kernels call."""
    routine = _jit(function, no_cpython_wrapper=True, forceinline=hasattr(function, "inlined"))
    routine.get_call_template = functools.partial(_call_without_literals, routine)
    return routine


def _call_without_literals(routine: Any, arguments: Any, keywords: Any) -> Any:
    """Type a constant argument as any other number. Numba would compile a copy for each value."""
    plain = tuple(map(types.unliteral, arguments))
    return type(routine).get_call_template(routine, plain, keywords)


def _jit(function: FunctionType, **options: Any) -> Any:
    # Multiplies and adds fuse, as they do on a GPU. Kernels allocate nothing, so they can do
    # without Numba's reference counts (`_nrt`), which cost an atomic operation for each slice.
    fastmath = {"contract", "reassoc", "nsz"} if hasattr(function, "any_order") else {"contract"}
    return numba.jit(  # type: ignore[call-overload]
        function,
        error_model="numpy",
        fastmath=fastmath,
        _nrt=False,
        pipeline_class=Pipeline,
        no_cfunc_wrapper=True,
        **options,
    )


@contextmanager
def first_call(kernel: Any) -> Iterator[None]:
    """If Numba does not find a kernel in its cache, log that it is being compiled.

    Python's garbage collector rests meanwhile, as it would add a tenth to the wait.
    """

    class Listener(event.Listener):
        was_collecting = False

        def on_start(self, started: Any) -> None:
            if started.data["dispatcher"].py_func.__code__ is kernel.__code__:
                logging.getLogger(__package__).info("Compiling %s.", kernel.__name__)
                self.was_collecting = gc.isenabled()
                gc.disable()

        def on_end(self, ended: Any) -> None:
            is_own = ended.data["dispatcher"].py_func.__code__ is kernel.__code__
            if is_own and self.was_collecting:
                gc.enable()

    with event.install_listener("numba:compile", Listener()):
        yield


BUILDER = Builder(compile_kernel, compile_routine, {"lowest_bit": trailing_zeros}, label="cpu")
