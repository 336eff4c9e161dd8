"""Which engine runs a classifier at a size, and why."""

import functools
from collections.abc import Sequence
from importlib.util import find_spec
from typing import NamedTuple

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.own_estimator import library_of
from gpucurve.classifiers.spec import Classifier, Spec
from gpucurve.classifiers.workload import Workload
from gpucurve.engines.batch_runner import Engine
from gpucurve.engines.estimator_engine import SKLEARN_ENGINE, EstimatorEngine
from gpucurve.engines.kernel_engine import CPU_ENGINE, KernelEngine
from gpucurve.engines.self_check import agrees_with_cpu, blocks_agree_with_cpu
from gpucurve.engines.trials import job_of
from gpucurve.parallel import devices, timings
from gpucurve.parallel.devices import INSTALL, Unavailable, verify
from gpucurve.parallel.options import ENGINES
from gpucurve_kernels.target import Target

LEAST_SECONDS = 0.5
"""No GPU starts in less, so ``auto`` does not look for one if a single core needs no more."""

TOO_SMALL = "too small a job to gain from a GPU"

type Job = Sequence[tuple[Classifier, Workload]]
"""One classifier's fits at one or more sizes."""


class Choice(NamedTuple):
    engine: Engine
    reason: str


def choose(engine: str, classifier: Classifier, load: Workload, n_threads: int = 1) -> Choice:
    """Apply the `engine` option. An engine that is named and cannot run is an `InputError`."""
    return choose_together(engine, [[(classifier, load)]], n_threads)[0][0]


def choose_together(engine: str, jobs: Sequence[Job], n_threads: int | None) -> list[list[Choice]]:
    """Choose for each size of several jobs, which would share the time that a GPU takes to start.

    `n_threads` is what a GPU has to beat. It is None if several processes would share the GPU.
    """
    if engine != "auto":
        return [[_asked_for(engine, *fits) for fits in job] for job in jobs]
    built_in = {place: job for place, job in enumerate(jobs) if job and job[0][0].spec.has_kernel}
    reasons = _reasons_for_the_cpu(built_in, n_threads)
    return [
        [_automatic(*fits, reasons.get(place), n_threads) for fits in job]
        for place, job in enumerate(jobs)
    ]


def gpu_engine(name: str, spec: Spec | None, n_rows: int = 0) -> Engine:
    """Return ``cuda`` or ``cuml``, checked on a kind of classifier, or raise `Unavailable`."""
    if name == "cuml" and not cuml_is_installed():
        raise Unavailable(f"It needs cuml. {INSTALL.format(extra='cuml')}")
    engine = (EstimatorEngine if name == "cuml" else KernelEngine)(name, devices.cuda_target())
    if spec:
        verify(f"The {name} engine's {spec.name}", agrees_with_cpu, engine, spec.name)
    if name == "cuda" and spec and spec.may_solve_in_blocks(n_rows):
        verify("The cuda engine's solver for large SVMs", blocks_agree_with_cpu, engine.target)
    return engine


@functools.cache
def cuml_is_installed() -> bool:
    """cuML itself is imported only at the first fit, because that takes seconds."""
    return find_spec("cuml") is not None


def _asked_for(engine: str, classifier: Classifier, load: Workload) -> Choice:
    spec, device = classifier.spec, ENGINES[engine]
    if not spec.has_kernel:
        return _for_own_estimator(engine, classifier)
    if engine != device and engine not in spec.libraries:
        kernels = CPU_ENGINE if device == "cpu" else _named(device, spec, asked=engine)
        return Choice(kernels, f"{engine} has no {spec.definition}")
    if device == "cpu":
        return Choice(CPU_ENGINE if engine == "cpu" else SKLEARN_ENGINE, "asked for")
    return Choice(_named(engine, spec, load.n_train, asked=engine), "asked for")


def _named(name: str, spec: Spec | None, n_rows: int = 0, *, asked: str) -> Engine:
    try:
        if asked != name:
            gpu_engine(asked, None)
        return gpu_engine(name, spec, n_rows)
    except Unavailable as problem:
        raise problem.refusal(asked) from problem


def _reasons_for_the_cpu(jobs: dict[int, Job], n_threads: int | None) -> dict[int, str]:
    """Return the jobs that the `cuda` engine should not get, each with the reason."""
    seconds = sum(one.seconds(load) * load.n_batches for job in jobs.values() for one, load in job)
    if seconds < LEAST_SECONDS:
        return dict.fromkeys(jobs, TOO_SMALL)

    def checked_gpu() -> Target:
        for job in jobs.values():
            gpu_engine("cuda", job[0][0].spec)
        return devices.cuda_target()

    try:
        devices.require_libraries()
        if not n_threads:
            return dict.fromkeys(jobs, "several workers would share one GPU")
        each_alone = [[job_of(job)] for job in jobs.values()]
        gains = timings.gain_from_gpu(each_alone, n_threads, checked_gpu)
    except Unavailable as problem:
        problem.warn()
        return dict.fromkeys(jobs, f"the cuda engine cannot run. {problem}")
    if not any(gains):
        return dict.fromkeys(jobs, TOO_SMALL)
    losing = [place for place, is_gain in zip(jobs, gains, strict=True) if not is_gain]
    return dict.fromkeys(losing, "timed as quicker on the CPU")


def _automatic(
    classifier: Classifier, load: Workload, reason_for_cpu: str | None, n_threads: int | None
) -> Choice:
    spec = classifier.spec
    if not spec.has_kernel:
        return _for_own_estimator("auto", classifier)
    if n_threads and cuml_is_installed() and (why := spec.outgrows_kernel(load)):
        gpu = "cuml"
    elif reason_for_cpu:
        return Choice(CPU_ENGINE, reason_for_cpu)
    elif why := spec.outgrows_kernel(load):
        return Choice(CPU_ENGINE, f"{why}, and cuML is not installed")
    else:
        gpu, why = "cuda", "timed as quicker on the GPU"
    try:
        engine = gpu_engine(gpu, spec, load.n_train)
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
