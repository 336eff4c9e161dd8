"""The counts that a study measures. Every answer is worked out from them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

SHARED_BY_CLASSIFIERS = "times_tested"


@dataclass(frozen=True, kw_only=True, eq=False)
class Counts:
    """What was measured with the true labels.

    Rows carry their sampling weights, and repeats are summed. Each patient's sums are scaled as if
    all had been tested equally often, so the luck of the draw favours none of them.

    Attributes
    ----------
    confusion : (n_classifiers, n_sizes, n_patients, n_classes, n_classes)
        Each test patient's rows by true and by predicted class.
    training : (n_classifiers, n_sizes, n_classes, n_classes)
        The same for training rows, summed over the patients.
    miss_products : (n_classifiers, n_sizes, n_patients, n_classes, n_classes)
        A patient's misclassified weight in one class, times that in another.
    times_tested : (n_sizes, n_patients)
    ranked : (n_classifiers, n_sizes, n_classes, 2)
        Of the pairs of a row in the class and one outside it that were tested together, the weight
        that was scored in the right order, and the weight of all.
    placements : (n_classifiers, n_sizes, n_patients, n_classes, 2), or None
        The share of such pairs in the right order, among those whose row in the class is the
        patient's, and among those whose other row is. NaN where there is no pair.
    overlap : (n_classifiers, n_sizes, n_patients, n_classes - 1, 3), or None
        For each class but the background, the share of a patient's rows that is marked rightly,
        that is marked, and that truly has the class. The threshold is chosen on the other patients.
    """

    confusion: np.ndarray
    training: np.ndarray
    miss_products: np.ndarray
    times_tested: np.ndarray
    ranked: np.ndarray
    placements: np.ndarray | None = None
    overlap: np.ndarray | None = None

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return the counts of several sets of classifiers that had the same subsets."""
        names = (name for name in parts[0]._arrays() if name != SHARED_BY_CLASSIFIERS)
        return replace(
            parts[0],
            **{name: np.concatenate([getattr(it, name) for it in parts]) for name in names},
        )

    def of_classifiers(self, places: Sequence[int]) -> Self:
        arrays = self._arrays().items()
        return replace(self, **{k: it[[*places]] for k, it in arrays if k != SHARED_BY_CLASSIFIERS})

    def at_sizes(self, places: slice) -> Self:
        return replace(
            self,
            **{
                name: array[places] if name == SHARED_BY_CLASSIFIERS else array[:, places]
                for name, array in self._arrays().items()
            },
        )

    def of_patients(self, is_kept: np.ndarray) -> Self:
        """Return the test counts of some patients, who must have been paired only together."""
        by_patient = "confusion", "miss_products", "placements", "overlap"
        kept = {
            name: it[:, :, is_kept] for name, it in self._arrays().items() if name in by_patient
        }
        inside = kept["placements"][..., 0]
        weights = kept["confusion"].sum(axis=-1) * np.isfinite(inside)
        ranked = np.stack([np.nansum(weights * inside, axis=2), weights.sum(axis=2)], axis=-1)
        return replace(self, **kept, ranked=ranked, times_tested=self.times_tested[:, is_kept])

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: array for name, array in arrays.items() if array is not None}


@dataclass(frozen=True, kw_only=True, eq=False)
class Mistakes:
    """What was measured for the test of signal. Labelling 0 is the true one. Rows have no weights.

    Attributes
    ----------
    tested : int32, (n_sizes, n_repeats, n_labellings, n_classes)
        The test rows of each class.
    missed : int32, (n_classifiers, n_sizes, n_repeats, n_labellings, n_classes)
        Those of them that were misclassified.
    """

    tested: np.ndarray
    missed: np.ndarray


@dataclass(frozen=True, kw_only=True, eq=False)
class RowComparison:
    """The same subsets of `size` patients, with fewer and with more rows from each patient."""

    size: int
    fewer_rows: float
    more_rows: float
    with_fewer: Counts
    with_more: Counts
