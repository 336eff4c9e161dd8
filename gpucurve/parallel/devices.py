"""From the name of an engine to the processor that runs its kernels, checked before first use."""

import functools
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from gpucurve.errors import InputError
from gpucurve.options.checks import one_of
from gpucurve_kernels.cuda import CudaTarget
from gpucurve_kernels.target import CPU, Target

INSTALL = (
    'In a clone of gpucurve, run: pip install ".[{extra}13]" '
    '(or ".[{extra}12]" with a driver for CUDA 12).'
)


class Unavailable(Exception):
    """Why a GPU engine cannot be used here, and the remedy."""

    def refusal(self, engine: str) -> InputError:
        """Return the error for an engine that was asked for by name."""
        return InputError(f"The {engine} engine cannot run. {self}")

    def warn(self) -> None:
        """Tell the user, if they should know, that ``auto`` has passed over this engine."""


class Mismatch(Unavailable):
    """A GPU engine that is installed failed its check against the CPU."""

    def warn(self) -> None:
        warnings.warn(f"{self} It will not be used.", RuntimeWarning, stacklevel=2)


def target_for(engine: str, agrees: Callable[[Target], bool] | None = None) -> Target:
    """Return the target of ``cpu``, of ``cuda``, or for ``auto`` the GPU if it works.

    `agrees` solves a small fixed problem on a target, and says if the answer is the CPU's.
    """
    engine = one_of("engine", engine, ("auto", "cpu", "cuda"))
    if engine == "cpu":
        return CPU
    try:
        target = cuda_target()
        if agrees:
            verify("The cuda engine", agrees, target)
    except Unavailable as problem:
        if engine == "cuda":
            raise problem.refusal(engine) from problem
        problem.warn()
        return CPU
    return target


def cuda_target() -> Target:
    """Return the GPU, or raise `Unavailable`. The first call imports CuPy and Numba's CUDA."""
    found = _find_cuda()
    if isinstance(found, str):
        raise Unavailable(found)
    return found


def verify(subject: str, agrees: Callable[..., bool], *arguments: Any) -> None:
    """Run a check, once in a process, and raise `Mismatch` if it fails."""
    if problem := _outcome(agrees, *arguments):
        raise Mismatch(f"{subject} {problem}.")


@functools.cache
def _outcome(agrees: Callable[..., bool], *arguments: Any) -> str | None:
    try:
        return None if agrees(*arguments) else "disagreed with the CPU on a small fixed problem"
    except Exception as error:  # drivers and compilers raise all kinds
        return f"failed on a small fixed problem: {type(error).__name__}: {error}"


@functools.cache
def _find_cuda() -> Target | str:
    if missing := [name for name in ("cupy", "numba_cuda") if not find_spec(name)]:
        return f"It needs {' and '.join(missing)}. {INSTALL.format(extra='cuda')}"
    try:
        import cupy
        from numba import cuda

        cupy.cuda.runtime.getDeviceCount()  # raises where there is no device, or no driver
    except (ImportError, RuntimeError) as error:
        return f"CuPy found no usable GPU ({error}). Check the NVIDIA driver with nvidia-smi."
    return CudaTarget(cupy, cuda)
