"""Run one stack of batches, on any engine, and bring back its counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from gpucurve.classifiers.spec import Classifier
from gpucurve.parallel.executors import raise_if_cancelled
from gpucurve.sampling.design import Design
from gpucurve_kernels import subsets, tallies
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target

TRAINING_REPEATS = 10  # the training error varies so little that the first few subsets settle it


class Engine(Protocol):
    """Something that can fit and predict, with its arrays on `target`."""

    @property
    def name(self) -> str: ...

    @property
    def target(self) -> Target: ...

    def predict(self, classifier: Classifier, fits: Fits) -> Predictions: ...


Jobs = Sequence[tuple[Classifier, Engine]]


@dataclass(frozen=True)
class Tally:
    """One classifier's counts from one stack, as `gpucurve_kernels.tallies` gives them.

    The first three have an entry for each repeat. The others are whole numbers summed over the
    repeats. `recalled` is `called` for the training rows.
    """

    tested: np.ndarray
    missed: np.ndarray
    ranked: np.ndarray
    called: np.ndarray
    recalled: np.ndarray
    miss_products: np.ndarray

    def followed_by(self, later: "Tally") -> "Tally":
        return Tally(
            np.concatenate([self.tested, later.tested]),
            np.concatenate([self.missed, later.missed]),
            np.concatenate([self.ranked, later.ranked]),
            self.called + later.called,
            self.recalled + later.recalled,
            self.miss_products + later.miss_products,
        )


class BatchRunner:
    """A design whose features have been sent, once, to one target."""

    def __init__(self, design: Design, target: Target) -> None:
        self.design, self.target = design, target
        self._features = target.xp.asarray(design.pilot.features)
        self._truths = target.xp.asarray(design.truths, order="C")
        pilot = design.pilot
        self._counted = target.xp.asarray(design.counted.astype(np.int32))
        self._rows = tallies.Rows(
            labels=self._truths[0],
            patients=target.xp.asarray(pilot.patients),
            weights=target.xp.asarray(pilot.test_weights),
            n_patients=pilot.n_patients,
        )

    def run(self, size: int, repeats: range, labellings: range, jobs: Jobs) -> list[Tally]:
        """Return each job's counts. A stack that does not fit in memory is run in halves."""
        try:
            return self._run(size, repeats, labellings, jobs)
        except MemoryError:
            if len(repeats) == 1:
                raise
        # Out here the exception, and with it the arrays of the failed attempt, have been let go.
        middle = len(repeats) // 2
        halves = (
            self.run(size, it, labellings, jobs) for it in (repeats[:middle], repeats[middle:])
        )
        return [first.followed_by(second) for first, second in zip(*halves, strict=True)]

    def _run(self, size: int, repeats: range, labellings: range, jobs: Jobs) -> list[Tally]:
        target, send = self.target, self.target.xp.asarray
        stack = self.design.stack(size, repeats)
        n_classes = len(self.design.pilot.class_names)
        n_train, train_rows = send(stack.n_train), send(stack.train_rows)
        n_test, test_rows = send(stack.n_test), send(stack.test_rows)
        train, test = subsets.standardised(
            target, self._features, train_rows, n_train, test_rows, n_test
        )
        fits = Fits(
            train=train,
            test=test,
            n_train=n_train,
            n_test=n_test,
            labels=send(stack.labels),
            weights=send(stack.weights),
            patients=send(stack.patients),
            seeds=send(stack.seeds),
            n_classes=n_classes,
        ).of_labellings(labellings)
        truths = self._truths[labellings.start % len(self._truths) :]
        by_class = self.design.settings.scored_by.balances_classes
        subsets.balance(target, fits.labels, fits.weights, n_classes, by_class)
        n_recalled = TRAINING_REPEATS - repeats.start
        recall = _on_training_rows(fits, n_recalled) if n_recalled > 0 and 0 in labellings else None

        def tallied(
            predictions: Predictions, rows: Array, n_rows: Array
        ) -> tuple[Array, Array, Array]:
            return tallies.tallied(
                target, predictions.classes, truths, self._counted, rows, n_rows, n_classes
            )

        found = []
        for classifier, engine in jobs:
            raise_if_cancelled()
            predictions = engine.predict(classifier, fits)
            tested, missed, called = tallied(predictions, test_rows, n_test)
            ranked, products = tallies.examined(target, predictions, self._rows, test_rows, n_test)
            recalled = target.xp.zeros_like(called)
            if recall:
                recalled = tallied(engine.predict(classifier, recall), train_rows, n_train)[2]
            counts = tested, missed, ranked, called, recalled, products
            found.append(Tally(*map(target.to_host, counts)))
        return found


def _on_training_rows(fits: Fits, n_subsets: int) -> Fits:
    """Return the first subsets under their true labels, to be tested on their own rows."""
    train, n_train = fits.train[:n_subsets], fits.n_train[:n_subsets]
    return replace(
        fits,
        train=train,
        test=train,
        n_train=n_train,
        n_test=n_train,
        labels=fits.labels[:n_subsets],
        weights=fits.weights[:n_subsets],
        patients=fits.patients[:n_subsets],
        seeds=fits.seeds[:n_subsets],
    ).of_labellings(range(1))
