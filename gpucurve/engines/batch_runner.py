"""Run a *stack* of batches on any engine, and bring back its counts."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from gpucurve.classifiers.spec import Classifier
from gpucurve.parallel.executors import raise_if_cancelled
from gpucurve.sampling.design import Batches, Design
from gpucurve.sampling.pilot import Pilot
from gpucurve.sampling.streams import Purpose, stream
from gpucurve_kernels import drawing, subsets, tallies
from gpucurve_kernels.drawing import Drawn, Groups, Splits
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.ranking import ranked_pairs
from gpucurve_kernels.target import Target

RESCORED_ROWS = 128  # of each training subset, for the training error
WHOLE_PILOT = 2.0**42  # the weight of all its rows, which makes each row's nearly a whole number


# A study's experiments share one pilot, whose features go to each target only once.
_SENT_FEATURES: WeakKeyDictionary[Pilot, dict[Target, Array]] = WeakKeyDictionary()


class Engine(Protocol):
    """Something that can fit and predict, with its arrays on `target`."""

    @property
    def name(self) -> str: ...

    @property
    def target(self) -> Target: ...

    def predict(self, classifier: Classifier, fits: Fits) -> Predictions: ...


class Stack(NamedTuple):
    """A run of batches and of labellings. `for_signal` says which of a design's batches."""

    for_signal: bool
    batches: range
    labellings: range


Jobs = Sequence[tuple[Classifier, Engine]]
Sums = dict[str, np.ndarray]
"""One classifier's counts from one stack, by the names that `Totals` keeps them under."""


class BatchRunner:
    """A design that has been sent, once, to one target."""

    def __init__(self, design: Design, target: Target) -> None:
        self.design, self.target = design, target
        send, pilot = target.xp.asarray, design.pilot
        sent = _SENT_FEATURES.setdefault(pilot, {})
        self._features = sent[target] = send(sent.get(target, pilot.features))
        starts = np.concatenate([[0], np.cumsum(pilot.counts)]).astype(np.int64)
        n_classes = len(pilot.class_names)
        self._groups = Groups(send(starts), send(pilot.groups), send(pilot.weights), n_classes)
        self._pair_scales = send(_pair_scales(pilot))
        self._sent = {
            for_signal: (batches, self._splits(batches), send(_by_group(batches.classes)))
            for for_signal, batches in ((False, design.curve), (True, design.signal))
            if batches
        }

    def run(self, stack: Stack, jobs: Jobs) -> list[tuple[Stack, list[Sums]]]:
        """Return each job's counts. A stack that does not fit in memory is run in halves."""
        try:
            return [(stack, self._run(stack, jobs))]
        except MemoryError:
            if len(stack.batches) == 1:
                raise
        # Out here the exception, and with it the arrays of the failed attempt, have been let go.
        middle = len(stack.batches) // 2
        halves = stack.batches[:middle], stack.batches[middle:]
        return [part for half in halves for part in self.run(stack._replace(batches=half), jobs)]

    def prepare(self, stack: Stack) -> tuple[Drawn, Fits]:
        """Draw a stack's rows, and label, weigh, impute and standardise them."""
        target, groups, (batches, splits, classes) = (
            self.target, self._groups, self._sent[stack.for_signal],
        )  # fmt: skip
        n_rows = batches.n_rows.reshape(2, -1)[:, stack.batches.start : stack.batches.stop]
        max_train, max_test = n_rows.max(axis=1).tolist()
        n_rescored = 0 if stack.for_signal else RESCORED_ROWS
        drawn = drawing.draw(target, groups, splits, stack.batches, max_train, max_test, n_rescored)
        labels, weights, seeds = drawing.labelled(
            target, groups, splits, drawn, classes, stack.labellings, batches.shuffles_rows
        )
        by_class = self.design.settings.scored_by.balances_classes
        subsets.balance(target, labels, weights, groups.n_classes, by_class)
        train, scored = subsets.standardised(
            target, self._features, drawn.train, drawn.n_train, drawn.scored, drawn.n_scored
        )
        return drawn, Fits(
            train=train,
            test=scored,
            n_train=drawn.n_train,
            n_test=drawn.n_scored,
            labels=labels,
            weights=weights,
            patients=drawn.patients,
            seeds=seeds,
            n_classes=groups.n_classes,
        )

    def _run(self, stack: Stack, jobs: Jobs) -> list[Sums]:
        """All the counts come back at the end, so that a GPU is waited for only once."""
        drawn, fits = self.prepare(stack)
        counted = []
        for classifier, engine in jobs:
            raise_if_cancelled()
            sums = self._count(stack, drawn, engine.predict(classifier, fits))
            counted.append({name: array for name, array in sums.items() if array.size})
        fetched = iter(self.target.fetch([array for sums in counted for array in sums.values()]))
        return [{name: next(fetched) for name in sums} for sums in counted]

    def _count(self, stack: Stack, drawn: Drawn, predictions: Predictions) -> dict[str, Array]:
        target, groups, (_, splits, classes) = (
            self.target,
            self._groups,
            self._sent[stack.for_signal],
        )
        if stack.for_signal:
            truths = classes[stack.labellings.start % len(classes) :]
            return {
                "mistakes": tallies.mistakes(target, groups, drawn, predictions.classes, truths)
            }
        n_points = stack.batches[-1] // splits.n_repeats - stack.batches[0] // splits.n_repeats + 1
        has_masks, scales = self.design.pilot.has_masks, self._pair_scales
        tally = tallies.tallied(target, groups, splits, drawn, predictions, n_points, has_masks)
        pairs = ranked_pairs(target, groups, splits, drawn, predictions.scores, scales, n_points)
        sums = tally._asdict() | {"pairs": pairs}
        first_of_largest = len(splits.patients) - splits.n_repeats - drawn.first
        if predictions.selected.size and first_of_largest < len(stack.batches):
            of_largest = predictions.selected[max(first_of_largest, 0) :]
            sums["selected"] = of_largest.sum(axis=0, dtype=np.int64)
        return sums

    def _splits(self, batches: Batches) -> Splits:
        pilot, seed, send = self.design.pilot, self.design.settings.seed, self.target.xp.asarray
        quotas = np.stack([batches.train_quotas, batches.test_quotas], axis=1)
        scales = WHOLE_PILOT / pilot.totals.sum() * pilot.counts / np.maximum(quotas, 1)
        keys = [
            stream(seed, Purpose.BATCHES, size).integers(2**64, dtype=np.uint64)
            for size in batches.n_training[:, 0].tolist()
        ]
        turns = batches.turns(first=np.array(keys) % 2**20)
        n_patients = np.stack([batches.n_training, batches.n_testing], axis=-1).reshape(-1, 2)
        return Splits(
            patients=send(batches.patients.reshape(-1, pilot.n_patients), np.int32, order="C"),
            turns=send(turns.reshape(-1, pilot.n_patients), np.int32, order="C"),
            n_patients=send(n_patients, np.int32, order="C"),
            n_drawn=send(_by_group(quotas), np.int32, order="C"),
            scales=send(_by_group(scales)),
            keys=send(np.array(keys)),
            n_repeats=batches.n_repeats,
        )


def _by_group(array: np.ndarray) -> np.ndarray:
    """Join the last two axes, which are those of the patients and the classes."""
    return np.ascontiguousarray(array).reshape(*array.shape[:-2], -1)


def _pair_scales(pilot: Pilot) -> np.ndarray:
    """Of two classes only the second is ranked, since the first has the same AUC."""
    shares = pilot.totals.sum(axis=0) / pilot.totals.sum()
    scales = 1 / (WHOLE_PILOT * shares * (1 - shares))
    return scales[1:] if len(scales) == 2 else scales
