"""k nearest neighbours. They are found once for a subset, and each labelling only counts votes."""

import math

import numpy as np

from gpucurve_kernels.fits import Fits, Predictions, row_chunks, write_shares
from gpucurve_kernels.lanes import LANES, Array, lane, team, teams
from gpucurve_kernels.target import Target

TIED = 1 + 1e-6  # votes this close differ only by the rounding of their weights


def predict_knn(target: Target, fits: Fits, *, k: int) -> Predictions:
    """Fit and predict. A subset of fewer than `k` rows uses them all.

    Of equally distant rows the first is nearer, and tied votes go to the lowest class.
    """
    xp = target.xp
    n_subsets, max_train, _ = fits.train.shape
    k = min(k, max_train)
    # The origin is a row, not the mean, so that distances of whole-number features tie exactly.
    origin = fits.train[:, :1]
    train = fits.train - origin
    half_norms = xp.einsum("srf,srf->sr", train, train) / 2
    predictions = fits.blank_predictions(xp)
    is_used = fits.weights > 0
    has_new_rows = xp.ones(fits.seeds.shape, np.uint8)
    has_new_rows[:, 1:] = (is_used[:, 1:] != is_used[:, :-1]).any(axis=2)
    for chunk in row_chunks(fits.test.shape[1], target.chunk_bytes // 4, 8 * n_subsets * max_train):
        products = (fits.test[:, chunk] - origin) @ train.swapaxes(1, 2)
        n_tasks = -(-n_subsets * products.shape[1] // target.lanes)
        n_teams, space = target.scratch(
            n_tasks,
            nearest=(np.uint32, target.lanes, k),
            distances=(np.float64, target.lanes, k),
            votes=(np.float64, target.lanes, fits.n_classes),
        )
        target.launch(
            vote, n_teams,
            products, half_norms, has_new_rows, fits.labels, fits.weights, chunk.start,
            fits.only_held_out, predictions, *space.values(),
        )  # fmt: skip
    return predictions


def vote(
    products: Array,
    half_norms: Array,
    has_new_rows: Array,
    labels: Array,
    weights: Array,
    first_row: int,
    only_held_out: bool,
    predictions: Predictions,
    nearest_space: Array,
    distance_space: Array,
    vote_space: Array,
) -> None:
    """Predict a run of test rows, given their inner products with the training rows.

    Each lane takes a test row of its own. It searches for neighbours again only where a labelling
    gives weight to other rows than the one before it, as at the start of an inner fold.
    """
    n_subsets, n_rows, _ = products.shape
    me, n_scored = (team(), lane()), len(predictions.scores) // n_subsets
    nearest, distances, votes = nearest_space[me], distance_space[me], vote_space[me]
    for task in range(team() * LANES + lane(), n_subsets * n_rows, teams() * LANES):
        subset, row = task // n_rows, task % n_rows
        k = 0
        for labelling in range(labels.shape[1]):
            label, weight = labels[subset, labelling], weights[subset, labelling]
            if only_held_out and weight[first_row + row] > 0:
                continue
            if has_new_rows[subset, labelling]:
                k = find_nearest(
                    products[subset, row], half_norms[subset], weight, nearest, distances
                )
            for place in range(k):
                votes[label[nearest[place]]] += weight[nearest[place]]
            if labelling < n_scored:
                write_shares(
                    votes, predictions.scores[subset * n_scored + labelling, first_row + row]
                )
            winner, most = 0, 0.0
            for candidate in range(len(votes)):
                winner = candidate if votes[candidate] > most * TIED else winner
                most = max(most, votes[candidate])
                votes[candidate] = 0.0
            predictions.classes[subset, labelling, first_row + row] = winner


def find_nearest(
    products: Array, half_norms: Array, weights: Array, nearest: Array, distances: Array
) -> int:
    """List the nearest rows that have weight, in order, and return how many were listed.

    Insertion is quick here, since few rows are nearer than the farthest that is listed.
    """
    for place in range(len(distances)):
        distances[place] = math.inf
    farthest, n_listed = math.inf, 0
    for row in range(len(weights)):
        distance = half_norms[row] - products[row]  # half its square, less a constant
        if distance < farthest and weights[row] > 0:
            place = len(nearest) - 1
            while place > 0 and distances[place - 1] > distance:
                nearest[place], distances[place] = nearest[place - 1], distances[place - 1]
                place -= 1
            nearest[place], distances[place] = row, distance
            farthest, n_listed = distances[-1], n_listed + 1
    return min(n_listed, len(nearest))
