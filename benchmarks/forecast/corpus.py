"""Measure each task's pilots and its true learning curves, and keep them in a cache."""

import contextlib
import functools
import pickle
import sys
import time
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.forecast.tasks import Task, generator
from gpucurve.classifiers.parsing import parse_classifiers
from gpucurve.data.counts import Counts
from gpucurve.engines.measurement import Measurement
from gpucurve.errors import InputError
from gpucurve.io.store.atomic import replacing
from gpucurve.metrics import METRICS
from gpucurve.parallel.options import LocalOptions
from gpucurve.parallel.runtime import start
from gpucurve.sampling.pilot import arrange_pilot, draw_patients
from gpucurve.sampling.protocols.paper import Paper
from gpucurve.sampling.settings import Settings

TRUTH_SIZES = (4, 8, 15, 30, 50, 80, 125, 200, 400, 1000)
PAPER_CLASSIFIERS = Paper.default_classifiers.split(",")
PAPER_PERMUTATIONS = 2  # with 50 repeats, P_n is a share of 100 runs


@dataclass(frozen=True)
class Run:
    """One study of one pilot. `test` is its test of signal, where that was run."""

    settings: Settings
    counts: Counts
    rows_per_patient: float
    test: object = None


@dataclass(frozen=True, kw_only=True)
class Measured:
    """A task's pilots, and for each metric its true losses, (n_classifiers, n_sizes)."""

    task: Task
    classifiers: list
    n_features: int
    sizes: np.ndarray
    truth: dict
    runs: list


def cached(path, work):
    """Return what `work` returns, from a file if it has been run before."""
    if not path.exists():
        began, result = time.process_time(), work()
        with replacing(path) as draft:
            draft.write_bytes(pickle.dumps(result))
        print(f"{path.stem}: {time.process_time() - began:.1f} s", file=sys.stderr)
    return pickle.loads(path.read_bytes())


class Cohort:
    """A task's data, which is made only if the cache lacks something."""

    def __init__(self, task, cache):
        self.task, self.folder = task, cache / task.name
        self.folder.mkdir(exist_ok=True)
        self.settings = Settings(
            metric=task.metric,
            repeats=task.repeats,
            permutations=0,
            rows_per_patient=task.rows_per_patient,
        )

    def measured(self, classifiers):
        """Each classifier is cached by itself, so that another can be added cheaply."""
        chosen = parse_classifiers(classifiers)
        parts = [
            cached(self.folder / f"{one.name}.pickle", functools.partial(self._measure, one))
            for one in chosen
        ]
        n_features, sizes, truth, _ = parts[0]
        return Measured(
            task=self.task,
            classifiers=chosen,
            n_features=n_features,
            sizes=sizes,
            truth={name: np.vstack([part[2][name] for part in parts]) for name in truth},
            runs=[_joined(runs) for runs in zip(*(part[3] for part in parts), strict=True)],
        )

    def by_the_paper(self):
        """Return the same pilots under the paper's protocol."""
        options = {"protocol": "paper", "repeats": 50, "permutations": PAPER_PERMUTATIONS}
        runs = cached(
            self.folder / "paper.pickle", lambda: self._runs(PAPER_CLASSIFIERS, **options)
        )
        return replace(self.measured(PAPER_CLASSIFIERS), runs=runs)

    def p_values(self, classifiers):
        """Return each pilot's p-value in the test of signal."""

        def test():
            return [it.test.p_value for it in self._runs(classifiers, repeats=10, permutations=39)]

        return cached(self.folder / f"signal {','.join(classifiers)}.pickle", test)

    @functools.cached_property
    def _data(self):
        rng = generator(self.task.name.partition(",")[0])  # variants of a task share its pilots
        dataset = self.task.make(rng)
        whole, pilots = arrange_pilot(dataset, seed=0), []
        most = min(self.task.largest, int(0.82 * whole.n_patients))
        sizes = [size for size in TRUTH_SIZES if size <= most]
        sizes += [most] if most > 1.15 * sizes[-1] else []
        for seed, n_patients in enumerate(self.task.pilots):
            with contextlib.suppress(InputError):  # a class is too rare for so small a pilot
                if 2 * n_patients <= sizes[-1]:
                    pilots.append(arrange_pilot(draw_patients(dataset, n_patients, rng), seed))
        return whole, sizes, pilots

    def _measure(self, classifier):
        whole, sizes, _ = self._data
        truth = {}
        for size in sizes:
            # The loss varies less between large subsets, if many patients are left to test.
            steadier = min(1, 100 / size) ** 0.5 if whole.n_patients > 600 else 1
            repeats = round(self.task.truth_repeats * steadier)
            counts = _run(whole, classifier, self.settings.at_sizes([size], repeats=repeats)).counts
            for metric in METRICS.values():
                if metric.name != "dice" or whole.has_masks:
                    truth.setdefault(metric.name, []).append(metric.loss(counts).item())
        return whole.features.shape[1], np.array(sizes), truth, self._runs(classifier)

    def _runs(self, classifiers, **options):
        return [
            _run(pilot, classifiers, replace(self.settings, seed=seed, **options))
            for seed, pilot in enumerate(self._data[2])
        ]


def _run(pilot, classifiers, settings):
    design = settings.design(pilot)
    with start(LocalOptions(engine="cpu", workers=1)) as runtime:
        totals = Measurement("", design, parse_classifiers(classifiers), runtime).finish()
    counts, mistakes = totals.counts(), totals.mistakes()
    test = mistakes and settings.procedure.test(mistakes, settings.scored_by)
    return Run(design.settings, counts, design.rows_per_patient, test)


def _joined(runs):
    return replace(runs[0], counts=Counts.joined([run.counts for run in runs]))
