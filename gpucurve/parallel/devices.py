"""Find the GPU, and check it before its first use."""

import atexit
import functools
import os
import platform
import shutil
import tempfile
import time
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gpucurve.errors import InputError
from gpucurve_kernels.cuda import CudaTarget
from gpucurve_kernels.target import Target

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


def gpu_is_installed() -> bool:
    """Return whether the `cuda` engine's libraries are there, without importing them."""
    return not _missing_libraries()


def require_libraries() -> None:
    """Raise `Unavailable`, with the remedy, unless `gpu_is_installed`."""
    if not gpu_is_installed():
        cuda_target()


def which_gpu() -> tuple[str, str]:
    """Return what tells this process's GPU from those of other processes, without starting it."""
    return platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0]


def cuda_target() -> Target:
    """Return the GPU, or raise `Unavailable`. The first call imports CuPy."""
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


def _missing_libraries() -> list[str]:
    return [name for name in ("cupy", "numba_cuda") if not find_spec(name)]


@functools.cache
def _find_cuda() -> Target | str:
    if missing := _missing_libraries():
        return f"It needs {' and '.join(missing)}. {INSTALL.format(extra='cuda')}"
    began = time.perf_counter()
    _give_cupy_a_cache()
    try:
        import cupy

        cupy.cuda.runtime.getDeviceCount()  # raises where there is no device, or no driver
        target = CudaTarget(cupy)
        cupy.cuda.get_cublas_handle()
    except (ImportError, RuntimeError) as error:
        return f"CuPy found no usable GPU ({error}). Check the NVIDIA driver with nvidia-smi."
    target.seconds_to_start = time.perf_counter() - began
    return target


def _give_cupy_a_cache() -> None:
    """CuPy cannot even be imported unless it can write to its cache folder."""
    usual = os.environ.get("CUPY_CACHE_DIR") or os.path.expanduser("~/.cupy/kernel_cache")  # noqa: PTH111
    try:
        Path(usual).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=usual).close()
    except OSError:
        os.environ["CUPY_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="gpucurve-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
