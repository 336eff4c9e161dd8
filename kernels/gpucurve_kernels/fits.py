"""What every classifier is given, a stack of subsets with many labellings, and what it predicts."""

from collections.abc import Callable, Hashable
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
        of a leaf, what scikit-learn calls an SVM's decision function, or scores whose differences
        are log odds. If `Fits.n_scored` is more than 1, the first axis has that many entries for
        each subset, one for each labelling.
    selected : uint8, (n_subsets, n_features)
        Under the first labelling, 1 for each feature that the classifier kept. It has no columns
        if the classifier does not select features.
    """

    classes: Array
    scores: Array
    selected: Array


class Shape(NamedTuple):
    """The shape of some `Predictions`. `Fits` explains the fields."""

    n_subsets: int
    n_labellings: int
    n_scored: int
    max_test: int
    n_classes: int

    def blank(self, xp: Any, n_selectable: int = 0) -> Predictions:
        """Return predictions of this shape that are all 0."""
        return Predictions(
            xp.zeros((self.n_subsets, self.n_labellings, self.max_test), np.uint8),
            xp.zeros((self.n_subsets * self.n_scored, self.max_test, self.n_classes), np.float32),
            xp.zeros((self.n_subsets, n_selectable), np.uint8),
        )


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
        Positive, or 0 for padding and for a row that tuning holds out. Each fit has at least one
        row with a positive weight.
    patients : int32, (n_subsets, max_train)
        Each training row's patient, numbered from 0 within its subset. Inner folds split by them.
    seeds : uint32, (n_subsets, n_labellings)
        For the classifiers that draw random numbers.
    n_scored : int
        How many labellings, counting from the first, get scores as well as predicted classes.
    only_held_out : bool
        If true, `test` is `train`, and a kernel may skip the rows that have weight.
    shared : dict, optional
        Where `once` keeps its results. Tuning gives one to all the fits of the same training rows.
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
    n_scored: int = 1
    only_held_out: bool = False
    shared: dict[Any, Any] | None = None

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
        if patients is None:
            patients = xp.arange(len(train), dtype=np.int32)
        else:
            patients = xp.unique(patients, return_inverse=True)[1].astype(np.int32)
        labels, weights = (array.reshape(1, -1, len(train)) for array in (labels, weights))
        return cls(
            train=train[None],
            test=test[None],
            n_train=xp.asarray([len(train)], np.int32),
            n_test=xp.asarray([len(test)], np.int32),
            labels=labels,
            weights=weights,
            patients=patients[None],
            seeds=xp.asarray(np.arange(seed, seed + labels.shape[1]).astype(np.uint32)[None]),
            n_classes=n_classes,
        )

    @property
    def n_fits(self) -> int:
        return self.labels.shape[0] * self.labels.shape[1]

    @property
    def prediction_shape(self) -> Shape:
        n_subsets, n_labellings, _ = self.labels.shape
        return Shape(n_subsets, n_labellings, self.n_scored, self.test.shape[1], self.n_classes)

    def blank_predictions(self, xp: Any) -> Predictions:
        return self.prediction_shape.blank(xp)

    def is_row(self, xp: Any) -> Array:
        """Return whether each place of `train` holds a row, and not padding."""
        return xp.arange(self.train.shape[1]) < self.n_train[:, None]

    def of_labellings(self, chosen: range) -> "Fits":
        """Return the same subsets with a run of their labellings."""
        if len(chosen) == self.labels.shape[1]:
            return self
        labels, weights, seeds = (
            array[:, chosen.start : chosen.stop].copy()
            for array in (self.labels, self.weights, self.seeds)
        )
        n_scored = min(max(self.n_scored - chosen.start, 1), len(chosen))
        return replace(self, labels=labels, weights=weights, seeds=seeds, n_scored=n_scored)

    def of_subsets(self, chosen: range) -> "Fits":
        """Return a run of the subsets."""
        if len(chosen) == len(self.labels):
            return self
        names = "train", "test", "n_train", "n_test", "labels", "weights", "patients", "seeds"
        arrays = {name: getattr(self, name)[chosen.start : chosen.stop] for name in names}
        return replace(self, shared=None, **arrays)

    def sharing(self) -> "Fits":
        """Return the same fits with `shared`, so that `once` keeps its results."""
        return replace(self, shared={}) if self.shared is None else self

    def once[Result](
        self, prepare: Callable[..., Result], target: Any, *settings: Hashable
    ) -> Result:
        """Return ``prepare(target, self, *settings)``, which must depend on `train` alone.

        With `shared`, the latest result of each function is kept, and must not be changed.
        """
        if self.shared is None:
            return prepare(target, self, *settings)
        if prepare not in self.shared or self.shared[prepare][0] != settings:
            self.shared.pop(prepare, None)  # to free its memory first
            self.shared[prepare] = settings, prepare(target, self, *settings)
        return self.shared[prepare][1]


def row_chunks(n_rows: int, n_bytes: int, bytes_per_row: int) -> list[slice]:
    """Cut rows into runs that need about `n_bytes`."""
    step = max(64, n_bytes // bytes_per_row)
    return [slice(start, start + step) for start in range(0, n_rows, step)]


def write_shares(votes: Array, scores: Array) -> None:
    """In a kernel, set a row's scores to each class's share of its votes."""
    total = 0.0
    for label in range(len(scores)):
        total += votes[label]
    for label in range(len(scores)):
        scores[label] = votes[label] / total
