"""Where kernels run: the interface that host code uses, and its implementation for the CPU."""

import math
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from gpucurve_kernels.lanes import Array

Kernel = Callable[..., None]

CACHE_LINE = 64


class Target:
    """The calling thread's CPU core. `gpucurve_kernels.cuda` has the subclass for a GPU.

    Host code is written once against this class: dense steps through `xp`, the rest as kernels.

    Attributes
    ----------
    xp : module
        NumPy or CuPy.
    lanes : int
        The lanes in a team.
    chunk_bytes : int
        The size of the pieces in which a large temporary array is computed.
    part_bytes : int
        The memory for a group of fits that are solved together, and visited many times.
    seconds_to_start : float
        How long this process waited for the target's libraries and driver.
    turn : context manager
        Threads that share a GPU hold this while they use it, so that their memory does not add up.
    """

    xp: Any = np
    lanes = 1
    chunk_bytes = 2**21
    part_bytes = 2**23
    seconds_to_start = 0.0
    turn: AbstractContextManager[Any] = nullcontext()

    def __init__(self) -> None:
        self._built: dict[Kernel, Any] = {}
        self._lock = threading.Lock()

    def describe(self) -> str:
        return "the CPU"

    def stack_bytes(self) -> int:
        """Return the memory that one stack of subsets may take."""
        return 2**25

    def tile_bytes(self) -> int:
        """Return the size of a product that a kernel should find still in the cache."""
        return self.chunk_bytes // 8

    def n_teams(self, n_tasks: int, scratch_bytes: int = 0) -> int:
        """Return how many teams to launch, when each needs this much scratch space."""
        return 1

    def zeros(self, shape: tuple[int, ...], kind: Any) -> Array:
        """Return zeros for a kernel to work in. Large ones start where a cache line does.

        NumPy's do not, so that each vector that a kernel loads would span two lines.
        """
        if self.xp is not np or (size := math.prod(shape)) < 2**12:
            return self.xp.zeros(shape, kind)
        memory = np.zeros(np.dtype(kind).itemsize * size + CACHE_LINE, np.uint8)
        return np.ndarray(shape, kind, memory, offset=-memory.ctypes.data % CACHE_LINE)

    def scratch(self, n_tasks: int, **layouts: tuple[Any, ...]) -> tuple[int, dict[str, Array]]:
        """Return how many teams to launch, and zeroed arrays with a leading axis of teams.

        Each layout is a dtype followed by the shape of one team's array.
        """
        n_teams = self.n_teams(n_tasks)
        if n_teams > 1:
            n_bytes = (np.dtype(kind).itemsize * math.prod(it) for kind, *it in layouts.values())
            n_teams = self.n_teams(n_tasks, sum(n_bytes))
        while True:
            try:
                return n_teams, {
                    name: self.zeros((n_teams, *shape), kind)
                    for name, (kind, *shape) in layouts.items()
                }
            except MemoryError:
                if n_teams == 1:
                    raise
                n_teams //= 2

    def launch(self, kernel: Kernel, n_teams: int, *arguments: Any, loop: int = 0) -> None:
        """Run a kernel on arrays of `xp`, scalars, and named tuples of those.

        A kernel whose scratch space does not depend on `lanes` may give the length of the `loop`
        that its lanes share. For a long one, a GPU makes its teams wider.
        """
        built = self.built(kernel)
        if not built.overloads:
            from gpucurve_kernels.cpu_compiler import first_call

            with first_call(kernel):
                return built(*arguments)
        return built(*arguments)

    def to_host(self, array: Array) -> np.ndarray:
        """Return an array of `xp` as a NumPy array."""
        return array

    def fetch(self, arrays: list[Array]) -> list[np.ndarray]:
        """Return several arrays of one dtype as NumPy arrays."""
        return arrays

    def built(self, kernel: Kernel) -> Any:
        """Return the CPU's copy of a kernel. Numba compiles it on its first call."""
        with self._lock:
            if kernel not in self._built:
                from gpucurve_kernels.cpu_compiler import BUILDER

                self._built[kernel] = BUILDER.build(kernel)
            return self._built[kernel]


CPU = Target()
