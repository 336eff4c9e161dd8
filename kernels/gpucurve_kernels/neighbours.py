"""k nearest neighbours: found once for a subset, so that a labelling costs only its votes."""

import math

import numpy as np

from gpucurve_kernels.fits import Fits, Predictions, row_chunks, share_out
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
    # Distances are taken about a row, not the mean, so that whole-number features tie exactly.
    origin = fits.train[:, :1]
    train = fits.train - origin
    half_norms = xp.einsum("srf,srf->sr", train, train) / 2
    predictions = fits.blank_predictions(xp)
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
            products, half_norms, fits.n_train, fits.labels, fits.weights, chunk.start, predictions,
            *space.values(),
        )  # fmt: skip
    return predictions


def vote(
    products: Array,
    half_norms: Array,
    n_train: Array,
    labels: Array,
    weights: Array,
    first_row: int,
    predictions: Predictions,
    nearest_space: Array,
    distance_space: Array,
    vote_space: Array,
) -> None:
    """Answer for a run of test rows, given their inner products with the training rows.

    Each lane takes a test row of its own.
    """
    n_subsets, n_rows, _ = products.shape
    me = team(), lane()
    nearest, distances, votes = nearest_space[me], distance_space[me], vote_space[me]
    for task in range(team() * LANES + lane(), n_subsets * n_rows, teams() * LANES):
        subset, row = task // n_rows, task % n_rows
        k = min(len(nearest), n_train[subset])
        find_nearest(products[subset, row], half_norms[subset], n_train[subset], nearest, distances)
        for labelling in range(labels.shape[1]):
            label, weight = labels[subset, labelling], weights[subset, labelling]
            for place in range(k):
                votes[label[nearest[place]]] += weight[nearest[place]]
            if labelling == 0:
                share_out(votes, predictions.scores[subset, first_row + row])
            winner, most = 0, 0.0
            for candidate in range(len(votes)):
                winner = candidate if votes[candidate] > most * TIED else winner
                most = max(most, votes[candidate])
                votes[candidate] = 0.0
            predictions.classes[subset, labelling, first_row + row] = winner


def find_nearest(
    products: Array, half_norms: Array, n_train: int, nearest: Array, distances: Array
) -> None:
    """Keep the nearest rows in order, by insertion: few rows get past the first test."""
    distances[:] = math.inf
    farthest = math.inf
    for row in range(n_train):
        distance = half_norms[row] - products[row]  # half its square, less a constant
        if distance < farthest:
            place = len(nearest) - 1
            while place > 0 and distances[place - 1] > distance:
                nearest[place], distances[place] = nearest[place - 1], distances[place - 1]
                place -= 1
            nearest[place], distances[place] = row, distance
            farthest = distances[-1]
