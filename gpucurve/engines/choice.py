"""Which engine runs a classifier at a size, and why."""

import functools
from importlib.util import find_spec
from typing import NamedTuple

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.own_estimator import library_of
from gpucurve.classifiers.spec import Classifier, Spec
from gpucurve.classifiers.workload import Workload
from gpucurve.engines.batch_runner import Engine
from gpucurve.engines.estimator_engine import SKLEARN_ENGINE, EstimatorEngine
from gpucurve.engines.kernel_engine import CPU_ENGINE, KernelEngine
from gpucurve.engines.self_check import agrees_with_cpu
from gpucurve.parallel import devices
from gpucurve.parallel.devices import INSTALL, Unavailable, verify
from gpucurve.parallel.options import ENGINES

GPU_SECONDS = 0.5
"""The least work, in seconds of one core, for which ``auto`` starts a GPU."""

GPU_FITS = 32
"""The fewest fits for which ``auto`` starts a GPU, where each fit has only one warp."""


class Choice(NamedTuple):
    engine: Engine
    reason: str


def choose(engine: str, classifier: Classifier, load: Workload) -> Choice:
    """Apply the `engine` option. An engine that is named and cannot run is an `InputError`."""
    spec = classifier.spec
    if not spec.has_kernel:
        return _for_own_estimator(engine, classifier)
    if engine == "auto":
        return _automatic(classifier, load)
    device = ENGINES[engine]
    if engine != device and engine not in spec.libraries:
        kernels = CPU_ENGINE if device == "cpu" else _named(device, spec, asked=engine)
        return Choice(kernels, f"{engine} has no {spec.definition}")
    if device == "cpu":
        return Choice(CPU_ENGINE if engine == "cpu" else SKLEARN_ENGINE, "asked for")
    return Choice(_named(engine, spec, asked=engine), "asked for")


def gpu_engine(name: str, spec: Spec | None) -> Engine:
    """Return ``cuda`` or ``cuml``, checked on a kind of classifier, or raise `Unavailable`."""
    if name == "cuml" and not cuml_is_installed():
        raise Unavailable(f"It needs cuml. {INSTALL.format(extra='cuml')}")
    engine = (EstimatorEngine if name == "cuml" else KernelEngine)(name, devices.cuda_target())
    if spec:
        verify(f"The {name} engine's {spec.name}", agrees_with_cpu, engine, spec.name)
    return engine


@functools.cache
def cuml_is_installed() -> bool:
    """cuML itself is imported only at the first fit, because that takes seconds."""
    return find_spec("cuml") is not None


def _named(name: str, spec: Spec | None, *, asked: str) -> Engine:
    try:
        if asked != name:
            gpu_engine(asked, None)
        return gpu_engine(name, spec)
    except Unavailable as problem:
        raise problem.refusal(asked) from problem


def _automatic(classifier: Classifier, load: Workload) -> Choice:
    spec = classifier.spec
    if why := spec.outgrows_kernel(load):
        gpu = "cuml"
    elif load.n_batches * classifier.seconds(load) < GPU_SECONDS:
        return Choice(CPU_ENGINE, "too small a job to gain from a GPU")
    elif load.n_batches * load.n_labellings < GPU_FITS and not spec.spreads_one_fit:
        return Choice(CPU_ENGINE, "too few fits to fill a GPU")
    else:
        gpu, why = "cuda", "a large job"
    try:
        engine = gpu_engine(gpu, spec)
        if gpu == "cuda" and classifier.n_bytes(load) > 2 * engine.target.stack_bytes():
            why, gpu = "a batch too large for the GPU's memory", "cuml"
            if gpu not in spec.libraries:
                return Choice(CPU_ENGINE, why)
            engine = gpu_engine(gpu, spec)
    except Unavailable as problem:
        problem.warn()
        return Choice(CPU_ENGINE, f"{why}, but the {gpu} engine cannot run. {problem}")
    return Choice(engine, why)


def _for_own_estimator(engine: str, classifier: Classifier) -> Choice:
    """A user's estimator runs in its own library, whatever the engine."""
    if ENGINES[engine] == "cuda":
        _named(engine, None, asked=engine)
    if library_of(classifier.estimator) == "cuml":
        # Any exact twin will show whether cuML works on this machine.
        twin = next(it for it in SPECS.values() if "cuml" in it.libraries and it.cuml_is_exact)
        return Choice(_named("cuml", twin, asked="cuml"), "your own cuML estimator")
    return Choice(SKLEARN_ENGINE, "your own estimator")
