"""The size of a job, from which each classifier estimates its time and memory.

The estimates' constants are seconds on one core of the machine of docs/benchmarks.md. They were
fitted to the timings of benchmarks/costs.py, which also checks them.
"""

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
    def n_train_values(self) -> int:
        return self.n_train * self.n_features

    @property
    def n_values(self) -> int:
        """The values of the training and the test rows."""
        return (self.n_train + self.n_test) * self.n_features

    @property
    def n_distances(self) -> int:
        """The pairs of a training row and any other row."""
        return self.n_train * (self.n_train + self.n_test)

    @property
    def n_pairs(self) -> int:
        """The pairs of classes."""
        return self.n_classes * (self.n_classes - 1) // 2

    @property
    def rank(self) -> int:
        return min(self.n_train, self.n_features)

    @property
    def depth(self) -> float:
        """The depth of a balanced tree."""
        return math.log2(self.n_train + 1)

    @property
    def random_share(self) -> float:
        """The share of the labellings that are random, which often take longer to fit."""
        return 1 - 1 / self.n_labellings


class Cost(NamedTuple):
    """Seconds of one core: for the work that a subset's labellings share, and for each fit."""

    shared: float
    each_fit: float


def seconds_to_count(load: Workload) -> float:
    """Estimate the time to prepare one subset, and to count one classifier's predictions."""
    n_rows, n_ranked = load.n_train + load.n_test, load.n_classes if load.n_classes > 2 else 1
    ranking = 4e-8 * load.n_test * n_ranked if load.n_labellings == 1 else 0
    return 5e-10 * load.n_values + 2e-9 * n_rows * load.n_labellings + ranking


def cost_of_selection(load: Workload, n_kept: int) -> Cost:
    """Estimate the time to rank the features, and to copy the best."""
    ranking = load.n_features * (1e-8 + load.n_classes * (3e-9 + 5e-11 * load.n_train))
    return Cost(3e-9 * load.n_train_values, ranking + 2e-9 * n_kept * (load.n_train + load.n_test))
