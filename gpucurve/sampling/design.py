"""A protocol applied to a pilot. It splits by patient, and gives each classifier the same subsets.

A *batch* is one training subset with its true labels, its random labellings and its test rows. It
depends on the seed, the size and the repeat alone. A *stack* is a run of batches of one size.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gpucurve.sampling.pilot import Pilot
from gpucurve.sampling.settings import Settings
from gpucurve.sampling.streams import Purpose, stream


@dataclass(frozen=True, kw_only=True)
class Stack:
    """Rows of the pilot, and the training rows' labellings, laid out as in `Fits`.

    The first labelling is the true one. `weights` are yet to be scaled or balanced.
    """

    train_rows: np.ndarray
    n_train: np.ndarray
    test_rows: np.ndarray
    n_test: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    patients: np.ndarray
    seeds: np.ndarray


class Design(ABC):
    """The training subsets, test patients and labellings of one study.

    Attributes
    ----------
    sizes : tuple of int
        The numbers of training patients.
    truths : uint8, (n_labellings or 1, n_rows)
        What each labelling's answers are marked against.
    counted : bool, (n_rows,)
        The rows that count in the test of significance.
    """

    truths: np.ndarray
    counted: np.ndarray

    def __init__(self, pilot: Pilot, settings: Settings, pool: np.ndarray) -> None:
        self.pilot, self.settings = pilot, settings
        self.sizes = settings.sizes or self._default_sizes(len(pool))
        # Subsets are blind to the labels: stratifying them would favour the true labelling.
        repeated = np.tile(pool.astype(np.int32), (settings.repeats, 1))
        self._draws = {
            size: stream(settings.seed, Purpose.SUBSETS, size).permuted(repeated, axis=1)
            for size in self.sizes
        }
        self._seeds = stream(settings.seed, Purpose.MODELS).integers(
            2**32, size=settings.repeats, dtype=np.uint32
        )

    def most_rows(self, size: int) -> tuple[int, int]:
        """Return the most training rows, and the most test rows, of any batch of this size."""
        train, test = self._patients(size, slice(None))
        return (
            int(self.pilot.n_train[train].sum(axis=1).max()),
            int(self.pilot.n_test[test].sum(axis=1).max()),
        )

    def stack(self, size: int, repeats: range) -> Stack:
        pilot, span = self.pilot, slice(repeats.start, repeats.stop)
        train, test = self._patients(size, span)
        train_rows, is_row = _rows_of(train, pilot.starts, pilot.n_train)
        test_rows, is_test_row = _rows_of(test, pilot.starts, pilot.n_test)
        n_train = is_row.sum(axis=1, dtype=np.int32)
        labels, sources = self._labellings(size, repeats, train_rows, n_train)
        weights = np.empty(labels.shape)
        weights[:] = is_row[:, None]
        if not self.settings.scored_by.balances_classes:
            weights *= pilot.train_weights[sources]
        owners = pilot.patients[train_rows]
        return Stack(
            train_rows=train_rows,
            n_train=n_train,
            test_rows=test_rows,
            n_test=is_test_row.sum(axis=1, dtype=np.int32),
            labels=np.ascontiguousarray(labels),
            weights=weights,
            patients=is_row
            * np.cumsum(np.diff(owners, prepend=owners[:, :1]) != 0, axis=1, dtype=np.int32),
            seeds=self._seeds[span, None]
            + np.uint32(size * 65_537 % 2**32)
            + np.arange(labels.shape[1], dtype=np.uint32),
        )

    @abstractmethod
    def _default_sizes(self, n_pool: int) -> tuple[int, ...]: ...

    @abstractmethod
    def _patients(self, size: int, span: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return each repeat's training patients, and its test patients."""

    @abstractmethod
    def _labellings(
        self, size: int, repeats: range, rows: np.ndarray, n_rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the training rows' labels, and the rows whose sampling weights they carry."""


def design_for(pilot: Pilot, settings: Settings) -> Design:
    return settings.procedure.design(pilot, settings)


def _rows_of(
    patients: np.ndarray, starts: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of each list of patients, padded, and a mask that is false for padding."""
    counts = lengths[patients]
    totals = counts.sum(axis=1)
    is_row = np.arange(totals.max()) < totals[:, None]
    counts = counts.ravel()
    shifts = starts[patients].ravel() - (np.cumsum(counts) - counts)
    rows = np.zeros(is_row.shape, np.uint32)
    rows[is_row] = np.repeat(shifts, counts) + np.arange(totals.sum())
    return rows, is_row
