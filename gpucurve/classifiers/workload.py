"""The size of a job, from which each classifier estimates its time and memory."""

import math
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, kw_only=True)
class Workload:
    """The shape of `n_batches` training subsets. The numbers of rows are those of the largest."""

    n_train: int
    n_test: int
    n_features: int
    n_classes: int
    n_labellings: int
    n_batches: int = 1

    @property
    def n_distances(self) -> int:
        """The pairs of a training row and any other row."""
        return self.n_train * (self.n_train + self.n_test)

    @property
    def tree_depth(self) -> float:
        """The usual depth of a tree, to within a constant factor."""
        return math.log2(self.n_train + 1) * (self.n_classes - 1) ** 0.5


class Cost(NamedTuple):
    """Seconds of one core: for the work that a subset's labellings share, and for each fit."""

    shared: float
    each_fit: float
