"""Gather the tasks' tallies. The sums are of whole numbers, so their order leaves no trace."""

import numpy as np

from gpucurve.data.counts import Counts
from gpucurve.engines.batch_runner import Tally
from gpucurve.engines.tasks import Task
from gpucurve.sampling.design import Design


class Totals:
    """`arrays` is all of its state, by the names in `Tally`."""

    def __init__(self, design: Design, n_classifiers: int) -> None:
        self.pilot, settings = design.pilot, design.settings
        curves, n_classes = (n_classifiers, len(design.sizes)), len(self.pilot.class_names)
        fits = (*curves, settings.repeats, 1 + settings.permutations, n_classes)
        rows = (*curves, len(self.pilot.labels), n_classes)
        pairs = (*curves, self.pilot.n_patients, n_classes, n_classes)
        self.arrays = {
            "tested": np.zeros(fits[1:], np.int32),
            "missed": np.zeros(fits, np.int32),
            "ranked": np.zeros((*fits[:3], n_classes, 2)),
            "called": np.zeros(rows, np.int32),
            "recalled": np.zeros(rows, np.int32),
            "miss_products": np.zeros(pairs, np.int64),
        }

    def add(self, task: Task, tallies: list[Tally]) -> None:
        arrays, repeats, labellings = self.arrays, slice(*task.repeats), slice(*task.labellings)
        arrays["tested"][task.size_index, repeats, labellings] = tallies[0].tested
        for number, tally in zip(task.classifiers, tallies, strict=True):
            point = number, task.size_index
            arrays["missed"][point][repeats, labellings] = tally.missed
            if labellings.start == 0:  # the rest is counted under the true labels alone
                arrays["ranked"][point][repeats] = tally.ranked
                for name in ("called", "recalled", "miss_products"):
                    arrays[name][point] += getattr(tally, name)

    def counts(self) -> Counts:
        pilot, arrays = self.pilot, self.arrays
        weights = self._by_patient(pilot.test_weights) / np.maximum(pilot.class_counts(), 1)
        return Counts(
            tested=arrays["tested"],
            missed=arrays["missed"],
            confusion=self._confusion(arrays["called"], pilot.test_weights),
            training=self._confusion(arrays["recalled"], pilot.train_weights).sum(axis=2),
            ranked=arrays["ranked"].sum(axis=2),
            miss_products=arrays["miss_products"] * (weights[:, :, None] * weights[:, None, :]),
            times_tested=arrays["called"][0][:, pilot.starts].sum(axis=-1),
        )

    def _confusion(self, called: np.ndarray, weights: np.ndarray) -> np.ndarray:
        weighted = np.moveaxis(called, 2, 0) * weights[:, None, None, None]
        return self._by_patient(weighted).transpose(2, 3, 0, 1, 4).copy()

    def _by_patient(self, values: np.ndarray) -> np.ndarray:
        """Sum the rows on the first axis by patient and true class."""
        pilot = self.pilot
        sums = np.zeros((pilot.n_patients, len(pilot.class_names), *values.shape[1:]))
        np.add.at(sums, (pilot.patients, pilot.labels), values)
        return sums
