"""Decide between the GPU and the CPU's threads, by short trials on this machine that are cached."""

import functools
import hashlib
import itertools
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import metadata
from typing import NamedTuple

from gpucurve.options.checks import one_of
from gpucurve.parallel import devices
from gpucurve.parallel.devices import Mismatch, Unavailable
from gpucurve.parallel.executors import SERIAL_BLAS
from gpucurve_kernels import cache
from gpucurve_kernels.build import source_hash
from gpucurve_kernels.target import CPU, Target

FIRST_LOOK_SECONDS = 20.0
"""A GPU's first trial compiles its kernels. Only a job that takes the CPU this long has one."""

MARGIN = 1.5  # a trial differs from the job, so the GPU must promise to be this much quicker
FEWEST_TRIALS = 4  # a job that is no more work than this many trials is not worth timing


class Trial(NamedTuple):
    """A fraction of a second of work, which returns only when its target has finished it."""

    name: str
    run: Callable[[Target], object]


class Multiple(NamedTuple):
    """A job that should take as long as a trial does, so many times."""

    trial: Trial
    times: float


class Job(NamedTuple):
    """Work in terms of trials. `on_gpu` has one for each thing that can limit a GPU's speed."""

    on_one_core: Multiple
    on_gpu: Sequence[Multiple]


def target_for(
    engine: str,
    agrees: Callable[[Target], bool] | None = None,
    steps: Sequence[Multiple] = (),
    n_threads: int | None = 1,
) -> Target:
    """Return the target of ``cpu`` or ``cuda`` or, for ``auto``, the quicker at some `steps`.

    `agrees` solves a small fixed problem on a target, and says if the answer is the CPU's.
    """

    def checked_gpu() -> Target:
        target = devices.cuda_target()
        if agrees:
            devices.verify("The cuda engine", agrees, target)
        return target

    engine = one_of("engine", engine, ("auto", "cpu", "cuda"))
    try:
        if engine == "auto" and n_threads and sum(it.times for it in steps) > FEWEST_TRIALS:
            devices.require_libraries()
            jobs = [Job(step, [step]) for step in steps]
            return checked_gpu() if any(gain_from_gpu([jobs], n_threads, checked_gpu)) else CPU
        return checked_gpu() if engine == "cuda" else CPU
    except Unavailable as problem:
        if engine == "cuda":
            raise problem.refusal(engine) from problem
        problem.warn()
        return CPU


def gain_from_gpu(
    groups: Sequence[Sequence[Job]], n_threads: int, gpu: Callable[[], Target]
) -> list[bool]:
    """Return which groups of jobs to give the GPU: none, unless together they repay its start."""
    of_jobs = iter(seconds_saved([job for jobs in groups for job in jobs], n_threads, gpu) or ())
    saved = [max(sum(itertools.islice(of_jobs, len(jobs))), 0) for jobs in groups]
    seconds_to_start = _recalled("start", False) or 0.0
    return [seconds > 0 and sum(saved) > seconds_to_start for seconds in saved]


def seconds_saved(
    jobs: Sequence[Job], n_threads: int, gpu: Callable[[], Target]
) -> list[float] | None:
    """Return what a running GPU would save on each job, or None if it is not worth finding out.

    `gpu` starts and checks the GPU, and is called only if a trial has to be made there.
    """
    on_threads = [
        times * (_recalled(trial.name, True) or measure(trial, CPU)) / n_threads
        for (trial, times), _ in jobs
    ]
    trials = {it.trial.name: it.trial for job in jobs for it in job.on_gpu}
    known = {name: seconds for name in trials if (seconds := _recalled(name, False))}
    if len(known) < len(trials) and sum(on_threads) < FIRST_LOOK_SECONDS:
        return None
    for name in [name for name in trials if name not in known]:
        target = gpu()
        try:
            known[name] = measure(trials[name], target)
        except (MemoryError, RuntimeError) as error:  # CuPy's and the driver's
            raise Mismatch(f"The cuda engine failed in a short trial: {error}.") from error
    return [
        seconds - MARGIN * max(it.times * known[it.trial.name] for it in job.on_gpu)
        for job, seconds in zip(jobs, on_threads, strict=True)
    ]


def measure(trial: Trial, target: Target) -> float:
    """Time a trial and keep the result. The quickest of three runs has no compilation in it."""
    times = []
    with SERIAL_BLAS:
        for _ in range(3):
            began = time.perf_counter()
            trial.run(target)
            times.append(time.perf_counter() - began)
    cache.keep(_file_of(trial.name, target is CPU), repr(min(times)).encode())
    if target is not CPU:
        cache.keep(_file_of("start", False), repr(target.seconds_to_start).encode())
    return min(times)


def _recalled(name: str, on_cpu: bool) -> float | None:
    with suppress(ValueError):
        return float(cache.recall(_file_of(name, on_cpu)) or "")
    return None


def _file_of(name: str, on_cpu: bool) -> str:
    """A home folder may be shared by many machines, and each keeps its own timings."""
    key = repr((name, on_cpu, devices.which_gpu(), _software()))
    return f"seconds-{hashlib.sha256(key.encode()).hexdigest()[:24]}.txt"


@functools.cache
def _software() -> tuple[str, ...]:
    return source_hash(), metadata.version("numba"), metadata.version("numpy")
