"""Each engine's libraries, and whether it works on this machine."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata

from gpucurve.classifiers import SETTINGS
from gpucurve.engines.choice import gpu_engine
from gpucurve.engines.executors import usable_cores
from gpucurve.engines.targets import Unavailable

# The distributions behind each engine. Those for a GPU have a name for each major CUDA version.
LIBRARIES = {
    "cpu": ("numpy", "numba"),
    "sklearn": ("scikit-learn",),
    "cuda": ("cupy", "cupy-cuda12x", "cupy-cuda13x", "numba-cuda"),
    "cuml": ("cuml", "cuml-cu12", "cuml-cu13"),
}


@dataclass(frozen=True)
class Entry:
    engine: str
    libraries: str
    state: str
    details: tuple[str, ...] = ()


def inventory() -> Iterator[Entry]:
    """Yield the engines one by one, since checking a GPU compiles its kernels."""
    for name, wanted in LIBRARIES.items():
        found = [one for library in wanted for one in metadata.distributions(name=library)]
        libraries = ", ".join(f"{one.name} {one.version}" for one in found) or "not installed"
        if name in ("cpu", "sklearn"):
            yield Entry(name, libraries, f"works, on {usable_cores()} cores")
        else:
            yield Entry(name, libraries, *_check_gpu(name))


def _check_gpu(name: str) -> tuple[str, tuple[str, ...]]:
    try:
        device = gpu_engine(name, None).target.describe()
    except Unavailable as problem:
        return "cannot run", (str(problem),)
    passed, failures = [], []
    for kind in SETTINGS:
        if (name, kind) != ("cuml", "c45"):
            try:
                gpu_engine(name, kind)
                passed.append(kind)
            except Unavailable as problem:
                failures.append(str(problem))
    agreed = f"agrees with the CPU on a small fixed problem: {', '.join(passed) or 'none'}"
    return f"{'failed its check' if failures else 'works'}, on {device}", (agreed, *failures)
