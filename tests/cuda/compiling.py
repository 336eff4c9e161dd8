"""Compile kernels for a GPU that is not here, with the argument types that real launches have."""

import re
import subprocess
from dataclasses import dataclass
from importlib import metadata
from types import SimpleNamespace
from unittest import mock

import numpy as np

from gpucurve_kernels.cuda import CudaTarget
from gpucurve_kernels.target import CPU, Target


@dataclass(frozen=True)
class Report:
    ptx: str
    registers: int
    spilled_bytes: int

    def float64_steps(self):
        """Return the PTX instructions that do double-precision arithmetic."""
        return re.findall(r"\b(?:add|sub|mul|fma|div|rcp|sqrt|max|min)\.[\w.]*f64\b", self.ptx)


def marshal(value):
    """Have numba-cuda's own launcher pack all but the arrays, which would need a device."""
    from numba.cuda.dispatcher import _Kernel
    from numba.cuda.typing.typeof import typeof

    if isinstance(value, tuple):
        for item in value:
            marshal(item)
    elif not isinstance(value, np.ndarray):
        _Kernel._prepare_args(SimpleNamespace(extensions=[]), typeof(value), value, 0, [], [])


def launches_of(work):
    """Run `work` on the CPU, and return each different launch: (kernel, argument types)."""
    from numba.cuda.typing.typeof import typeof

    seen, launch = {}, Target.launch

    def record(target, kernel, n_teams, *arguments):
        marshal(arguments)
        seen[kernel, tuple(map(typeof, arguments))] = None
        launch(target, kernel, n_teams, *arguments)

    with mock.patch.object(type(CPU), "launch", record):
        work()
    return list(seen)


def compile_for(kernel, signature, capability, folder):
    """Build a kernel as `CudaTarget` does, write its PTX, and have ptxas assemble that."""
    from numba import cuda

    # Numba asks the driver for a device as soon as one compiled function calls another.
    device = SimpleNamespace(compute_capability=capability)
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=device):
        function = CudaTarget(np, cuda).built(kernel).py_func
        ptx, _ = cuda.compile_ptx(function, signature, cc=capability)
    (source := folder / "kernel.ptx").write_text(ptx)
    (ptxas,) = (f.locate() for f in metadata.files("nvidia-cuda-nvcc") if f.stem == "ptxas")
    command = [
        ptxas,
        "-v",
        "-arch=sm_{}{}".format(*capability),
        source,
        "-o",
        folder / "kernel.cubin",
    ]
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return Report(
        ptx=ptx,
        registers=int(re.search(r"Used (\d+) registers", log)[1]),
        spilled_bytes=sum(map(int, re.findall(r"(\d+) bytes spill stores", log))),
    )
