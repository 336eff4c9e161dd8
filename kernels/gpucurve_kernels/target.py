"""Where kernels run: what host code needs of a processor, and the CPU's answer to it."""

import logging
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import numpy as np

from gpucurve_kernels.build import build
from gpucurve_kernels.lanes import Array

Kernel = Callable[..., None]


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
        The size in which to work through an array that need not exist all at once.
    """

    xp: Any = np
    lanes = 1
    chunk_bytes = 2**21

    def __init__(self) -> None:
        self._built: dict[Kernel, Any] = {}
        self._lock = threading.Lock()

    @property
    def ndimage(self) -> Any:
        """SciPy's image filters, or CuPy's."""
        import scipy.ndimage

        return scipy.ndimage

    def describe(self) -> str:
        return "the CPU"

    def stack_bytes(self) -> int:
        """Return the memory that one stack of subsets may take."""
        return 2**25

    def n_teams(self, n_tasks: int, scratch_bytes: int = 0) -> int:
        """Return how many teams to launch, when each needs this much scratch space."""
        return 1

    def scratch(self, n_tasks: int, **layouts: tuple[Any, ...]) -> tuple[int, dict[str, Array]]:
        """Return how many teams to launch, and zeroed arrays with a leading axis of teams.

        Each layout is a dtype followed by the shape of one team's array.
        """
        n_bytes = sum(
            np.dtype(kind).itemsize * math.prod(shape) for kind, *shape in layouts.values()
        )
        n_teams = self.n_teams(n_tasks, n_bytes)
        while True:
            try:
                return n_teams, {
                    name: self.xp.zeros((n_teams, *shape), kind)
                    for name, (kind, *shape) in layouts.items()
                }
            except MemoryError:
                if n_teams == 1:
                    raise
                n_teams //= 2

    def launch(self, kernel: Kernel, n_teams: int, *arguments: Any) -> None:
        """Run a kernel on arrays of `xp`, scalars, and named tuples of those."""
        built = self.built(kernel)
        if not built.overloads:
            with _announcing(kernel):
                return built(*arguments)
        return built(*arguments)

    def to_host(self, array: Array) -> np.ndarray:
        """Return an array of `xp` as a NumPy array."""
        return array

    def built(self, kernel: Kernel) -> Any:
        """Return this target's copy of a kernel. Numba compiles it on its first call."""
        with self._lock:
            if kernel not in self._built:
                self._built[kernel] = self._build(kernel)
            return self._built[kernel]

    def _build(self, kernel: Kernel) -> Any:
        from numba.cpython.unsafe.numbers import trailing_zeros

        return build(
            kernel,
            _jit_kernel,
            lambda function: _jit(
                function, no_cpython_wrapper=True, forceinline=hasattr(function, "inlined")
            ),
            primitives={"lowest_bit": trailing_zeros},
            label="cpu",
        )


@contextmanager
def _announcing(kernel: Kernel) -> Iterator[None]:
    """Log it if Numba starts to compile, as it does not when it finds a kernel in its cache."""
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, started: Any) -> None:
            if started.data["dispatcher"].py_func.__code__ is kernel.__code__:
                logging.getLogger(__package__).info("Compiling %s.", kernel.__name__)

        def on_end(self, ended: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def _jit_kernel(function: FunctionType) -> Any:
    """Numba caches beside the source, or if that is read-only in the user's cache folder."""
    try:
        return _jit(function, nogil=True, cache=True)
    except RuntimeError:  # neither can be written to
        return _jit(function, nogil=True)


def _jit(function: FunctionType, **options: bool) -> Any:
    import numba

    # Multiplies and adds fuse, as they do on a GPU. Kernels allocate nothing, so they can do
    # without Numba's reference counts (`_nrt`), which cost an atomic operation for each slice.
    fastmath = {"contract", "reassoc", "nsz"} if hasattr(function, "any_order") else {"contract"}
    return numba.jit(  # type: ignore[call-overload]
        function,
        error_model="numpy",
        fastmath=fastmath,
        _nrt=False,
        no_cfunc_wrapper=True,
        **options,
    )


CPU = Target()
