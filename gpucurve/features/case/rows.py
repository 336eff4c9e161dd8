"""The result of measuring one case."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from gpucurve.features.case.appearance import Appearance


@dataclass(frozen=True, kw_only=True)
class CaseRows:
    """The rows that one case gives.

    Attributes
    ----------
    features : dict of str to ndarray, (n_rows,)
    labels : ndarray of int, (n_rows,)
        Each row's index in the cohort's classes.
    weights : ndarray of float, (n_rows,)
        How many of the case's pixels or regions each row stands for.
    coordinates : ndarray of int, (n_rows, 3), or None
        The slice, row and column at which each row begins, in the first image as it is stored.
    pixel_counts : Counter
        How many pixels the case has, and how many of them were left out for each reason.
    thumbnail : str or None
        A JPEG picture in base64.
    appearance : Appearance or None
    """

    features: dict[str, np.ndarray]
    labels: np.ndarray
    weights: np.ndarray
    coordinates: np.ndarray | None = None
    pixel_counts: Counter[str] = field(default_factory=Counter)
    thumbnail: str | None = None
    appearance: "Appearance | None" = None
