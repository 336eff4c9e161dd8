"""Turn one kernel's Python source into the code of one target."""

import functools
import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FunctionType
from typing import Any

Compiler = Callable[[FunctionType], Any]


class Builder:
    """Compiles copies of kernels, and of every routine that they call, for one target.

    `primitives` replaces names from `lanes`, and `label` keeps the targets' caches apart. The
    original functions are left as they are, and kernels share the copies of their routines.
    """

    def __init__(
        self,
        compile_kernel: Compiler,
        compile_routine: Compiler,
        primitives: Mapping[str, Any],
        label: str,
    ) -> None:
        self._compile_kernel, self._primitives, self._label = compile_kernel, primitives, label
        self._routine = functools.cache(lambda routine: compile_routine(self._linked(routine)))

    def build(self, kernel: Callable[..., None]) -> Any:
        return self._compile_kernel(self._linked(kernel))

    def _linked(self, routine: Any) -> FunctionType:
        """Return a copy of a function whose global names stand for this target's versions."""
        space = routine.__globals__ | dict(self._primitives)
        for name in routine.__code__.co_names:
            if _is_routine(value := space.get(name)):
                space[name] = self._routine(value)
        copy = FunctionType(routine.__code__, space)
        copy.__dict__.update(routine.__dict__)
        # Numba names a cache file after the function, and looks for edits in that function's
        # own file alone. With this name, an edit to any routine gives a new cache entry.
        copy.__qualname__ = f"{routine.__name__}_{self._label}_{source_hash()}"
        return copy


def _is_routine(value: object) -> bool:
    return isinstance(value, FunctionType) and value.__module__.startswith(f"{__package__}.")


@functools.cache
def source_hash() -> str:
    """Return a hash of all the kernels' sources."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
