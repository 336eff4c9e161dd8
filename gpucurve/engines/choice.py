"""Which engine runs a classifier at a size, and why."""

from typing import NamedTuple

from gpucurve.classifiers import OWN, Classifier
from gpucurve.engines import cuml_models, targets
from gpucurve.engines.batches import Engine
from gpucurve.engines.estimators import SKLEARN_ENGINE
from gpucurve.engines.kernels import CPU_ENGINE, KernelEngine
from gpucurve.engines.self_check import agrees_with_cpu
from gpucurve.engines.targets import Unavailable, verify
from gpucurve.engines.workload import Workload
from gpucurve_kernels.svm.pairs import MAX_GRAM_ROWS

GPU_SECONDS = 0.5
"""The least work, in seconds of one core, for which ``auto`` starts a GPU."""


class Choice(NamedTuple):
    engine: Engine
    reason: str


def choose(engine: str, classifier: Classifier, load: Workload) -> Choice:
    """Apply the `engine` option. An engine that is named and cannot run is an `InputError`."""
    if classifier.kind == OWN:
        return _for_own(engine, classifier)
    if engine == "auto":
        return _automatic(classifier, load)
    if classifier.kind == "c45" and engine in ("sklearn", "cuml"):
        kernels = CPU_ENGINE if engine == "sklearn" else _named("cuda", "c45", asked=engine)
        return Choice(kernels, f"{engine} has no C4.5")
    if engine in ("cpu", "sklearn"):
        return Choice(CPU_ENGINE if engine == "cpu" else SKLEARN_ENGINE, "asked for")
    return Choice(_named(engine, classifier.kind, asked=engine), "asked for")


def gpu_engine(name: str, kind: str | None) -> Engine:
    """Return ``cuda`` or ``cuml``, checked on a kind of classifier, or raise `Unavailable`."""
    engine: Engine = (
        cuml_models.cuml_engine() if name == "cuml" else KernelEngine(name, targets.cuda_target())
    )
    if kind:
        verify(f"The {name} engine's {kind}", agrees_with_cpu, engine, kind)
    return engine


def _named(name: str, kind: str | None, *, asked: str) -> Engine:
    try:
        if asked != name:
            gpu_engine(asked, None)
        return gpu_engine(name, kind)
    except Unavailable as problem:
        raise problem.refusal(asked) from problem


def _automatic(classifier: Classifier, load: Workload) -> Choice:
    if classifier.kind == "svm-rbf" and load.n_train > MAX_GRAM_ROWS:
        gpu, why = "cuml", f"more than {MAX_GRAM_ROWS:,} training rows"
    elif load.n_batches * load.seconds_a_batch(classifier) < GPU_SECONDS:
        return Choice(CPU_ENGINE, "too small a job to gain from a GPU")
    else:
        gpu, why = "cuda", "a large job"
    try:
        engine = gpu_engine(gpu, classifier.kind)
        if gpu == "cuda" and load.bytes_a_batch(classifier) > 2 * engine.target.stack_bytes():
            why, gpu = "a batch too large for the GPU's memory", "cuml"
            if classifier.kind == "c45":
                return Choice(CPU_ENGINE, why)
            engine = gpu_engine(gpu, classifier.kind)
    except Unavailable as problem:
        problem.warn()
        return Choice(CPU_ENGINE, f"{why}, but the {gpu} engine cannot run. {problem}")
    return Choice(engine, why)


def _for_own(engine: str, classifier: Classifier) -> Choice:
    """A user's estimator runs in its own library, whatever the engine."""
    estimator = classifier.estimator
    final = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    if engine in ("cuda", "cuml"):
        _named(engine, None, asked=engine)
    if any(base.__module__.partition(".")[0] == "cuml" for base in type(final).__mro__):
        return Choice(_named("cuml", "knn", asked="cuml"), "your own cuML estimator")
    return Choice(SKLEARN_ENGINE, "your own estimator")
