"""Run kernels on a CUDA device."""

import copy
import functools
import hashlib
import logging
import threading
from importlib import metadata
from typing import Any

import numpy as np

from gpucurve_kernels import cache, warp
from gpucurve_kernels.build import source_hash
from gpucurve_kernels.cuda_arguments import TupleKind, flatten
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Kernel, Target

# A multiprocessor holds 16 warps of the largest kernels. The others wait, and take the place of
# those that end first, which evens out fits of unequal length.
TEAMS_PER_MULTIPROCESSOR = 32

# Shares of the free memory. They leave room for CuPy's temporaries and for other programs.
STACK_SHARE, SCRATCH_SHARE = 0.25, 0.4
CHUNK_SHARE = 1 / 32  # of what was free at the start


class CudaTarget(Target):
    """CuPy's current device. numba-cuda compiles the kernels, and CuPy loads and launches them.

    Parameters
    ----------
    cupy : module
        It is passed in so that this module does not import it.

    Attributes
    ----------
    wide_lanes, long_loop : int
        The lanes of a team whose loops are at least this long.
    """

    lanes = warp.WARP
    wide_lanes, long_loop = 4 * warp.WARP, 256

    def __init__(self, cupy: Any) -> None:
        super().__init__()
        self.xp, self._device = cupy, cupy.cuda.Device()
        self.most_teams = TEAMS_PER_MULTIPROCESSOR * self._device.attributes["MultiProcessorCount"]
        self.turn = threading.RLock()
        self.chunk_bytes = int(CHUNK_SHARE * self._device.mem_info[0])
        self.part_bytes = 2 * self.chunk_bytes
        self._loaded: dict[tuple[Kernel, TupleKind, int], Any] = {}

    def describe(self) -> str:
        name = self.xp.cuda.runtime.getDeviceProperties(self._device.id)["name"].decode()
        return f"{name} with {self._device.mem_info[1] / 2**30:.0f} GiB"

    def free_bytes(self) -> int:
        """Return the device's free memory, with the blocks that CuPy keeps for reuse."""
        return self._device.mem_info[0] + self.xp.get_default_memory_pool().free_bytes()

    def stack_bytes(self) -> int:
        return int(STACK_SHARE * self.free_bytes())

    def tile_bytes(self) -> int:
        """No cache would hold a tile that fills the device, and each one costs launches."""
        return self.chunk_bytes

    def n_teams(self, n_tasks: int, scratch_bytes: int = 0) -> int:
        n_teams = min(n_tasks, self.most_teams)
        if n_teams * scratch_bytes > self.chunk_bytes:  # asking the driver takes time
            n_teams = min(n_teams, int(SCRATCH_SHARE * self.free_bytes()) // scratch_bytes)
        return max(n_teams, 1)

    def launch(self, kernel: Kernel, n_teams: int, *arguments: Any, loop: int = 0) -> None:
        lanes = self.wide_lanes if loop >= self.long_loop else self.lanes
        self._launch(kernel, int(n_teams), lanes, arguments)

    def to_host(self, array: Array) -> np.ndarray:
        return self.xp.asnumpy(array)

    def fetch(self, arrays: list[Array]) -> list[np.ndarray]:
        joined = self.to_host(self.xp.concatenate([array.reshape(-1) for array in arrays]))
        parts = np.split(joined, np.cumsum([array.size for array in arrays[:-1]], dtype=int))
        return [part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)]

    def with_teams(self, most: int) -> "CudaTarget":
        """Return the same device with fewer teams, so that a small job gives each several tasks."""
        other = copy.copy(self)
        other.most_teams = most
        return other

    def _launch(self, kernel: Kernel, n_teams: int, lanes: int, arguments: tuple[Any, ...]) -> None:
        """On CuPy's own stream a kernel runs in order with the array steps, and nothing waits."""
        parameters: list[Any] = []
        variant = kernel, flatten(arguments, parameters), lanes
        if (function := self._loaded.get(variant)) is None:
            with self._lock:
                function = self._loaded[variant] = self._loaded.get(variant) or self._load(*variant)
        function((n_teams,), (lanes,), parameters, warp.SHARED_BYTES)

    def _load(self, kernel: Kernel, kinds: TupleKind, lanes: int) -> Any:
        capability = divmod(int(self._device.compute_capability), 10)
        variant = repr((kernel.__module__, kinds, lanes, capability, self.versions)).encode()
        name = f"{kernel.__name__}-{hashlib.sha256(variant).hexdigest()[:24]}.kernel"
        if not (kept := cache.recall(name)):
            logging.getLogger(__package__).info("Compiling %s.", kernel.__name__)
            from gpucurve_kernels.cuda_compiler import compile_kernel

            compiled = compile_kernel(kernel, kinds, lanes, capability)
            cache.keep(name, kept := compiled.entry.encode() + b"\n" + compiled.cubin)
        entry, _, cubin = kept.partition(b"\n")
        module = self.xp.cuda.Module()
        module.load(cubin)
        return module.get_function(entry.decode())

    @functools.cached_property
    def versions(self) -> tuple[Any, ...]:
        """What the compiled code depends on, beyond the kernel and the device."""
        return (
            source_hash(),
            metadata.version("numba-cuda"),
            self.xp.cuda.runtime.runtimeGetVersion(),
        )
