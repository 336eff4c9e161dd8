"""Each engine's libraries, and whether it works on this machine."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata

from gpucurve.classifiers import SPECS
from gpucurve.engines.choice import gpu_engine
from gpucurve.parallel.devices import Unavailable
from gpucurve.parallel.executors import usable_cores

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
    for spec in SPECS.values():
        if name == "cuda" or name in spec.libraries:
            try:
                gpu_engine(name, spec)
                passed.append(spec.name)
            except Unavailable as problem:
                failures.append(str(problem))
    agreed = f"agrees with the CPU on a small fixed problem: {', '.join(passed) or 'none'}"
    return f"{'failed its check' if failures else 'works'}, on {device}", (agreed, *failures)
