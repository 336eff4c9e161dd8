"""Run the real launch path, down to the machine code, for a GPU that is not here."""

import re
from dataclasses import dataclass
from types import SimpleNamespace
from unittest import mock

import numpy as np

from gpucurve_kernels import cache
from gpucurve_kernels.cuda import CudaTarget
from gpucurve_kernels.target import Target


@dataclass(frozen=True)
class Report:
    name: str
    lanes: int
    ptx: str
    registers: int
    spilled_bytes: int

    @property
    def resident_warps(self):
        """A multiprocessor has 65,536 registers, and holds at most 32 blocks and 64 warps."""
        warps = self.lanes // 32
        return warps * min(2**16 // (self.lanes * -(-self.registers // 8) * 8), 32, 64 // warps)

    def float64_steps(self):
        """Return the PTX instructions that do double-precision arithmetic."""
        return re.findall(r"\b(?:add|sub|mul|fma|div|rcp|sqrt|max|min)\.[\w.]*f64\b", self.ptx)


class DriverlessGpu(CudaTarget):
    """Compiles and packs as on a device. In place of running, it checks the parameters' sizes."""

    def __init__(self, capability="90"):
        device = SimpleNamespace(
            attributes={"MultiProcessorCount": 132},
            compute_capability=capability,
            mem_info=(2**36, 2**36),
        )
        runtime = SimpleNamespace(runtimeGetVersion=lambda: 0)
        cuda = SimpleNamespace(Device=lambda: device, Module=lambda: self, runtime=runtime)
        super().__init__(SimpleNamespace(cuda=cuda))
        self.reports = []

    def _load(self, kernel, kinds, lanes):
        from gpucurve_kernels import cuda_compiler

        def compile_kernel(*arguments, real=cuda_compiler.compile_kernel):
            compiled = real(*arguments)
            linker = cuda_compiler.linker_of(compiled.ltoir, arguments[-1], ptx=True)
            report = Report(
                name=f"{kernel.__module__.removeprefix('gpucurve_kernels.')}.{kernel.__name__}",
                lanes=lanes,
                ptx=bytes(linker.link("ptx").code).decode(),
                registers=compiled.registers,
                spilled_bytes=compiled.spilled_bytes,
            )
            self.reports.append(report)
            return compiled

        # Numba asks the driver for a device as soon as one compiled function calls another.
        device = SimpleNamespace(
            compute_capability=divmod(int(self._device.compute_capability), 10)
        )
        with (
            mock.patch("numba.cuda.dispatcher.get_current_device", return_value=device),
            mock.patch.object(cuda_compiler, "compile_kernel", compile_kernel),
            mock.patch.multiple(cache, recall=lambda name: None, keep=lambda name, content: None),
        ):
            return super()._load(kernel, kinds, lanes)

    def load(self, cubin):
        assert cubin.startswith(b"\x7fELF")

    def get_function(self, name):
        declared = re.search(rf"\.entry {name}\((.*?)\)", self.reports[-1].ptx, re.DOTALL)[1]
        expected = [int(bits) // 8 for bits in re.findall(r"\.param \.\w(\d+)", declared)]

        def check(grid, block, parameters, shared_bytes):
            assert [np.asarray(it).itemsize for it in parameters] == expected, name

        return check


def as_on_device(value):
    """Give arrays the attributes by which CuPy's are launched."""
    if isinstance(value, tuple):
        items = map(as_on_device, value)
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    if not isinstance(value, np.ndarray):
        return value
    fields = {it: getattr(value, it) for it in ("dtype", "flags", "itemsize", "shape", "size")}
    return SimpleNamespace(
        **fields, strides=value.strides, data=SimpleNamespace(ptr=value.ctypes.data)
    )


def also_launched_on(gpu):
    """Return a context in which every launch on the CPU goes to `gpu` as well."""

    def both(target, kernel, n_teams, *arguments, launch=Target.launch, loop=0):
        gpu.launch(kernel, n_teams, *as_on_device(arguments), loop=loop)
        launch(target, kernel, n_teams, *arguments)

    return mock.patch.object(Target, "launch", both)
