"""Cut each feature into bins, once for a subset."""

from typing import NamedTuple

import numpy as np

from gpucurve_kernels.fits import Fits
from gpucurve_kernels.lanes import LANES, Array, lane, team, teams
from gpucurve_kernels.target import Target
from gpucurve_kernels.trees.rows import sorted_columns

N_BINS = 256


class Binned(NamedTuple):
    """Each row's bin, (..., n_features, n_rows), and each bin's value range, (..., N_BINS)."""

    bins: Array
    lows: Array
    highs: Array


def bin_columns(target: Target, fits: Fits) -> Binned:
    """Give each distinct value a bin. If there are too many, each bin takes equally many."""
    xp = target.xp
    _, order, values = sorted_columns(xp, fits)
    n_subsets, n_features, _ = order.shape
    extremes = xp.empty((2, n_subsets, n_features, N_BINS), np.float32)
    binned = Binned(xp.empty(order.shape, np.uint8), extremes[0], extremes[1])
    n_teams = target.n_teams(-(-n_subsets * n_features // target.lanes))
    target.launch(fill_bins, n_teams, order, values, fits.n_train, binned)
    return binned


def fill_bins(order: Array, values: Array, n_train: Array, binned: Binned) -> None:
    n_subsets, n_features, _ = order.shape
    for task in range(team() * LANES + lane(), n_subsets * n_features, teams() * LANES):
        subset, feature = task // n_features, task % n_features
        value, n_distinct = values[subset, feature], 1
        for place in range(1, n_train[subset]):
            n_distinct += value[place] > value[place - 1]
        distinct, current = 0, -1
        for place in range(n_train[subset]):
            distinct += place > 0 and value[place] > value[place - 1]
            number = distinct * N_BINS // max(n_distinct, N_BINS)
            if number != current:
                binned.lows[subset, feature, number], current = value[place], number
            binned.highs[subset, feature, number] = value[place]
            binned.bins[subset, feature, order[subset, feature, place]] = number
