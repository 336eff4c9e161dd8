"""k nearest neighbours. They are found once for a subset, and each labelling only counts votes."""

import math

import numpy as np

from gpucurve_kernels.bits import at
from gpucurve_kernels.fits import Fits, Predictions, row_chunks, write_shares
from gpucurve_kernels.lanes import LANES, Array, lane, team, teams
from gpucurve_kernels.target import Target

TIED = 1 + 1e-6  # votes this close differ only by the rounding of their weights
RUN = 32  # of training rows, which are passed over together if none of them is near
TILE_ROWS = 128  # the fewest test rows for which a matrix product is efficient


def predict_knn(target: Target, fits: Fits, *, k: int) -> Predictions:
    """Fit and predict. A subset of fewer than `k` rows uses them all.

    Of equally distant rows the first is nearer, and tied votes go to the lowest class. Neighbours
    are searched for again only where a labelling gives weight to other rows than the one before
    it, as at the start of an inner fold.
    """
    xp = target.xp
    n_subsets, max_train, _ = fits.train.shape
    train, origin = fits.once(_extended_rows, target)
    is_used = fits.weights > 0
    is_new = (is_used[:, 1:] != is_used[:, :-1]).any(axis=(0, 2))
    is_new = np.concatenate([[True], target.to_host(is_new)])
    searches = xp.asarray(is_new.cumsum() - 1)
    is_used = xp.ascontiguousarray(is_used[:, xp.asarray(np.flatnonzero(is_new))])
    predictions, tile_bytes = fits.blank_predictions(xp), target.tile_bytes()
    n_columns = min(max(tile_bytes // (8 * TILE_ROWS), RUN), max_train)
    for chunk in row_chunks(fits.test.shape[1], tile_bytes, 8 * n_subsets * n_columns):
        test = _with_ones(xp, origin - fits.test[:, chunk])
        shape = (*test.shape[:2], is_used.shape[1], min(k, max_train))
        nearest, distances = xp.zeros(shape, np.uint32), xp.full(shape, np.inf)
        n_tasks = -(-n_subsets * test.shape[1] // target.lanes)
        for start in range(0, max_train, n_columns):
            target.launch(
                find_nearest, target.n_teams(n_tasks),
                test @ train[:, :, start : start + n_columns], start, chunk.start,
                is_used, fits.only_held_out, nearest, distances,
            )  # fmt: skip
        n_teams, space = target.scratch(n_tasks, votes=(np.float64, target.lanes, fits.n_classes))
        target.launch(
            vote, n_teams,
            nearest, distances, searches, fits.labels, fits.weights, chunk.start,
            predictions, space["votes"],
        )  # fmt: skip
    return predictions


def _extended_rows(target: Target, fits: Fits) -> tuple[Array, Array]:
    """Return the training rows as columns, each ending in half its squared length, and the origin.

    The origin is a row, not the mean, so that distances of whole-number features tie exactly.
    """
    xp, (n_subsets, max_train, n_features) = target.xp, fits.train.shape
    origin, extended = fits.train[:, :1], xp.empty((n_subsets, max_train, n_features + 1))
    rows = xp.subtract(fits.train, origin, out=extended[..., :-1])
    extended[..., -1] = xp.einsum("srf,srf->sr", rows, rows) / 2
    columns = extended.swapaxes(1, 2)
    # With few features, BLAS is much quicker if they are laid out this way.
    return columns.copy() if n_features < TILE_ROWS else columns, origin


def _with_ones(xp: Array, rows: Array) -> Array:
    return xp.concatenate([rows, xp.ones((*rows.shape[:2], 1))], axis=2)


def find_nearest(
    tile: Array,
    first_train: int,
    first_test: int,
    is_used: Array,
    only_held_out: bool,
    nearest: Array,
    distances: Array,
) -> None:
    """Add a run of training rows to the lists of neighbours. Each lane takes its own test row.

    Parameters
    ----------
    tile : (n_subsets, n_test, n_train)
        Half the squared distances, less a constant for each test row.
    is_used : bool, (n_subsets, n_searches, max_train)
    nearest, distances : (n_subsets, n_test, n_searches, k)
        In order. A place that no row has taken has an infinite distance.
    """
    n_subsets, n_rows, n_searches, _ = nearest.shape
    for task in range(team() * LANES + lane(), n_subsets * n_rows, teams() * LANES):
        subset, row = task // n_rows, task % n_rows
        for search in range(n_searches):
            if not (only_held_out and is_used[subset, search, first_test + row]):
                insert_nearer(
                    tile[subset, row], first_train, is_used[subset, search],
                    nearest[subset, row, search], distances[subset, row, search],
                )  # fmt: skip


def insert_nearer(
    found: Array, first_row: int, is_used: Array, nearest: Array, distances: Array
) -> None:
    """Insertion is quick here, since few rows are nearer than the farthest that is listed."""
    farthest = distances[-1]
    for start in range(0, len(found), RUN):
        run, has_nearer = found[start : start + RUN], False
        for place in range(len(run)):
            has_nearer |= run[place] < farthest
        for place in range(len(run) if has_nearer else 0):
            distance, row = run[place], at(first_row + start + place)
            if distance < farthest and is_used[row]:
                rank = len(nearest) - 1
                while rank > 0 and distances[rank - 1] > distance:
                    nearest[rank], distances[rank] = nearest[rank - 1], distances[rank - 1]
                    rank -= 1
                nearest[rank], distances[rank] = row, distance
                farthest = distances[-1]


def vote(
    nearest: Array,
    distances: Array,
    searches: Array,
    labels: Array,
    weights: Array,
    first_test: int,
    predictions: Predictions,
    vote_space: Array,
) -> None:
    """Predict a run of test rows. `searches` says which list of neighbours each labelling has."""
    n_subsets, n_rows, _, k = nearest.shape
    votes, n_scored = vote_space[team(), lane()], len(predictions.scores) // n_subsets
    for task in range(team() * LANES + lane(), n_subsets * n_rows, teams() * LANES):
        subset, row = task // n_rows, task % n_rows
        for labelling in range(labels.shape[1]):
            label, weight = labels[subset, labelling], weights[subset, labelling]
            listed = nearest[subset, row, searches[labelling]]
            found = distances[subset, row, searches[labelling]]
            if found[0] == math.inf:
                continue  # the row is not held out
            for rank in range(k):
                votes[label[listed[rank]]] += weight[listed[rank]] if found[rank] < math.inf else 0
            if labelling < n_scored:
                scores = predictions.scores[subset * n_scored + labelling, first_test + row]
                write_shares(votes, scores)
            winner, most = 0, 0.0
            for candidate in range(len(votes)):
                winner = candidate if votes[candidate] > most * TIED else winner
                most = max(most, votes[candidate])
                votes[candidate] = 0.0
            predictions.classes[subset, labelling, first_test + row] = winner
