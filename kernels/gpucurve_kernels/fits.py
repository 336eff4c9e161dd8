"""What every classifier is given, a stack of subsets with many labellings, and what it answers."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gpucurve_kernels.lanes import Array


class Answers(NamedTuple):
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
    seeds : uint32, (n_subsets, n_labellings)
        For the classifiers that draw random numbers.
    """

    train: Array
    test: Array
    n_train: Array
    n_test: Array
    labels: Array
    weights: Array
    seeds: Array
    n_classes: int

    @property
    def n_fits(self) -> int:
        return self.labels.shape[0] * self.labels.shape[1]

    @property
    def answer_shape(self) -> tuple[int, int, int]:
        return self.labels.shape[0], self.labels.shape[1], self.test.shape[1]

    def blank_answers(self, xp: Any) -> Answers:
        scores = xp.zeros((*self.test.shape[:2], self.n_classes), np.float32)
        return Answers(xp.zeros(self.answer_shape, np.uint8), scores)

    def of_labellings(self, chosen: range) -> "Fits":
        """Return the same subsets with a run of their labellings."""
        if len(chosen) == self.labels.shape[1]:
            return self
        labels, weights, seeds = (
            array[:, chosen.start : chosen.stop].copy()
            for array in (self.labels, self.weights, self.seeds)
        )
        return replace(self, labels=labels, weights=weights, seeds=seeds)

    def test_chunks(self, n_bytes: int, bytes_per_row: int) -> list[slice]:
        """Cut the test rows into runs that need about `n_bytes` over the whole stack."""
        n_subsets, _, max_test = self.answer_shape
        step = max(64, n_bytes // (bytes_per_row * n_subsets))
        return [slice(start, start + step) for start in range(0, max_test, step)]


def share_out(votes: Array, scores: Array) -> None:
    """In a kernel, set a row's scores to each class's share of its votes."""
    total = 0.0
    for label in range(len(scores)):
        total += votes[label]
    for label in range(len(scores)):
        scores[label] = votes[label] / total
