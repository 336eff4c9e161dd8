"""Check each classifier's estimate of its own time, on shapes of the kinds that studies have.

    python -m benchmarks.costs [SEED] [CLASSIFIER ...]
    python -m benchmarks.costs studies

Half of the shapes are tables of 6 to 90 rows, and half are 200 to 2,000 rows of pixels or
embeddings. Each is timed as a stack of subsets with their true labels, and as a few subsets with
many random labellings. The estimates were fitted to seed 0. The second form compares the
estimate for a whole study with its time. As in a study, estimates are scaled by `slowness`, whose
USUAL_SECONDS should make the median ratio 1.
"""

import itertools
import sys
import time
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from gpucurve.classifiers import DEFAULT_CLASSIFIERS
from gpucurve.classifiers.parsing import parse_classifier, parse_classifiers
from gpucurve.classifiers.workload import Workload
from gpucurve.curves.question import Question
from gpucurve.engines.kernel_engine import CPU_ENGINE
from gpucurve.engines.tasks import STACK_SECONDS
from gpucurve.engines.tasks import seconds_for as estimate_for
from gpucurve.engines.trials import synthetic_pilot
from gpucurve.io.tables.ready_made import with_sites
from gpucurve.parallel import runtime
from gpucurve.parallel.options import EngineOptions
from gpucurve.parallel.speed import slowness
from gpucurve.sampling.settings import Settings
from gpucurve.study.experiment import Experiment
from gpucurve_kernels.fits import Fits
from gpucurve_kernels.subsets import balance
from gpucurve_kernels.target import CPU

CLASSIFIERS = [
    "svm-linear", "svm-rbf", "knn", "c45", "tree", "forest:trees=20", "boost:trees=10",
    "logistic", "lasso", "logistic:C=1", "lasso:C=1",
    "svm-rbf:C=0.3/1/10", "knn:k=1/3/9", "svm-rbf:select=10", "logistic:select=5/10",
]  # fmt: skip
N_SHAPES = 40
LONGEST_SECONDS = 0.5

# Patients, the rows of each, features, classes and sites; the classifiers; and the repeats.
STUDIES = [
    ((50, 1, 20, 2, 0), DEFAULT_CLASSIFIERS, None),
    ((90, 1, 384, 2, 3), DEFAULT_CLASSIFIERS, 20),
    ((16, 30, 384, 2, 4), DEFAULT_CLASSIFIERS, 8),
    ((12, 200, 24, 2, 3), DEFAULT_CLASSIFIERS, 6),
    ((5, 64, 40, 64, 0), DEFAULT_CLASSIFIERS, 2),
    ((100, 1, 50, 20, 0), DEFAULT_CLASSIFIERS, 4),
    ((60, 1, 200, 3, 4), "knn", 30),
    ((20, 18, 30, 6, 0), "c45,tree,svm-linear", 4),
]


def shapes(seed, n_shapes=N_SHAPES):
    rng = np.random.default_rng(seed)

    def between(low, high):
        return round(np.exp(rng.uniform(np.log(low), np.log(high))))

    for number in range(n_shapes):
        n_train, n_features, n_classes = between(6, 90), between(10, 2000), rng.choice([2, 2, 3, 5])
        if number % 2:
            n_train, n_features = between(200, 2000), between(14, 384)
            n_classes = rng.choice([2, 2, 2, 3, 6, 16])
        if number % 20 == 19:
            n_features, n_classes = (384, 64) if number % 40 == 39 else (n_features, 64)
        yield Workload(
            n_train=n_train, n_test=between(1.2 * n_train, 5 * n_train), n_features=n_features,
            n_classes=int(n_classes), n_labellings=1,
        )  # fmt: skip


def stack_of(load):
    """Features share a few factors, as measured ones do. Past 90 rows, a patient has 25."""
    rng, n_subsets = np.random.default_rng(0), load.n_batches
    n_rows, n_classes, n_features = load.n_train, load.n_classes, load.n_features
    patients = np.arange(n_rows, dtype=np.int32) // (25 if n_rows > 90 else 1)
    truth = rng.integers(n_classes, size=(n_subsets, load.n_test), dtype=np.uint8)
    factors = rng.normal(size=(*truth.shape, 12)) + 0.6 * rng.normal(size=(n_classes, 12))[truth]
    rows = factors @ (rng.normal(size=(12, n_features)) / np.arange(1, 13)[:, None] ** 0.5)
    rows += rng.normal(size=rows.shape)
    rows = (rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, keepdims=True)
    shifts = rng.integers(n_classes, size=(n_subsets, load.n_labellings, n_rows))[..., patients]
    shifts[:, 0] = 0
    labels = ((truth[:, None, :n_rows] + shifts) % n_classes).astype(np.uint8, order="C")
    balance(CPU, labels, weights := np.ones(labels.shape), n_classes, by_class=True)
    return Fits(
        train=rows[:, :n_rows].copy(), test=rows, labels=labels, weights=weights,
        n_train=np.full(n_subsets, n_rows, np.int32),
        n_test=np.full(n_subsets, load.n_test, np.int32),
        patients=np.tile(patients, (n_subsets, 1)), n_classes=n_classes,
        seeds=np.zeros(labels.shape[:2], np.uint32),
    )  # fmt: skip


def seconds_for(classifier, load):
    """Return the least CPU time for one subset, over as many tries as a short while allows."""
    fits, times = stack_of(load), []
    while len(times) < 3 and sum(times) < 0.3:
        start = time.process_time()
        CPU_ENGINE.predict(classifier, fits)
        times.append(time.process_time() - start)
    return min(times) / load.n_batches


def timings(classifier, loads):
    """Yield each job, and its seconds a subset. Slow ones get fewer labellings, or none."""
    for n_classes, n_features in itertools.product((2, 3), (20, 200)):  # compile every kernel
        shape = {"n_train": 200, "n_test": 200, "n_features": n_features, "n_labellings": 1}
        seconds_for(classifier, Workload(n_classes=n_classes, **shape))
    for load in loads:
        if classifier.seconds(load) > 10 * LONGEST_SECONDS:
            continue
        first = seconds_for(classifier, load)
        for n_labellings, most in ((1, 200), (min(150, int(LONGEST_SECONDS / first)), 4)):
            if n_labellings >= (1 if most > 4 else 10):
                job = replace(load, n_labellings=n_labellings)
                fitting = CPU.stack_bytes() // classifier.n_bytes(job)
                n_subsets = min(int(STACK_SECONDS / first / n_labellings), most, fitting)
                job = replace(job, n_batches=max(n_subsets, 1))
                yield job, first if job == load else seconds_for(classifier, job)


def check_classifiers(seed, names):
    print("| Classifier | Jobs | Within a factor of 2 | Estimate / time: least, median, most |")
    print("| --- | ---: | ---: | --- |")
    for name in names:
        one = parse_classifier(name)
        timed = timings(one, shapes(seed))
        ratios = [slowness() * one.seconds(job) / taken for job, taken in timed]
        spread = ", ".join(f"{it:.2f}" for it in np.quantile(ratios, [0, 0.5, 1]))
        close = np.mean(abs(np.log2(ratios)) <= 1)
        print(f"| `{name}` | {len(ratios)} | {close:.0%} | {spread} |", flush=True)


def check_studies():
    print("| Patients, rows, features, classes, sites | Classifiers | Estimate | Time | Ratio |")
    print("| --- | --- | ---: | ---: | ---: |")
    for (*shape, n_sites), names, repeats in STUDIES:
        dataset, classifiers = synthetic_pilot(*shape), parse_classifiers(names)
        if n_sites:
            dataset = with_sites(dataset, dataset.patient_index // shape[3] % n_sites)
        with runtime.start(EngineOptions(engine="cpu", workers=1)) as started:
            quick = Settings(repeats=1, permutations=0).at_sizes([shape[0] // 2])
            Experiment(dataset, classifiers, quick, Question()).conduct(started)  # loads kernels
            study = Experiment(dataset, classifiers, Settings(repeats=repeats), Question())
            estimate = estimate_for(study.design, classifiers, "cpu")
            estimate = slowness() * (estimate + study.seconds_afterwards("cpu"))
            start = time.process_time()
            study.conduct(started)
            taken = time.process_time() - start
        cells = (*shape, n_sites), names, f"{estimate:.1f} s", f"{taken:.1f} s"
        print("|", " | ".join(map(str, cells)), f"| {estimate / taken:.2f} |", flush=True)


if __name__ == "__main__":
    first, *names = sys.argv[1:] or ["1"]
    with threadpool_limits(1):
        if first == "studies":
            check_studies()
        else:
            check_classifiers(int(first), names or CLASSIFIERS)
