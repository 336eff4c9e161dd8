"""The options that say where work runs. No result depends on the workers or the scheduler."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gpucurve.options.fields import Options, option

DEVICES = ("auto", "cpu", "cuda")
ENGINES = {"auto": "auto", "cpu": "cpu", "cuda": "cuda", "sklearn": "cpu", "cuml": "cuda"}
"""Each engine that can fit classifiers, and the device that it runs on."""


@dataclass(frozen=True, kw_only=True)
class LocalOptions(Options):
    """For work that runs on this machine."""

    title = "hardware"

    engine: str = option("auto", "Where the kernels run.", choices=DEVICES)
    workers: int | None = option(
        None, "The number of threads. The default is one for each usable core.", metavar="N"
    )
    progress: Callable[..., None] | None = option(
        None,
        "A function to call with the name of a stage, the work done in it, and its work in all.",
        has_flag=False,
    )


@dataclass(frozen=True, kw_only=True)
class ClusterOptions(LocalOptions):
    """For work that can also run on Dask."""

    scheduler: Any = option(
        None,
        "A Dask scheduler's address, such as tcp://node1:8786, or in Python a Client.",
        metavar="ADDRESS",
    )


@dataclass(frozen=True, kw_only=True)
class EngineOptions(ClusterOptions):
    """For studies, whose fits can also be made by a library's estimators."""

    engine: str = option("auto", "What fits the classifiers.", choices=ENGINES)
