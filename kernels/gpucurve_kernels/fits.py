"""What every classifier is given, a stack of subsets with many labellings, and what it predicts."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gpucurve_kernels.lanes import Array


class Predictions(NamedTuple):
    """What a classifier gives back. Entries for padding rows are arbitrary.

    Attributes
    ----------
    classes : uint8, (n_subsets, n_labellings, max_test)
    scores : float32, (n_subsets, max_test, n_classes)
        Under the first labelling, how strongly each class is indicated: a share of the votes or
        of a leaf, or for an SVM what scikit-learn calls its decision function.
    """

    classes: Array
    scores: Array

    @classmethod
    def blank(
        cls, xp: Any, n_subsets: int, n_labellings: int, n_rows: int, n_classes: int
    ) -> "Predictions":
        classes = xp.zeros((n_subsets, n_labellings, n_rows), np.uint8)
        return cls(classes, xp.zeros((n_subsets, n_rows, n_classes), np.float32))


@dataclass(frozen=True, kw_only=True)
class Fits:
    """Subsets of unequal length, padded with zeros to the longest.

    Attributes
    ----------
    train : float64, (n_subsets, max_train, n_features)
    test : float64, (n_subsets, max_test, n_features)
    n_train, n_test : int32, (n_subsets,)
        The rows of each subset that are not padding.
    labels : uint8, (n_subsets, n_labellings, max_train)
        Classes from 0 to ``n_classes - 1``. A labelling need not hold them all.
    weights : float64, (n_subsets, n_labellings, max_train)
        Positive, and 0 for padding.
    patients : int32, (n_subsets, max_train)
        Each training row's patient, numbered from 0 within its subset. Inner folds split by them.
    seeds : uint32, (n_subsets, n_labellings)
        For the classifiers that draw random numbers.
    """

    train: Array
    test: Array
    n_train: Array
    n_test: Array
    labels: Array
    weights: Array
    patients: Array
    seeds: Array
    n_classes: int

    @classmethod
    def of_one(
        cls,
        xp: Any,
        train: Array,
        labels: Array,
        weights: Array,
        test: Array,
        n_classes: int,
        seed: int = 0,
        patients: Array = None,
    ) -> "Fits":
        """Return one subset under one or more labellings, whose seeds count up from `seed`.

        With no `patients`, each row is from a different one.
        """
        patients = xp.arange(len(train)) if patients is None else patients
        labels, weights = (array.reshape(1, -1, len(train)) for array in (labels, weights))
        return cls(
            train=train[None],
            test=test[None],
            n_train=xp.asarray([len(train)], np.int32),
            n_test=xp.asarray([len(test)], np.int32),
            labels=labels,
            weights=weights,
            patients=patients.astype(np.int32)[None],
            seeds=xp.asarray(np.arange(seed, seed + labels.shape[1]).astype(np.uint32)[None]),
            n_classes=n_classes,
        )

    @property
    def n_fits(self) -> int:
        return self.labels.shape[0] * self.labels.shape[1]

    @property
    def prediction_shape(self) -> tuple[int, int, int]:
        return self.labels.shape[0], self.labels.shape[1], self.test.shape[1]

    def blank_predictions(self, xp: Any) -> Predictions:
        return Predictions.blank(xp, *self.prediction_shape, self.n_classes)

    def of_labellings(self, chosen: range) -> "Fits":
        """Return the same subsets with a run of their labellings."""
        if len(chosen) == self.labels.shape[1]:
            return self
        labels, weights, seeds = (
            array[:, chosen.start : chosen.stop].copy()
            for array in (self.labels, self.weights, self.seeds)
        )
        return replace(self, labels=labels, weights=weights, seeds=seeds)


def row_chunks(n_rows: int, n_bytes: int, bytes_per_row: int) -> list[slice]:
    """Cut rows into runs that need about `n_bytes`."""
    step = max(64, n_bytes // bytes_per_row)
    return [slice(start, start + step) for start in range(0, n_rows, step)]


def share_out(votes: Array, scores: Array) -> None:
    """In a kernel, set a row's scores to each class's share of its votes."""
    total = 0.0
    for label in range(len(scores)):
        total += votes[label]
    for label in range(len(scores)):
        scores[label] = votes[label] / total
