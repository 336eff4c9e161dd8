"""Compile a kernel to a GPU's machine code. Only a kernel that is not in the cache needs this."""

# numba-cuda takes the place of `numba.cuda` on import, which a type checker cannot see.
# mypy: disable-error-code="attr-defined"

import functools
import re
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np
from cuda.core import Linker, LinkerOptions, ObjectCode
from numba import cuda
from numba.cuda import libdevice, types  # noqa: F401 (`warp` uses cuda.libdevice)
from numba.cuda.np.numpy_support import from_dtype

from gpucurve_kernels import warp
from gpucurve_kernels.build import Builder
from gpucurve_kernels.cuda_arguments import ArrayKind, TupleKind
from gpucurve_kernels.cuda_range import with_counters
from gpucurve_kernels.target import Kernel

REGISTERS = 128, 168, 255  # for each lane, with which a multiprocessor holds 16, 12 or 8 warps


@dataclass(frozen=True)
class Compiled:
    """A kernel's machine code, with the code that it was linked from and the linker's counts."""

    cubin: bytes
    entry: str
    registers: int
    spilled_bytes: int
    ltoir: bytes


def compile_kernel(
    kernel: Kernel, kinds: TupleKind, lanes: int, capability: tuple[int, int]
) -> Compiled:
    """Compile a kernel for the kinds of its arguments and a size of team.

    It gets the fewest `REGISTERS` with which it does not spill to memory.
    """
    is_crowded = hasattr(kernel, "crowded")
    ltoir, _ = cuda.compile(
        _builder(lanes, is_crowded).build(kernel),
        tuple(map(_numba_type, kinds.items)),
        device=False,
        abi="numba",
        cc=capability,
        output="ltoir",
    )
    for most in REGISTERS[-1:] if is_crowded else REGISTERS:
        linker = linker_of(ltoir, capability, max_register_count=most, verbose=True, no_cache=True)
        cubin, log = bytes(linker.link("cubin").code), linker.get_info_log()
        if not (spilled := sum(map(int, re.findall(r"(\d+) bytes spill stores", log)))):
            break
    (entry,) = set(re.findall(rb"\.nv\.constant0\.(\w+)", cubin))  # the section of its parameters
    registers = max(map(int, re.findall(r"(\d+) registers", log)), default=0)
    return Compiled(cubin, entry.decode(), registers, spilled, ltoir)


def linker_of(ltoir: bytes, capability: tuple[int, int], **options: Any) -> Linker:
    """Link as a whole program, as numba-cuda does. Relocatable code takes more registers."""
    arch = "sm_{}{}".format(*capability)
    return Linker(
        ObjectCode.from_ltoir(ltoir),
        options=LinkerOptions(arch=arch, link_time_optimization=True, **options),
    )


@functools.cache
def _builder(lanes: int, is_crowded: bool) -> Builder:
    def prepare(copy: FunctionType) -> FunctionType:
        return copy if is_crowded else with_counters(copy)

    primitives = warp.PRIMITIVES | {"cuda": cuda, "LANES": lanes}
    return Builder(prepare, lambda it: cuda.jit(prepare(it), device=True), primitives, "cuda")


def _numba_type(kind: Any) -> Any:
    if isinstance(kind, ArrayKind):
        return types.Array(from_dtype(kind.dtype), kind.ndim, "C" if kind.is_contiguous else "A")
    if isinstance(kind, TupleKind):
        return types.BaseTuple.from_types([*map(_numba_type, kind.items)], kind.cls)
    return from_dtype(np.dtype(kind))
