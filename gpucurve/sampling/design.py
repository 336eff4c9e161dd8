"""A protocol applied to a pilot: who trains and who tests in every batch, and under which labels.

A *batch* is one training subset with its test set. It depends on the seed, the size and the repeat
alone. Every classifier gets the same batches, and no patient is ever on both sides of one.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpucurve.sampling.pilot import Pilot
from gpucurve.sampling.settings import Settings


@dataclass(frozen=True, kw_only=True, eq=False)
class Batches:
    """The same number of repeats at each of several points of a learning curve.

    Attributes
    ----------
    patients : int32, (n_points, n_repeats, n_patients)
        Those who train, followed by those who test.
    n_training, n_testing : int32, (n_points, n_repeats)
        The numbers of those patients.
    train_quotas, test_quotas : (n_points, n_patients, n_classes)
        The rows that are drawn from a patient in either role.
    redraws_test_rows : bool
        Whether each repeat tests on fresh rows. Training rows are always fresh.
    classes : uint8, (n_labellings or 1, n_patients, n_classes)
        The class that each of a patient's classes becomes under each labelling. The first is true.
    shuffles_rows : bool
        Whether the random labellings shuffle the training labels between rows.
    tunes : bool
        If not, classifiers that tune a setting by default hold it at a usual value.
    tested_together : int, (n_patients,), or None
        A number for each group of patients that is held out as a whole, such as a site. The
        threshold for a patient's Dice is then chosen outside its group.
    """

    patients: np.ndarray
    n_training: np.ndarray
    n_testing: np.ndarray
    train_quotas: np.ndarray
    test_quotas: np.ndarray
    redraws_test_rows: bool = True
    classes: np.ndarray
    n_labellings: int = 1
    shuffles_rows: bool = False
    tunes: bool = True
    tested_together: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        patients: np.ndarray,
        sizes: Sequence[int],
        train_quotas: np.ndarray,
        test_quotas: np.ndarray,
    ) -> Self:
        """Return batches with the true labels, in which all who do not train are tested."""
        n_points, n_repeats, n_patients = patients.shape
        n_training = np.repeat(np.array(sizes, np.int32)[:, None], n_repeats, axis=1)
        shape = (n_points, *train_quotas.shape[-2:])
        return cls(
            patients=patients,
            n_training=n_training,
            n_testing=n_patients - n_training,
            train_quotas=np.broadcast_to(train_quotas, shape),
            test_quotas=np.broadcast_to(test_quotas, shape),
            classes=np.tile(np.arange(shape[2], dtype=np.uint8), (1, n_patients, 1)),
        )

    @property
    def n_repeats(self) -> int:
        return self.patients.shape[1]

    def at_points(self, points: Sequence[int]) -> Self:
        by_point = "patients", "n_training", "n_testing", "train_quotas", "test_quotas"
        return replace(self, **{name: getattr(self, name)[[*points]] for name in by_point})

    def first_repeats(self, n_repeats: int) -> Self:
        patients, n_training, n_testing = (
            array[:, :n_repeats] for array in (self.patients, self.n_training, self.n_testing)
        )
        return replace(self, patients=patients, n_training=n_training, n_testing=n_testing)

    @functools.cached_property
    def n_rows(self) -> np.ndarray:
        """The training rows and the test rows of each batch, (2, n_points, n_repeats)."""
        roles = zip((self.train_quotas, self.test_quotas), self._roles(), strict=True)
        return np.array(
            [
                np.take_along_axis(quotas.sum(axis=2)[:, None], self.patients, 2).sum(
                    2, where=plays
                )
                for quotas, plays in roles
            ]
        )

    @functools.cached_property
    def times_tested(self) -> np.ndarray:
        """The number of repeats in which each patient is tested, (n_points, n_patients)."""
        points = zip(self.patients, self._roles()[1], strict=True)
        return np.array([np.bincount(own[tests], minlength=own.shape[1]) for own, tests in points])

    def turns(self, first: np.ndarray) -> np.ndarray:
        """Return which run of its rows each patient gives, counting from each point's `first`.

        Each time that a patient has a role it gives its next rows, so all are used equally often.
        """
        (trains, tests), places = self._roles(), self.patients.argsort(axis=2)
        turns = np.zeros(self.patients.shape, np.int32)
        for plays in (trains, tests) if self.redraws_test_rows else (trains,):
            so_far = np.take_along_axis(plays, places, 2).cumsum(axis=1, dtype=np.int32)
            so_far += first.astype(np.int32)[:, None, None]
            np.copyto(turns, np.take_along_axis(so_far, self.patients, 2), where=plays)
        return turns

    def _roles(self) -> tuple[np.ndarray, np.ndarray]:
        places = np.arange(self.patients.shape[2])
        trains = places < self.n_training[..., None]
        return trains, ~trains & (places < (self.n_training + self.n_testing)[..., None])


@dataclass(frozen=True, kw_only=True, eq=False)
class Design:
    """All the fits of one experiment.

    Attributes
    ----------
    settings : Settings
        With the sizes, repeats and permutations that the protocol chose.
    curve : Batches
        With the true labels, to measure the learning curves.
    signal : Batches or None
        With the true labels and the random ones, for the test of signal.
    """

    pilot: Pilot
    settings: Settings
    curve: Batches
    signal: Batches | None = None

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.settings.sizes or ()

    @property
    def n_fits(self) -> int:
        """The fits of one classifier. The true labelling of the test is not counted again."""
        n_random = self.signal.n_repeats * (self.signal.n_labellings - 1) if self.signal else 0
        return len(self.sizes) * (self.curve.n_repeats + n_random)

    @property
    def rows_per_patient(self) -> float:
        """The mean number of training rows from a patient."""
        return float(self.curve.train_quotas[0].sum(axis=1).mean())
