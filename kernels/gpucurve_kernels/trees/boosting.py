"""Gradient-boosted trees with the log loss, as in scikit-learn's HistGradientBoostingClassifier.

Each round grows one tree for each class or, where two classes are present, one for the second.
A team takes one fit through all its rounds. `boosted_tree` grows the trees.
"""

import numpy as np

from gpucurve_kernels.bits import exp_below_zero
from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.lanes import LANES, Array, crowded, lane, team, teams
from gpucurve_kernels.logits import ABSENT, as_logits, class_logits, class_totals, write_predictions
from gpucurve_kernels.parts import in_parts
from gpucurve_kernels.target import Target
from gpucurve_kernels.trees.bins import N_BINS, Binned, bin_columns
from gpucurve_kernels.trees.boosted_tree import BEST_BIN, ZERO, Kept, Rules, Space, add_values, grow
from gpucurve_kernels.trees.histograms import MOST_ROWS, cells_of_rows
from gpucurve_kernels.trees.rows import as_columns
from gpucurve_kernels.trees.space import LEAF


def most_leaves(rules: Rules, max_rows: int) -> int:
    """Return the most leaves that a tree of up to this many rows can have."""
    # Under `automatic_min_leaf`, no number of rows below 300 gives more leaves than 29 rows do.
    automatic = max(min(max_rows, 29) // 2, max_rows // 20)
    by_rows = max_rows // rules.min_leaf if rules.min_leaf else automatic
    return max(min(rules.max_leaves, by_rows), 1)


def predict_boost(target: Target, fits: Fits, rules: Rules) -> Predictions:
    """Fit and predict."""

    def predict(part: Fits) -> Predictions:
        predictions = part.blank_predictions(target.xp)
        logits = _launch(target, part, rules, keeps=False)[0]
        write_predictions(target.xp, as_logits(logits), predictions, slice(None))
        return predictions

    return in_parts(target, fits, 4 * fits.n_classes * fits.test.shape[1], predict)


def keep_boost(target: Target, fits: Fits, rules: Rules) -> tuple[Array, Kept]:
    """Return each class's starting logit and the trees, for one subset under one labelling."""
    return _starting_logits(target, fits)[0, 0], _launch(target, fits, rules, keeps=True)[1]


def _starting_logits(target: Target, fits: Fits) -> Array:
    return class_logits(target.xp, class_totals(target, fits))


def _binned(target: Target, fits: Fits) -> tuple[Binned, Array]:
    binned = bin_columns(target, fits)
    return binned, cells_of_rows(target.xp, binned.bins, target.lanes)


def _launch(target: Target, fits: Fits, rules: Rules, keeps: bool) -> tuple[Array, Kept]:
    xp, lanes, n_classes = target.xp, target.lanes, fits.n_classes
    if fits.train.shape[1] >= MOST_ROWS:
        raise ArithmeticError(f"Boosting takes under {MOST_ROWS:,} training rows. Give fewer.")
    binned, places = fits.once(_binned, target)
    (_, n_groups, max_train, group_size), max_test = places.shape, fits.test.shape[1]
    max_leaves = most_leaves(rules, max_train)
    n_cells = min(max_train, N_BINS) * group_size
    n_teams, arrays = target.scratch(
        fits.n_fits,
        rows=(np.uint32, lanes, -(-max_train // lanes)),
        test_rows=(np.uint32, lanes, -(-max_test // lanes)),
        spare=(np.uint32, lanes, -(-max(max_train, max_test) // lanes)),
        leaves=(np.int64, lanes, max_leaves, BEST_BIN + 1),
        gains=(np.float32, lanes, max_leaves),
        histograms=(np.int64, max_leaves, n_groups, group_size + n_cells),
        logits=(np.float32, n_classes, max_train),
        odds=(np.float32, n_classes + 2, max_train),
        derivatives=(np.float32, 2, max_train),
        packed=(np.int64, max_train),
        counts=(np.int64, n_cells),
        scores=(np.int32, n_cells),
    )
    space = Space(**arrays, halves=arrays["histograms"].view(np.int32))
    shape = rules.n_rounds * keeps, n_classes, 2 * max_leaves - 1
    kept = Kept(xp.full((*shape, 2), LEAF, np.int32), *xp.zeros((2, *shape), np.float32))
    starts = _starting_logits(target, fits)
    test_logits = xp.empty((*starts.shape, max_test), np.float32)
    test_logits[:] = starts[..., None]
    target.launch(
        boost, n_teams,
        binned, places, fits.n_train, fits.labels, fits.weights, starts, rules,
        as_columns(xp, fits.test), fits.n_test, test_logits, space, kept,
    )  # fmt: skip
    return test_logits, kept


@crowded
def boost(
    binned: Binned,
    places: Array,
    n_train: Array,
    labels: Array,
    weights: Array,
    starts: Array,
    rules: Rules,
    test: Array,
    n_test: Array,
    test_logits: Array,
    spaces: Space,
    kept: Kept,
) -> None:
    """Add all the trees' values to `test_logits`, (n_subsets, n_labellings, n_classes, n_test)."""
    s, me, mine = spaces, team(), lane()
    space = Space(
        s[0][me, mine], s[1][me, mine], s[2][me, mine], s[3][me, mine], s[4][me, mine],
        s[5][me], s[6][me], s[7][me], s[8][me], s[9][me], s[10][me], s[11][me], s[12][me],
    )  # fmt: skip
    n_subsets, n_labellings, n_classes = starts.shape
    for task in range(team(), n_subsets * n_labellings, teams()):
        subset, labelling = task // n_labellings, task % n_labellings
        label, weight = labels[subset, labelling], weights[subset, labelling, : n_train[subset]]
        start, n_present, first = starts[subset, labelling], 0, n_classes
        for group in range(n_classes):
            if start[group] > ABSENT:
                n_present, first = n_present + 1, min(first, group)
            for row in range(lane(), len(weight), LANES):
                space.logits[group, row] = start[group]
        for step in range(rules.n_rounds if n_present > 1 else 0):
            odds_of_classes(space.logits, len(weight), space.odds)
            for group in range(first + (n_present == 2), n_classes):
                if start[group] > ABSENT:
                    n_leaves = grow(
                        binned, subset, places[subset], label, weight, group, rules,
                        test[subset], n_test[subset], space, kept, step,
                    )  # fmt: skip
                    added = test_logits[subset, labelling, group]
                    add_values(n_leaves, group, rules.rate, space, added, kept, step)


def odds_of_classes(logits: Array, n_rows: int, odds: Array) -> None:
    """Fill `Space.odds`. A lane keeps to its own rows."""
    top, total = odds[-1], odds[-2]
    for row in range(lane(), n_rows, LANES):
        top[row], total[row] = ABSENT, ZERO
    for group in range(len(logits)):
        own = logits[group]
        for row in range(lane(), n_rows, LANES):
            top[row] = own[row] if own[row] > top[row] else top[row]
    for group in range(len(logits)):
        own, own_odds = logits[group], odds[group]
        for row in range(lane(), n_rows, LANES):
            own_odds[row] = exp_below_zero(own[row] - top[row])
            total[row] += own_odds[row]
