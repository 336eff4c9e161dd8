"""Measure each task's pilots and its true learning curve, and keep them in a cache."""

import pickle
import sys
import time
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.forecast.tasks import generator
from gpucurve.classifiers import DEFAULT_CLASSIFIERS
from gpucurve.classifiers.parsing import parse_classifiers
from gpucurve.data.counts import Counts
from gpucurve.engines.measurement import Measurement
from gpucurve.errors import InputError
from gpucurve.io.store.atomic import replacing
from gpucurve.parallel.options import LocalOptions
from gpucurve.parallel.runtime import start
from gpucurve.sampling.design import design_for
from gpucurve.sampling.pilot import draw_patients, draw_pilot
from gpucurve.sampling.settings import Settings

TRUTH_SIZES = (15, 30, 50, 80, 125, 200, 400, 1000)
PAPER_PERMUTATIONS = 2  # with 50 repeats, P_n is a share of 100 runs


@dataclass(frozen=True)
class Run:
    settings: Settings
    counts: Counts
    rows_per_patient: float


@dataclass(frozen=True, kw_only=True)
class Measured:
    """A task's true errors, (n_classifiers, n_sizes), and each pilot's runs by protocol."""

    name: str
    family: str
    group: str
    scored: bool
    classifiers: list[str]
    n_features: int
    sizes: np.ndarray
    truth: np.ndarray
    pilots: list[dict[str, Run]]


def cached(path, work):
    """Return what `work` returns, from a file if it has been run before."""
    if not path.exists():
        began, result = time.process_time(), work()
        with replacing(path) as draft:
            draft.write_bytes(pickle.dumps(result))
        print(f"{path.stem}: {time.process_time() - began:.1f} s", file=sys.stderr)
    return pickle.loads(path.read_bytes())


def measured(task, cache):
    return cached(cache / f"{task.name}.pickle", lambda: _measure_task(task))


def _measure_task(task):
    rng = generator(task.name.partition(",")[0])  # variants of a task share its pilots
    dataset = task.make(rng)
    classifiers = parse_classifiers([DEFAULT_CLASSIFIERS, *task.others])
    settings = Settings(
        protocol="resampled", metric=task.metric, sizes=None, repeats=task.repeats, permutations=0,
        rows_per_patient=task.rows_per_patient, seed=0,
    )  # fmt: skip
    whole = draw_pilot(dataset, task.rows_per_patient, seed=0)
    sizes = [size for size in TRUTH_SIZES if size <= min(task.largest, 0.82 * whole.n_patients)]
    truth = []
    for size in sizes:
        # The error varies less between large subsets, as long as many patients are left to test.
        steadier = min(1, 100 / size) ** 0.5 if whole.n_patients > 600 else 1
        one_size = settings.at_sizes([size], repeats=round(task.truth_repeats * steadier))
        confusion = _run(whole, classifiers, one_size).counts.confusion
        truth.append(settings.scored_by.value(confusion.sum(axis=(1, 2))))

    pilots = []
    for seed, n_patients in enumerate(task.pilots):
        if 2 * n_patients > sizes[-1] or not (pilot := _draw(rng, dataset, n_patients, task, seed)):
            continue
        runs = {"resampled": _run(pilot, classifiers, replace(settings, seed=seed))}
        if task.scored:
            paper = replace(settings, protocol="paper", permutations=PAPER_PERMUTATIONS, seed=seed)
            runs["paper"] = _run(pilot, classifiers[:4], paper)
        pilots.append(runs)
    return Measured(
        name=task.name,
        family=task.family,
        group=task.group,
        scored=task.scored,
        classifiers=[classifier.name for classifier in classifiers],
        n_features=dataset.features.shape[1],
        sizes=np.array(sizes),
        truth=np.array(truth).T,
        pilots=pilots,
    )


def _draw(rng, dataset, n_patients, task, seed):
    """Return a random pilot that has every class and would not be refused, if one turns up."""
    try:
        return draw_pilot(draw_patients(dataset, n_patients, rng), task.rows_per_patient, seed)
    except InputError:
        return None


def _run(pilot, classifiers, settings):
    protocol = design_for(pilot, settings)
    with start(LocalOptions(engine="cpu", workers=1)) as runtime:
        counts = Measurement(protocol, classifiers, runtime).finish("")
    return Run(settings.at_sizes(protocol.sizes), counts, float(pilot.n_train.mean()))
