"""Single trees, each grown by one team: the unpruned entropy tree and C4.5."""

import numpy as np

from gpucurve_kernels.fits import Fits, Predictions, write_shares
from gpucurve_kernels.lanes import LANES, Array, crowded, int64, lane, sync, team, teams
from gpucurve_kernels.target import Target
from gpucurve_kernels.trees.branches import leaf_of
from gpucurve_kernels.trees.growth import grow
from gpucurve_kernels.trees.pruning import prune, tally_leaves
from gpucurve_kernels.trees.rows import as_columns, sorted_columns
from gpucurve_kernels.trees.space import LABEL, Rules, Space, allocate, c45_rules, own_space


def predict_tree(target: Target, fits: Fits) -> Predictions:
    """Fit trees by information gain until their leaves are pure, and predict."""
    return fit_trees(target, fits, Rules(c45=False))[0]


def predict_c45(target: Target, fits: Fits, *, min_leaf: float, confidence: float) -> Predictions:
    """Fit and prune C4.5 trees, and predict."""
    return fit_trees(target, fits, c45_rules(min_leaf, confidence))[0]


def fit_trees(target: Target, fits: Fits, rules: Rules) -> tuple[Predictions, Space]:
    """Return the predictions, and the space that holds each team's last tree."""
    xp = target.xp
    _, max_train, n_features = fits.train.shape
    columns, order, tied = fits.once(_sorted, target)
    n_teams, spaces = allocate(
        target, fits.n_fits, max_train, n_features, fits.n_classes, 2 * max_train
    )
    predictions = fits.blank_predictions(xp)
    target.launch(
        fit_and_predict, n_teams,
        columns, order, tied, fits.n_train, fits.labels, fits.weights, rules,
        as_columns(xp, fits.test), fits.n_test, predictions, spaces,
    )  # fmt: skip
    return predictions, spaces


def _sorted(target: Target, fits: Fits) -> tuple[Array, Array, Array]:
    """Return the columns, the rows in each one's order, and whether each has equal values."""
    columns, order, values = sorted_columns(target.xp, fits)
    tied = ((values[..., 1:] == values[..., :-1]) & (values[..., 1:] < np.inf)).any(axis=2)
    return columns, order, tied


@crowded
def fit_and_predict(
    columns: Array,
    order: Array,
    tied: Array,
    n_train: Array,
    labels: Array,
    weights: Array,
    rules: Rules,
    test: Array,
    n_test: Array,
    predictions: Predictions,
    spaces: Space,
) -> None:
    space = own_space(spaces)
    n_subsets, n_labellings, _ = labels.shape
    n_scored = len(predictions.scores) // n_subsets
    for task in range(team(), n_subsets * n_labellings, teams()):
        subset, labelling = task // n_labellings, task % n_labellings
        label, weight = labels[subset, labelling], weights[subset, labelling]
        n_rows = int64(n_train[subset])
        n_nodes = grow(
            columns[subset], order[subset], tied[subset], n_rows, label, weight,
            rules, space, None, None,
        )  # fmt: skip
        if rules.confidence and n_nodes > 1:
            prune(columns[subset], n_rows, label, weight, n_nodes, rules, space, None)
        if labelling < n_scored:
            tally_leaves(columns[subset], n_rows, label, weight, n_nodes, space, None)
        sync()
        for row in range(lane(), n_test[subset], LANES):
            leaf = leaf_of(0, test[subset], row, space.nodes, space.thresholds, None)
            predictions.classes[subset, labelling, row] = space.nodes[leaf, LABEL]
            if labelling < n_scored:
                scores = predictions.scores[subset * n_scored + labelling, row]
                write_shares(space.tallies[leaf], scores)
        sync()
