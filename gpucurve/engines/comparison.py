"""Time a study of pixels on the GPU and on one core, for ``gpucurve info --benchmark``."""

import platform
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpucurve.classifiers import SPECS
from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.classifiers.spec import Classifier
from gpucurve.engines.choice import gpu_engine
from gpucurve.engines.measurement import Measurement
from gpucurve.engines.tasks import points_of
from gpucurve.engines.trials import synthetic_pilot, trials_of
from gpucurve.parallel import timings
from gpucurve.parallel.devices import Unavailable
from gpucurve.parallel.executors import usable_cores
from gpucurve.parallel.options import EngineOptions
from gpucurve.parallel.runtime import start
from gpucurve.sampling.design import Design
from gpucurve.sampling.pilot import arrange_pilot
from gpucurve.sampling.settings import Settings
from gpucurve_kernels.target import CPU

PILOT = 30, 200, 16  # patients, rows of each, and features
REPEATS = PERMUTATIONS = 50
# The most work to give each side for one classifier, in estimated seconds of one core.
CORE_SECONDS, GPU_SECONDS = 2.0, 60.0


class Timing(NamedTuple):
    """One run of a design's fits, with each batch's mistakes under each labelling."""

    seconds: float
    n_fits: int
    missed: np.ndarray
    tested: np.ndarray

    @property
    def each_fit(self) -> float:
        return self.seconds / self.n_fits

    def difference(self, other: "Timing") -> float:
        """Return how far two runs' counts of mistakes differ, as a share of the rows tested.

        The batches of the shorter run are the first of the longer one's.
        """
        n_repeats = min(self.missed.shape[2], other.missed.shape[2])
        ours, theirs = self.missed[:, :, :n_repeats], other.missed[:, :, :n_repeats]
        return float(abs(ours - theirs).sum() / (len(ours) * self.tested[:, :n_repeats].sum()))


def pixel_study(repeats: int, permutations: int) -> Design:
    """Return the paper's protocol, which fits every subset under every labelling."""
    settings = Settings(
        protocol="paper", metric="balanced_error", repeats=repeats, permutations=permutations
    )
    return settings.design(arrange_pilot(synthetic_pilot(*PILOT), seed=0))


def timed(design: Design, classifiers: Sequence[Classifier], engine: str) -> Timing:
    """Plan and make a design's fits on one thread. Transfers to and from a GPU are included."""
    with start(EngineOptions(engine=engine, workers=1)) as runtime:
        began = time.perf_counter()
        measurement = Measurement("Timing", design, classifiers, runtime)
        mistakes = measurement.finish().mistakes()
        seconds = time.perf_counter() - began
    assert mistakes
    return Timing(seconds, measurement.n_fits, mistakes.missed, mistakes.tested)


def compare(name: str) -> tuple[Timing, Timing]:
    """Time a classifier on the GPU and on one core, with as many repeats as each has time for."""
    classifier, once = parse_classifier(name), pixel_study(1, PERMUTATIONS)
    each_repeat = sum(it.version_of(classifier).seconds(it.load) for it in points_of(once))

    def within(seconds: float) -> Design:
        return pixel_study(min(max(int(seconds / each_repeat), 1), REPEATS), PERMUTATIONS)

    timed(pixel_study(repeats=1, permutations=1), [classifier], "cpu")  # loads the kernels
    on_gpu = min((timed(within(GPU_SECONDS), [classifier], "cuda") for _ in range(2)), key=_seconds)
    return on_gpu, timed(within(CORE_SECONDS), [classifier], "cpu")


def report() -> Iterator[str]:
    """Yield the lines of a table in Markdown. The trials that ``auto`` relies on are made anew."""
    try:
        target = gpu_engine("cuda", None).target
    except Unavailable as problem:
        raise problem.refusal("cuda") from problem
    yield (
        f"{target.describe()}, started in {target.seconds_to_start:.1f} s; {usable_cores()} cores, "
        f"{platform.system()} on {platform.machine()}, Python {platform.python_version()}"
    )
    yield "A study of {} patients, with {} rows each and {} features:\n".format(*PILOT)
    yield "| Classifier | Fits | GPU (µs a fit) | One core (µs) | Ratio | Mistakes that differ |"
    yield "| --- | ---: | ---: | ---: | ---: | ---: |"
    for name, spec in SPECS.items():
        try:
            gpu_engine("cuda", spec)
        except Unavailable:
            yield f"| `{name}` | failed its check | | | | |"
            continue
        gpu, core = compare(name)
        (few, _), (many, _) = trials_of(spec)
        for trial, on in ((few, CPU), (few, target), (many, target)):
            timings.measure(trial, on)
        yield (
            f"| `{name}` | {gpu.n_fits:,} | {1e6 * gpu.each_fit:,.1f} | {1e6 * core.each_fit:,.0f} "
            f"| {core.each_fit / gpu.each_fit:,.1f} | {gpu.difference(core):.3%} |"
        )


def _seconds(timing: Timing) -> float:
    return timing.seconds
