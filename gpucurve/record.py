"""What a study did and measured: all that its answers are worked out from."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from gpucurve.settings import Settings


@dataclass(frozen=True, kw_only=True, eq=False)
class Counts:
    """All that a study measured.

    Attributes
    ----------
    tested : int32, (n_sizes, n_repeats, n_labellings, n_classes)
        The test rows of each class. Labelling 0 is the true one.
    missed : int32, (n_classifiers, n_sizes, n_repeats, n_labellings, n_classes)
        Those that were answered wrongly.
    confusion : float64, (n_classifiers, n_sizes, n_patients, n_classes, n_classes)
        Each test patient's rows by true and by predicted class, under the true labels. Rows carry
        their sampling weights, and the repeats are summed.
    """

    tested: np.ndarray
    missed: np.ndarray
    confusion: np.ndarray


class EngineUse(TypedDict):
    """The sizes at which one engine ran a classifier, and why it was that engine."""

    engine: str
    reason: str
    sizes: list[int]


@dataclass(frozen=True, kw_only=True, eq=False)
class Record:
    """A finished study. No feature value and no patient's ID is in it.

    Attributes
    ----------
    engine : str
        The engine that was named or, for ``auto``, that did the most fits.
    engines : dict
        For each classifier, in the order of the counts.
    rows_per_patient : float
        The mean number of training rows from a patient.
    fingerprint : str
        A hash of the rows, classifiers and settings that decide the counts.
    """

    settings: Settings
    counts: Counts
    engine: str
    engines: dict[str, list[EngineUse]]
    class_names: list[str]
    n_patients: int
    n_rows: int
    n_features: int
    rows_per_patient: float
    notes: list[str]
    fingerprint: str
