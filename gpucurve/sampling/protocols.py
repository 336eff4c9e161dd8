"""The two protocols. Both split by patient, and give each classifier the same subsets.

A *batch* is one training subset with its true labels, its random labellings and its test rows. It
depends on the seed, the size and the repeat alone. A *stack* is a run of batches of one size.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gpucurve.errors import InputError
from gpucurve.sampling.pilot import Pilot
from gpucurve.sampling.streams import Purpose, stream
from gpucurve.settings import Settings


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
    seeds: np.ndarray


class Protocol(ABC):
    """What the protocols share.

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
        if self.settings.metric == "error":
            weights *= pilot.train_weights[sources]
        return Stack(
            train_rows=train_rows,
            n_train=n_train,
            test_rows=test_rows,
            n_test=is_test_row.sum(axis=1, dtype=np.int32),
            labels=np.ascontiguousarray(labels),
            weights=weights,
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


class Resampled(Protocol):
    """Train on some patients and test on all the others.

    Each random labelling covers the whole pilot, so that it gives a whole study under the null
    hypothesis, and the test of significance is exact.
    """

    def __init__(self, pilot: Pilot, settings: Settings) -> None:
        if settings.sizes and settings.sizes[-1] >= pilot.n_patients:
            raise InputError(
                f"Training size {settings.sizes[-1]} leaves none of the {pilot.n_patients} "
                f"patients to test on. Use sizes up to {pilot.n_patients - 1}."
            )
        super().__init__(pilot, settings, pool=np.arange(pilot.n_patients))
        self.truths = np.vstack([pilot.labels, _relabel(pilot, settings)])
        self.counted = _matched(pilot)

    def _default_sizes(self, n_pool: int) -> tuple[int, ...]:
        sizes = {(n_pool * percent + 50) // 100 for percent in (20, 35, 50, 65, 80, 90)}
        return tuple(sorted({min(max(size, 2), n_pool - 1) for size in sizes}))

    def _patients(self, size: int, span: slice) -> tuple[np.ndarray, np.ndarray]:
        return self._draws[size][span, :size], self._draws[size][span, size:]

    def _labellings(
        self, size: int, repeats: range, rows: np.ndarray, n_rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.truths.take(rows, axis=1).swapaxes(0, 1), rows[:, None]


class Paper(Protocol):
    """Hold out a quarter of the patients once, and shuffle each subset's labels between rows."""

    def __init__(self, pilot: Pilot, settings: Settings) -> None:
        self.held_out = _quarter(pilot, settings.seed)
        pool = np.setdiff1d(np.arange(pilot.n_patients), self.held_out)
        if settings.sizes and settings.sizes[-1] > len(pool):
            raise InputError(
                f"Training size {settings.sizes[-1]} exceeds the {len(pool)} patients left after "
                f"the test split. Use sizes up to {len(pool)}, or the resampled protocol."
            )
        super().__init__(pilot, settings, pool)
        self.truths = pilot.labels[None]
        self.counted = np.ones(len(pilot.labels), bool)

    def _default_sizes(self, n_pool: int) -> tuple[int, ...]:
        return tuple(sorted({max((n_pool * sixths + 3) // 6, 2) for sixths in range(1, 7)}))

    def _patients(self, size: int, span: slice) -> tuple[np.ndarray, np.ndarray]:
        train = self._draws[size][span, :size]
        return train, np.tile(self.held_out, (len(train), 1))

    def _labellings(
        self, size: int, repeats: range, rows: np.ndarray, n_rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        sources = np.repeat(rows[:, None], 1 + self.settings.permutations, axis=1)
        for source, repeat, n in zip(sources, repeats, n_rows, strict=True):
            rng = stream(self.settings.seed, Purpose.LABELS, size, repeat)
            source[1:, :n] = rng.permuted(source[1:, :n], axis=1)
        return self.pilot.labels[sources], sources


def protocol_for(pilot: Pilot, settings: Settings) -> Protocol:
    return Paper(pilot, settings) if settings.protocol == "paper" else Resampled(pilot, settings)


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


def _relabel(pilot: Pilot, settings: Settings) -> np.ndarray:
    """Return random labellings that keep each patient's rows grouped as they are.

    Patients of one class exchange classes. Within each of the others, the classes exchange names.
    Shuffling rows instead would let mere likeness between a patient's rows pass for signal.
    """
    rng, n_labellings = stream(settings.seed, Purpose.LABELS), settings.permutations
    has = pilot.class_counts() > 0
    n_present = has.sum(axis=1)
    renamed = np.zeros((n_labellings, *has.shape), np.uint8)
    for count in np.unique(n_present):
        patients, classes = np.nonzero(has & (n_present == count)[:, None])
        groups = classes.reshape(-1, len(classes) if count == 1 else count)
        shuffled = rng.permuted(np.tile(groups, (n_labellings, 1, 1)), axis=2)
        renamed[:, patients, classes] = shuffled.reshape(n_labellings, len(classes))
    return renamed[:, pilot.patients, pilot.labels]


def _matched(pilot: Pilot) -> np.ndarray:
    """Mark as many rows of each of a patient's classes as the patient has of the scarcest.

    Otherwise the true labelling alone would have all the small lesions in one class. Its error
    would vary more than the others', and be the lowest too often.
    """
    counts = pilot.class_counts()
    fewest = np.where(counts > 0, counts, counts.max()).min(axis=1)
    n_matched = fewest * np.count_nonzero(counts, axis=1)  # the classes take turns in the rows
    return np.arange(len(pilot.labels)) < (pilot.starts + n_matched)[pilot.patients]


def _quarter(pilot: Pilot, seed: int) -> np.ndarray:
    """Choose a quarter of the patients, in proportion to each one's rarest class."""
    has, rarest = pilot.class_counts() > 0, pilot.rarest_classes()
    order = stream(seed, Purpose.SPLIT).permutation(pilot.n_patients)
    order = order[np.argsort(rarest[order], kind="stable")]
    n_held = (pilot.n_patients + 2) // 4
    held = set(order[(2 * np.arange(n_held) + 1) * pilot.n_patients // (2 * n_held)])
    for label in range(has.shape[1]):  # a class that is never tested would have no error
        if not has[list(held), label].any():
            held.add(order[has[order, label]][0])
    return np.array(sorted(held), np.int32)
