"""Random forests: a forest to a team, and a tree at a time to each lane.

No tree is stored. The test rows go down a tree while it grows, and a branch that none of them
takes is never grown. Each node's random numbers depend on its path alone, so a row's answer does
not depend on the other test rows.
"""

import math
from typing import NamedTuple

import numpy as np

from gpucurve_kernels.bits import at, below, halves, scramble
from gpucurve_kernels.fits import Answers, Fits, share_out
from gpucurve_kernels.lanes import (
    LANES,
    Array,
    Scalar,
    add_to,
    float32,
    inlined,
    int32,
    int64,
    lane,
    max_of_lanes,
    sync,
    team,
    teams,
    uint64,
)
from gpucurve_kernels.target import Target
from gpucurve_kernels.trees.bins import N_BINS, Binned, best_gini_cut, bin_columns
from gpucurve_kernels.trees.rows import as_columns, between, deal

WHOLE_VOTE = 2**16  # votes are whole numbers, so that their sum is the same in any order
MAX_TREES = 2**31 // WHOLE_VOTE - 1


class Space(NamedTuple):
    """Scratch arrays. `votes` has a leading axis of teams, and the rest of teams and lanes."""

    votes: Array
    packed: Array
    rows: Array
    test_rows: Array
    stack: Array
    features: Array
    sums: Array
    histogram: Array
    occupied: Array


def predict_forest(target: Target, fits: Fits, *, trees: int) -> Answers:
    """Fit forests of Gini trees on bootstrap samples, and predict by their mean class shares.

    Each split looks at the square root of the number of features. Weights are the rows' chances
    of being drawn, as in scikit-learn 1.9.
    """
    xp, lanes = target.xp, target.lanes
    _, max_train, n_features = fits.train.shape
    max_test, n_words = fits.test.shape[1], (fits.n_classes + 1) // 2
    n_teams, arrays = target.scratch(
        fits.n_fits,
        votes=(np.int32, max_test * 2 * n_words),
        packed=(np.int64, lanes, max_train * n_words),
        rows=(np.uint32, lanes, max_train),
        test_rows=(np.uint32, lanes, max_test),
        stack=(np.int64, lanes, min(max_train, max_test) + 1, 5),
        features=(np.uint32, lanes, 2, n_features),
        sums=(np.int64, lanes, 2, n_words),
        histogram=(np.int64, lanes, N_BINS * n_words),
        occupied=(np.uint64, lanes, N_BINS // 64),
    )
    answers = fits.blank_answers(xp)
    target.launch(
        fit_and_predict, n_teams,
        bin_columns(target, fits), fits.n_train, fits.labels, fits.weights, fits.seeds,
        trees, math.isqrt(n_features), tuple(range(n_words)),
        as_columns(xp, fits.test), fits.n_test, answers, Space(**arrays),
    )  # fmt: skip
    return answers


def fit_and_predict(
    binned: Binned,
    n_train: Array,
    labels: Array,
    weights: Array,
    seeds: Array,
    n_trees: int,
    n_tried: int,
    words: tuple[int, ...],
    test: Array,
    n_test: Array,
    answers: Answers,
    spaces: Space,
) -> None:
    """`words` counts the pairs of classes. It is a tuple so that its length is compiled in."""
    s, me, mine = spaces, team(), lane()
    space = Space(
        s[0][me], s[1][me, mine], s[2][me, mine], s[3][me, mine], s[4][me, mine],
        s[5][me, mine], s[6][me, mine], s[7][me, mine], s[8][me, mine],
    )  # fmt: skip
    for feature in range(space.features.shape[1]):
        space.features[0, feature] = feature
    n_subsets, n_labellings, _ = labels.shape
    for task in range(team(), n_subsets * n_labellings, teams()):
        subset, labelling = task // n_labellings, task % n_labellings
        label, weight = labels[subset, labelling], weights[subset, labelling]
        n_rows, heaviest = int64(n_train[subset]), 0.0
        for row in range(lane(), n_rows, LANES):
            heaviest = max(heaviest, weight[row])
        heaviest = max_of_lanes(heaviest)
        columns = Binned(binned.bins[subset], binned.lows[subset], binned.highs[subset])
        forest_key = scramble(uint64(seeds[subset, labelling]) + uint64(1))
        for tree in range(lane(), n_trees, LANES):
            key = scramble(forest_key + uint64(tree))
            n_drawn = bootstrap(key, n_rows, label, weight, heaviest, words, space)
            grow(
                scramble(key), columns, n_drawn, n_tried, words, test[subset], n_test[subset], space
            )
        sync()
        for row in range(lane(), n_test[subset], LANES):
            votes = space.votes[2 * len(words) * row : 2 * len(words) * (row + 1)]
            if labelling == 0:
                share_out(votes, answers.scores[subset, row])
            answers.classes[subset, labelling, row] = take_winner(votes)
        sync()


@inlined
def bootstrap(
    key: Scalar,
    n_rows: int,
    labels: Array,
    weights: Array,
    heaviest: Scalar,
    words: tuple[int, ...],
    space: Space,
) -> int:
    """Draw `n_rows` rows with replacement, by rejection. Return how many different ones came."""
    packed, n_drawn = space.packed, 0
    for row in range(n_rows):
        for word in range(len(words)):
            packed[row * len(words) + word] = 0
    while n_drawn < n_rows:
        key += uint64(1)
        bits = scramble(key)
        row = at(below(bits, n_rows))
        chance = float32(int32(bits & uint64(0x7FFFFF))) * float32(2**-23)
        kept, label = int64(chance * heaviest < weights[row]), int64(labels[row])
        packed[at(row * len(words) + (label >> 1))] += kept << (32 * (label & 1))
        n_drawn += kept
    n_different = 0
    for row in range(n_rows):
        space.rows[at(n_different)] = row
        n_different += packed[at(row * len(words) + (int64(labels[row]) >> 1))] != 0
    return n_different


@inlined
def grow(
    key: Scalar,
    columns: Binned,
    n_rows: int,
    n_tried: int,
    words: tuple[int, ...],
    test: Array,
    n_test: int,
    space: Space,
) -> None:
    """Grow one tree, and add its votes."""
    stack, totals = space.stack, space.sums[0]
    for row in range(n_test):
        space.test_rows[row] = row
    n_waiting = wait(stack, 0, 0, n_rows, 0, n_test, key)
    while n_waiting:
        n_waiting -= 1
        node = stack[n_waiting]
        start, stop, test_start, test_stop = node[0], node[1], node[2], node[3]
        key, rows = uint64(node[4]), space.rows[start:stop]
        total = largest = 0
        for word in range(len(words)):
            both = 0
            for place in range(len(rows)):
                both += space.packed[at(rows[place] * len(words) + word)]
            low, high = halves(both)
            totals[word] = both
            total, largest = total + low + high, max(largest, low, high)
        feature, lower, upper = -1, 0, 0
        if largest < total:
            feature, lower, upper = choose(key, columns.bins, rows, total, n_tried, words, space)
        if feature < 0:
            add_votes(totals, total, words, space.test_rows[test_start:test_stop], space.votes)
            continue
        threshold = between(columns.highs[feature, lower], columns.lows[feature, upper])
        middle = deal(columns.bins[feature], lower, space.rows, start, stop)
        test_middle = deal(test[feature], threshold, space.test_rows, test_start, test_stop)
        left_key, right_key = scramble(key - uint64(1)), scramble(key - uint64(2))
        n_waiting = wait(stack, n_waiting, middle, stop, test_middle, test_stop, right_key)
        n_waiting = wait(stack, n_waiting, start, middle, test_start, test_middle, left_key)


@inlined
def wait(
    stack: Array,
    n_waiting: int,
    start: int,
    stop: int,
    test_start: int,
    test_stop: int,
    key: Scalar,
) -> int:
    """Put a node on the stack if any test row reaches it, and return the stack's height."""
    node = stack[at(n_waiting)]
    node[0], node[1], node[2], node[3] = start, stop, test_start, test_stop
    node[4] = int64(key >> uint64(1))
    return n_waiting + (test_stop > test_start)


@inlined
def choose(
    key: Scalar,
    bins: Array,
    rows: Array,
    total: int,
    n_tried: int,
    words: tuple[int, ...],
    space: Space,
) -> tuple[int, int, int]:
    """Return the best of some random features, or -1, and the bins on either side of its cut.

    As in scikit-learn, the search goes past `n_tried` features only while all were constant.
    """
    features, swaps = space.features[0], space.features[1]
    best, best_cut, n_seen = -1, 0, 0
    while n_seen < len(features) and (n_seen < n_tried or best < 0):
        other = swaps[n_seen] = n_seen + below(
            scramble(key + uint64(n_seen)), len(features) - n_seen
        )
        feature = features[other]
        features[other], features[n_seen] = features[n_seen], feature
        cut = best_gini_cut(
            bins[feature], rows, space.packed, total, words,
            space.sums, space.histogram, space.occupied,
        )  # fmt: skip
        better = cut >> 32 > best_cut >> 32
        best, best_cut = (int64(feature), cut) if better else (best, best_cut)
        n_seen += 1
    for place in range(n_seen):  # undo the shuffle, for the next node
        features[swaps[place]], features[place] = swaps[place], place
    return best, (best_cut >> 16) & 0xFFFF, best_cut & 0xFFFF


@inlined
def add_votes(
    totals: Array, total: int, words: tuple[int, ...], test_rows: Array, votes: Array
) -> None:
    scale = float32(WHOLE_VOTE) / float32(total)
    for word in range(len(words)):
        for half, count in enumerate(halves(totals[word])):
            if count:
                share = int32(float32(count) * scale + float32(0.5))
                for place in range(len(test_rows)):
                    add_to(votes, at((test_rows[place] * len(words) + word) * 2 + half), share)


def take_winner(votes: Array) -> int:
    """Return the most voted class, the lowest in a tie, and clear the votes."""
    winner, most = 0, 0
    for label in range(len(votes)):
        if votes[label] > most:
            winner, most = label, votes[label]
        votes[label] = 0
    return winner
