"""Describe a classifier's fits as multiples of two small studies, which ``auto`` times."""

import functools
from collections.abc import Sequence

import numpy as np

from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.classifiers.spec import Classifier, Spec
from gpucurve.classifiers.workload import Workload
from gpucurve.data.dataset import Dataset
from gpucurve.engines.batch_runner import RESCORED_ROWS, BatchRunner, Stack
from gpucurve.engines.kernel_engine import KernelEngine
from gpucurve.parallel.timings import Job, Multiple, Trial
from gpucurve.sampling.design import Design
from gpucurve.sampling.pilot import arrange_pilot
from gpucurve.sampling.settings import Settings
from gpucurve_kernels.target import Target

N_PATIENTS, N_TRAINING, ROWS_EACH, N_FEATURES = 16, 10, 50, 16
FEW = Stack(False, range(8), range(1))  # a GPU takes as long as its slowest fit
MANY = Stack(True, range(40), range(100))  # a GPU is full


def synthetic_pilot(n_patients: int, n_rows: int, n_features: int, n_classes: int = 2) -> Dataset:
    """Return rows whose features share a few causes, all of which each patient shifts."""
    rng = np.random.default_rng(3141)
    patients = np.repeat(np.arange(n_patients), n_rows)
    labels = np.arange(len(patients)) % n_classes
    causes = rng.normal(size=(len(labels), 6)) + 0.4 * rng.normal(size=(n_patients, 6))[patients]
    causes[:, :2] += 1.5 * labels[:, None]
    features = causes @ rng.normal(size=(6, n_features))
    return Dataset(
        features=features + 1.5 * rng.normal(size=features.shape),
        feature_names=tuple(map(str, range(n_features))),
        labels=labels,
        class_names=tuple(map(str, range(n_classes))),
        patient_index=patients,
        patient_names=tuple(map(str, range(n_patients))),
        weights=np.ones(len(labels)),
    )


def job_of(fits: Sequence[tuple[Classifier, Workload]]) -> Job:
    """Scale the trials of one kind of classifier by the estimated times of one core."""
    seconds = sum(one.seconds(load) * load.n_batches for one, load in fits)
    longest = max(one.seconds(load) / load.n_labellings for one, load in fits)
    (few, of_few), (many, of_many) = trials_of(fits[0][0].spec)
    one_round = max(longest / (of_few / len(FEW.batches)), 1)
    return Job(
        Multiple(few, seconds / of_few),
        [Multiple(few, one_round), Multiple(many, seconds / of_many)],
    )


def trials_of(spec: Spec) -> list[tuple[Trial, float]]:
    """Return the trials `FEW` and `MANY`, each with its estimated seconds of one core."""
    trials = []
    for stack in (FEW, MANY):
        n_test = int(_design().curve.n_rows[1].max()) + RESCORED_ROWS * (not stack.for_signal)
        load = Workload(
            n_train=N_TRAINING * ROWS_EACH, n_test=n_test, n_features=N_FEATURES, n_classes=2,
            n_labellings=len(stack.labellings),
        )  # fmt: skip
        classifier = parse_classifier(f"{spec.name}:{spec.settings_for_check}")
        classifier = classifier.untuned(load) if stack.for_signal else classifier
        trial = Trial(f"{spec.name}, {stack}", functools.partial(_run, classifier, stack))
        trials.append((trial, len(stack.batches) * classifier.seconds(load)))
    return trials


def _run(classifier: Classifier, stack: Stack, target: Target) -> None:
    BatchRunner(_design(), target).run(stack, [(classifier, KernelEngine("trial", target))])


@functools.cache
def _design() -> Design:
    settings = Settings(
        protocol="paper", repeats=len(MANY.batches), permutations=len(MANY.labellings) - 1
    )
    pilot = arrange_pilot(synthetic_pilot(N_PATIENTS, 200, N_FEATURES), seed=0)
    return settings.at_sizes([N_TRAINING]).design(pilot)
