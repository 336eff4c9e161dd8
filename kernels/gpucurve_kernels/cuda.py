"""Run kernels on a CUDA device."""

import functools
import warnings
from typing import Any

import numpy as np

from gpucurve_kernels import warp
from gpucurve_kernels.build import Builder
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Kernel, Target

TEAMS_PER_MULTIPROCESSOR = 32  # the most blocks that a multiprocessor holds at a time

# Shares of the free memory. They leave room for CuPy's temporaries and for other programs.
STACK_SHARE, SCRATCH_SHARE = 0.25, 0.4


class CudaTarget(Target):
    """CuPy's current device: CuPy holds the arrays, and numba-cuda compiles and launches.

    Parameters
    ----------
    cupy, cuda : module
        ``cupy`` and ``numba.cuda``. They are passed in so that this module imports neither.
    """

    lanes = warp.LANES
    chunk_bytes = 2**28
    part_bytes = 2**29

    def __init__(self, cupy: Any, cuda: Any) -> None:
        super().__init__()
        self.xp, self._cuda = cupy, cuda

    @property
    def ndimage(self) -> Any:
        import cupyx.scipy.ndimage

        return cupyx.scipy.ndimage

    def describe(self) -> str:
        device = self.xp.cuda.Device()
        name = self.xp.cuda.runtime.getDeviceProperties(device.id)["name"].decode()
        return f"{name} with {device.mem_info[1] / 2**30:.0f} GiB"

    def free_bytes(self) -> int:
        """Return the device's free memory, with the blocks that CuPy keeps for reuse."""
        return self.xp.cuda.Device().mem_info[0] + self.xp.get_default_memory_pool().free_bytes()

    def stack_bytes(self) -> int:
        return int(STACK_SHARE * self.free_bytes())

    def n_teams(self, n_tasks: int, scratch_bytes: int = 0) -> int:
        resident = (
            TEAMS_PER_MULTIPROCESSOR * self.xp.cuda.Device().attributes["MultiProcessorCount"]
        )
        affordable = int(SCRATCH_SHARE * self.free_bytes()) // max(scratch_bytes, 1)
        return max(1, min(n_tasks, resident, affordable))

    def launch(self, kernel: Kernel, n_teams: int, *arguments: Any) -> None:
        # On CuPy's own stream a kernel runs in order with the array steps, with no need to wait.
        pointer = self.xp.cuda.get_current_stream().ptr
        stream = self._cuda.external_stream(pointer) if pointer else 0
        built = self.built(kernel)
        with self._lock, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*low occupancy")
            configured = built[int(n_teams), self.lanes, stream]
        configured(*map(self._for_numba, arguments))

    def to_host(self, array: Array) -> np.ndarray:
        return self.xp.asnumpy(array)

    def _for_numba(self, value: Any) -> Any:
        if isinstance(value, self.xp.ndarray):
            return self._cuda.as_cuda_array(value, sync=False)
        if hasattr(value, "_make"):
            return value._make(map(self._for_numba, value))
        return value

    def _build(self, kernel: Kernel) -> Any:
        return self._builder.build(kernel)

    @functools.cached_property
    def _builder(self) -> Builder:
        return Builder(
            self._cuda.jit(cache=True),
            self._cuda.jit(device=True),
            primitives=warp.PRIMITIVES | {"cuda": self._cuda, "LANES": self.lanes},
            label="cuda",
        )
