"""Run one stack of batches, on any engine, and bring back its counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol as Interface

import numpy as np

from gpucurve.classifiers import Classifier
from gpucurve.sampling.protocols import Protocol
from gpucurve_kernels import subsets
from gpucurve_kernels.fits import Answers, Fits
from gpucurve_kernels.target import Target


class Engine(Interface):
    """Something that can fit and predict, with its arrays on `target`."""

    @property
    def name(self) -> str: ...

    @property
    def target(self) -> Target: ...

    def predict(self, classifier: Classifier, fits: Fits) -> Answers: ...


@dataclass(frozen=True)
class Tally:
    """One classifier's counts from one stack, as `gpucurve_kernels.subsets.tallied` gives them."""

    tested: np.ndarray
    missed: np.ndarray
    called: np.ndarray


class Bench:
    """A protocol whose features have been sent, once, to one target."""

    def __init__(self, protocol: Protocol, target: Target) -> None:
        self.protocol, self.target = protocol, target
        self._features = target.xp.asarray(protocol.pilot.features)
        self._truths = target.xp.asarray(protocol.truths, order="C")

    def run(
        self, size: int, repeats: range, jobs: Sequence[tuple[Classifier, Engine]]
    ) -> list[Tally]:
        """Return each job's counts. A stack that does not fit in memory is run in halves."""
        try:
            return self._run(size, repeats, jobs)
        except MemoryError:
            if len(repeats) == 1:
                raise
        # Out here the exception, and with it the arrays of the failed attempt, have been let go.
        middle = len(repeats) // 2
        halves = self.run(size, repeats[:middle], jobs), self.run(size, repeats[middle:], jobs)
        return [
            Tally(
                np.concatenate([first.tested, second.tested]),
                np.concatenate([first.missed, second.missed]),
                first.called + second.called,
            )
            for first, second in zip(*halves, strict=True)
        ]

    def _run(
        self, size: int, repeats: range, jobs: Sequence[tuple[Classifier, Engine]]
    ) -> list[Tally]:
        target, send = self.target, self.target.xp.asarray
        stack = self.protocol.stack(size, repeats)
        n_classes = len(self.protocol.pilot.class_names)
        n_train, n_test, test_rows = send(stack.n_train), send(stack.n_test), send(stack.test_rows)
        train, test = subsets.standardised(
            target, self._features, send(stack.train_rows), n_train, test_rows, n_test
        )
        fits = Fits(
            train=train,
            test=test,
            n_train=n_train,
            n_test=n_test,
            labels=send(stack.labels),
            weights=send(stack.weights),
            seeds=send(stack.seeds),
            n_classes=n_classes,
        )
        by_class = self.protocol.settings.metric == "balanced_error"
        subsets.balance(target, fits.labels, fits.weights, n_classes, by_class)
        tallies = []
        for classifier, engine in jobs:
            answers = engine.predict(classifier, fits).classes
            counts = subsets.tallied(target, answers, self._truths, test_rows, n_test, n_classes)
            tallies.append(Tally(*map(target.to_host, counts)))
        return tallies
