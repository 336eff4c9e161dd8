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

# The warps that a multiprocessor is to hold, which leave each lane 128, 168 or 255 registers.
RESIDENT_WARPS = 16, 12, 8


@dataclass(frozen=True)
class Compiled:
    """A kernel's machine code, with the assembly that it came from and the assembler's counts."""

    cubin: bytes
    ptx: str
    registers: int
    spilled_bytes: int


def compile_kernel(
    kernel: Kernel, kinds: TupleKind, lanes: int, capability: tuple[int, int]
) -> Compiled:
    """Compile a kernel, under its own name, for the kinds of its arguments and a size of team.

    It gets the fewest registers with which it does not spill to memory.
    """
    is_crowded = hasattr(kernel, "crowded")
    tried = RESIDENT_WARPS[-1:] if is_crowded else RESIDENT_WARPS
    n_teams = [n_warps * warp.WARP // lanes for n_warps in tried]
    ptx, _ = cuda.compile(
        _builder(lanes, is_crowded).build(kernel),
        tuple(map(_numba_type, kinds.items)),
        device=False,
        abi="numba",
        cc=capability,
        launch_bounds=(lanes, n_teams[0]),
    )
    (entry,) = re.findall(r"\.entry (\w+)", ptx)
    ptx = re.sub(rf"\b{entry}(?=\b|_param_)", kernel.__name__, ptx)
    for n_resident in n_teams:
        bounded = re.sub(r"\.minnctapersm \d+", f".minnctapersm {n_resident}", ptx)
        if not (compiled := _assemble(bounded, capability)).spilled_bytes:
            break
    return compiled


def _assemble(ptx: str, capability: tuple[int, int]) -> Compiled:
    options = LinkerOptions(arch="sm_{}{}".format(*capability), verbose=True, no_cache=True)
    linker = Linker(ObjectCode.from_ptx(ptx.encode()), options=options)
    cubin, log = bytes(linker.link("cubin").code), linker.get_info_log()
    registers, spills = (
        map(int, re.findall(rf"(\d+) {what}", log)) for what in ("registers", "bytes spill stores")
    )
    return Compiled(cubin, ptx, max(registers, default=0), sum(spills))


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
