"""One of a forest's trees, grown by one lane.

In a study no tree is stored. The test rows go down a tree while it grows, and a branch that none
of them takes is never grown. Each node's random numbers depend on its path alone, so a row's answer
does not depend on the other test rows.
"""

from typing import NamedTuple

from gpucurve_kernels.bits import at, halves, random_below, scramble
from gpucurve_kernels.lanes import Array, Scalar, add_to, float32, inlined, int32, int64, uint64
from gpucurve_kernels.trees.bins import Binned
from gpucurve_kernels.trees.gini import best_cut_many_classes, best_cut_two_classes
from gpucurve_kernels.trees.rows import midpoint, split_rows
from gpucurve_kernels.trees.space import CHILD, FEATURE

WHOLE_VOTE = 2**16  # votes are whole numbers, so that their sum is the same in any order


class Space(NamedTuple):
    """Scratch arrays. `votes` has a leading axis of teams, and the rest of teams and lanes."""

    votes: Array
    packed: Array
    rows: Array
    test_rows: Array
    stack: Array
    features: Array
    sums: Array
    links: Array
    histogram: Array
    occupied: Array


class Kept(NamedTuple):
    """Whole trees, along the first axis: `nodes` as in `space`, and their class `counts`."""

    nodes: Array
    thresholds: Array
    counts: Array


@inlined
def bootstrap(
    key: Scalar,
    n_rows: int,
    n_wanted: int,
    labels: Array,
    weights: Array,
    heaviest: Scalar,
    space: Space,
) -> int:
    """Draw `n_wanted` rows with replacement, by rejection. Return how many of them differ."""
    packed, n_drawn = space.packed, 0
    for row in range(n_rows):
        packed[row] = 0
    while n_drawn < n_wanted:
        key += uint64(1)
        bits = scramble(key)
        row = at(random_below(bits, n_rows))
        chance = float32(int32(bits & uint64(0x7FFFFF))) * float32(2**-23)
        kept = int64(chance * heaviest < weights[row])
        packed[row] += kept
        n_drawn += kept
    n_different, has_two = 0, space.sums.shape[1] == 2
    for row in range(n_rows):  # pack each row's count with its class, in the form that `gini` takes
        count, shift = packed[row], 32 * int64(labels[row] & 1)
        packed[row] = count << shift if has_two else count | int64(labels[row]) << 32
        space.rows[at(n_different)] = row
        n_different += count != 0
    return n_different


@inlined
def grow(
    key: Scalar,
    columns: Binned,
    n_rows: int,
    n_tried: int,
    test: Array,
    n_test: int,
    space: Space,
    kept: Kept,
    tree: int,
) -> None:
    """Grow one tree, and add its votes. If `kept` has room for trees, this is number `tree`."""
    stack, totals, is_kept = space.stack, space.sums[0], len(kept.nodes) > 0
    for row in range(n_test):
        space.test_rows[row] = row
    n_waiting = push_node(stack, 0, 0, n_rows, 0, n_test, key, 0, is_kept)
    n_nodes = 1
    while n_waiting:
        n_waiting -= 1
        node = stack[n_waiting]
        start, stop, test_start, test_stop = node[0], node[1], node[2], node[3]
        key, rows = uint64(node[4]), space.rows[start:stop]
        total, largest = count_classes(rows, space.packed, totals)
        feature, lower, upper = -1, 0, 0
        if largest < total:
            feature, lower, upper = choose_split(key, columns.bins, rows, n_tried, space)
        number = node[5]
        if is_kept:
            kept.nodes[tree, number, FEATURE], kept.nodes[tree, number, CHILD] = feature, n_nodes
            for label in range(len(totals)):
                kept.counts[tree, number, label] = totals[label]
        if feature < 0:
            add_votes(totals, total, space.test_rows[test_start:test_stop], space.votes)
            continue
        threshold = midpoint(columns.highs[feature, lower], columns.lows[feature, upper])
        if is_kept:
            kept.thresholds[tree, number] = threshold
        middle = split_rows(columns.bins[feature], lower, space.rows, start, stop)
        test_middle = split_rows(test[feature], threshold, space.test_rows, test_start, test_stop)
        left_key, right_key = scramble(key - uint64(1)), scramble(key - uint64(2))
        n_waiting = push_node(
            stack, n_waiting, middle, stop, test_middle, test_stop, right_key, n_nodes + 1, is_kept
        )
        n_waiting = push_node(
            stack, n_waiting, start, middle, test_start, test_middle, left_key, n_nodes, is_kept
        )
        n_nodes += 2


@inlined
def push_node(
    stack: Array,
    n_waiting: int,
    start: int,
    stop: int,
    test_start: int,
    test_stop: int,
    key: Scalar,
    number: int,
    is_kept: bool,
) -> int:
    """Push a node if trees are kept or a test row reaches it. Return the stack's new height."""
    node = stack[at(n_waiting)]
    node[0], node[1], node[2], node[3] = start, stop, test_start, test_stop
    node[4], node[5] = int64(key >> uint64(1)), number
    return n_waiting + (is_kept or test_stop > test_start)


@inlined
def choose_split(
    key: Scalar,
    bins: Array,
    rows: Array,
    n_tried: int,
    space: Space,
) -> tuple[int, int, int]:
    """Return the best of some random features, and the bins beside its cut; -1 if none splits.

    As in scikit-learn, the search goes past `n_tried` features only while all were constant.
    """
    features, swaps = space.features[0], space.features[1]
    totals, histogram, occupied = space.sums[0], space.histogram, space.occupied
    best, best_cut, n_seen = -1, 0, 0
    while n_seen < len(features) and (n_seen < n_tried or best < 0):
        other = swaps[n_seen] = n_seen + random_below(
            scramble(key + uint64(n_seen)), len(features) - n_seen
        )
        feature = features[other]
        features[other], features[n_seen] = features[n_seen], feature
        if len(totals) == 2:
            cut = best_cut_two_classes(
                bins[feature], rows, space.packed, totals, histogram, occupied
            )
        else:
            left, links = space.sums[1], space.links
            cut = best_cut_many_classes(
                bins[feature], rows, space.packed, totals, left, links, histogram, occupied
            )
        better = cut >> 32 > best_cut >> 32
        best, best_cut = (int64(feature), cut) if better else (best, best_cut)
        n_seen += 1
    for place in range(n_seen):  # undo the shuffle, for the next node
        features[swaps[place]], features[place] = swaps[place], place
    return best, (best_cut >> 16) & 0xFFFF, best_cut & 0xFFFF


@inlined
def count_classes(rows: Array, packed: Array, totals: Array) -> tuple[int, int]:
    """Fill `totals`, and return their sum and the largest."""
    if len(totals) == 2:
        both = 0
        for place in range(len(rows)):
            both += packed[rows[place]]
        totals[0], totals[1] = low, high = halves(both)
        return low + high, max(low, high)
    total = largest = 0
    for label in range(len(totals)):
        totals[label] = 0
    for place in range(len(rows)):
        count, label = halves(packed[rows[place]])
        totals[at(label)] += count
        total, largest = total + count, max(largest, totals[at(label)])
    return total, largest


@inlined
def add_votes(totals: Array, total: int, test_rows: Array, votes: Array) -> None:
    scale = float32(WHOLE_VOTE) / float32(total)
    for label in range(len(totals)):
        if totals[label]:
            share = int32(float32(totals[label]) * scale + float32(0.5))
            for place in range(len(test_rows)):
                add_to(votes, at(test_rows[place] * len(totals) + label), share)
