"""Random forests. A team grows one forest, and each of its lanes grows one tree at a time."""

import math

import numpy as np

from gpucurve_kernels.bits import scramble
from gpucurve_kernels.fits import Fits, Predictions, write_shares
from gpucurve_kernels.lanes import (
    LANES,
    Array,
    int64,
    lane,
    max_of_lanes,
    sum_of_lanes,
    sync,
    team,
    teams,
    uint64,
)
from gpucurve_kernels.target import Target
from gpucurve_kernels.trees.bins import N_BINS, Binned, bin_columns
from gpucurve_kernels.trees.random_tree import Kept, Space, bootstrap, grow
from gpucurve_kernels.trees.rows import as_columns


def predict_forest(target: Target, fits: Fits, *, trees: int) -> Predictions:
    """Fit forests of Gini trees on bootstrap samples, and predict by their mean class shares.

    Each split looks at the square root of the number of features. Weights are the rows' chances
    of being drawn, as in scikit-learn 1.9.
    """
    return _launch(target, fits, trees, n_kept=0)[0]


def keep_forest(target: Target, fits: Fits, trees: int) -> Kept:
    """Grow all of the trees that `predict_forest` would, for one subset under one labelling."""
    return _launch(target, fits, trees, n_kept=trees)[1]


def _launch(target: Target, fits: Fits, trees: int, n_kept: int) -> tuple[Predictions, Kept]:
    xp, lanes = target.xp, target.lanes
    _, max_train, n_features = fits.train.shape
    max_test, n_classes = fits.test.shape[1], fits.n_classes
    n_teams, arrays = target.scratch(
        fits.n_fits,
        votes=(np.int32, max_test * n_classes),
        packed=(np.int64, lanes, max_train),
        rows=(np.uint32, lanes, max_train),
        test_rows=(np.uint32, lanes, max_test),
        stack=(np.int64, lanes, (max_train if n_kept else min(max_train, max_test)) + 1, 6),
        features=(np.uint32, lanes, 2, n_features),
        sums=(np.int64, lanes, 2, n_classes),
        links=(np.uint32, lanes, max_train + 1),
        histogram=(np.int64, lanes, N_BINS),
        occupied=(np.uint64, lanes, N_BINS // 64),
    )
    predictions, shape = fits.blank_predictions(xp), (n_kept, 2 * max_train)
    kept = Kept(
        nodes=xp.zeros((*shape, 2), np.int32),
        thresholds=xp.zeros(shape, np.float32),
        counts=xp.zeros((*shape, n_classes), np.int32),
    )
    target.launch(
        fit_and_predict, n_teams,
        fits.once(bin_columns, target), fits.n_train, fits.labels, fits.weights, fits.seeds,
        trees, math.isqrt(n_features),
        as_columns(xp, fits.test), fits.n_test, predictions, Space(**arrays), kept,
    )  # fmt: skip
    return predictions, kept


def fit_and_predict(
    binned: Binned,
    n_train: Array,
    labels: Array,
    weights: Array,
    seeds: Array,
    n_trees: int,
    n_tried: int,
    test: Array,
    n_test: Array,
    predictions: Predictions,
    spaces: Space,
    kept: Kept,
) -> None:
    s, me, mine = spaces, team(), lane()
    space = Space(
        s[0][me], s[1][me, mine], s[2][me, mine], s[3][me, mine], s[4][me, mine],
        s[5][me, mine], s[6][me, mine], s[7][me, mine], s[8][me, mine], s[9][me, mine],
    )  # fmt: skip
    for feature in range(space.features.shape[1]):
        space.features[0, feature] = feature
    (n_subsets, n_labellings, _), n_classes = labels.shape, space.sums.shape[1]
    n_scored = len(predictions.scores) // n_subsets
    for task in range(team(), n_subsets * n_labellings, teams()):
        subset, labelling = task // n_labellings, task % n_labellings
        label, weight = labels[subset, labelling], weights[subset, labelling]
        n_rows, heaviest, n_used = int64(n_train[subset]), 0.0, 0
        for row in range(lane(), n_rows, LANES):
            heaviest, n_used = max(heaviest, weight[row]), n_used + (weight[row] > 0)
        heaviest, n_used = max_of_lanes(heaviest), sum_of_lanes(n_used)
        columns = Binned(binned.bins[subset], binned.lows[subset], binned.highs[subset])
        forest_key = scramble(uint64(seeds[subset, labelling]) + uint64(1))
        for tree in range(lane(), n_trees, LANES):
            key = scramble(forest_key + uint64(tree))
            n_drawn = bootstrap(key, n_rows, n_used, label, weight, heaviest, space)
            grow(
                scramble(key), columns, n_drawn, n_tried, test[subset], n_test[subset],
                space, kept, tree,
            )  # fmt: skip
        sync()
        for row in range(lane(), n_test[subset], LANES):
            votes = space.votes[n_classes * row : n_classes * (row + 1)]
            if labelling < n_scored:
                write_shares(votes, predictions.scores[subset * n_scored + labelling, row])
            predictions.classes[subset, labelling, row] = take_winner(votes)
        sync()


def take_winner(votes: Array) -> int:
    """Return the most voted class, the lowest in a tie, and clear the votes."""
    winner, most = 0, 0
    for label in range(len(votes)):
        if votes[label] > most:
            winner, most = label, votes[label]
        votes[label] = 0
    return winner
