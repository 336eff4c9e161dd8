"""Ask the features whether those who are taken for different patients are too much alike.

The thresholds are set so that public tables of independent patients stay below them, whole or as
pilots. docs/tables.md gives the rates that were measured.
"""

from typing import NamedTuple

import numpy as np

from gpucurve.io.tables.patient_points import MOST_SAMPLED, PatientPoints, evenly_spaced, ranks_of


class Threshold(NamedTuple):
    """The share of pairs in which one kind of distance must be the smaller, and how surely."""

    share: float
    n_standard_errors: float


# A column that is itself a feature may join rows that are alike for some other reason.
OF_AN_ID, OF_A_FEATURE, OF_RUNS = Threshold(0.7, 3.5), Threshold(0.9, 5), Threshold(0.75, 4.5)
FEWEST_POINTS = 12
FEWEST_COPIES, LEAST_COPIED_SHARE = 8, 0.25
# Below this much information, as in a few grades and flags, different patients have equal rows.
FEWEST_BITS = 22
N_PROBES, LEAST_PAIRED_SHARE = 128, 0.6
LONGEST_RUN, WINDOW, FEWEST_IN_WINDOW = 12, 60, 5
LEAST_SURPRISE = 14  # the logarithm of odds of about a million to one


def sign_of_repeats(points: PatientPoints) -> str | None:
    """Return a sentence on why the points cannot all be different patients, or None."""
    if len(points) < FEWEST_POINTS:
        return None
    return _copies(points) or _near_copies(points) or _runs(points) or _neighbours(points)


def are_alike(points: PatientPoints, groups: np.ndarray, column: str) -> bool:
    """Whether the points of a group are closer than those of groups with successive codes.

    `groups` has a code for each patient, or -1. `column` is where the codes are from.
    """
    is_used, threshold = np.array(points.feature_names) != column, OF_AN_ID
    if not is_used.all():
        # Coarse features often go with each other, so a feature is judged by the fine ones alone.
        is_used, threshold = is_used & points.is_fine, OF_A_FEATURE
        if is_used.sum() < 3:
            return False
    codes, residuals = groups[points.patients], points.residuals[:, is_used]
    order = np.random.default_rng(0).permutation(np.flatnonzero(codes >= 0))
    order = order[np.argsort(codes[order], kind="stable")]
    codes = codes[order]
    inside = np.flatnonzero(codes[1:] == codes[:-1])
    a_group_on = np.arange(len(order)) + np.bincount(codes)[codes]
    across = np.flatnonzero(a_group_on < len(order))
    return _are_closer(
        _distances(residuals, order[inside], order[inside + 1]),
        _distances(residuals, order[across], order[a_group_on[across]]),
        threshold,
    )


def _copies(points: PatientPoints) -> str | None:
    """Look for rows that were entered more than once."""
    originals = points.originals
    copies = np.flatnonzero(originals != np.arange(len(points)))
    share = (np.bincount(originals)[originals] > 1).mean()
    if len(copies) < FEWEST_COPIES or share < LEAST_COPIED_SHARE:
        return None
    # Coarse rows are equal by chance too, unless they hold much or the equal ones are adjacent.
    are_fine = np.count_nonzero(points.is_fine) >= min(len(points.ties), 3) > 1
    hold_much = len(copies) >= 0.48 * len(points) and -np.log2(points.ties).sum() >= FEWEST_BITS
    if not (are_fine or hold_much or _are_copies_adjacent(points)):
        return None
    return (
        f"{len(copies):,} of the {len(points):,} have exactly the features of an earlier one, as "
        f"{points.name(copies[0])} has those of {points.name(originals[copies[0]])}."
    )


def _are_copies_adjacent(points: PatientPoints) -> bool:
    """Whether equal points follow each other more often than chance or sorting would make them."""
    originals = points.originals
    chance = ((np.bincount(originals) / len(points)) ** 2).sum()
    is_repeat = originals[1:] == originals[:-1]
    if is_repeat.sum() < FEWEST_POINTS or is_repeat.mean() < LEAST_COPIED_SHARE + 2 * chance:
        return False
    # A table is sorted if some feature only rises, or only falls, within each class.
    order = np.argsort(points.labels, kind="stable")
    steps = np.diff(points.values[order], axis=0)[np.diff(points.labels[order]) == 0]
    return not ((steps > 0).any(axis=0) != (steps < 0).any(axis=0)).any()


def _near_copies(points: PatientPoints) -> str | None:
    """Look for tight groups in any order: a few close companions, and then a wide gap."""
    distinct = np.flatnonzero(points.originals == np.arange(len(points)))
    residuals = points.fine_residuals[distinct]
    n_points, n_features = residuals.shape
    if n_features < 2 or n_points < FEWEST_POINTS:
        return None
    probes = evenly_spaced(np.arange(n_points), N_PROBES)
    gaps, nearest = _widest_gaps(residuals, probes)
    # Chance leaves wider gaps among few points, and in few dimensions.
    share = np.mean(gaps >= 0.5 + 60 / (n_points * min(n_features, 4)))
    if share < LEAST_PAIRED_SHARE:
        return None
    first, second = sorted(distinct[[probes[gaps.argmax()], nearest[gaps.argmax()]]])
    return (
        f"{share:.0%} of them have near-copies, as {points.name(first)} has in "
        f"{points.name(second)}."
    )


def _widest_gaps(values: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the widest gap between each probe's near neighbours, and its nearest neighbour.

    Among independent points, the distances to the first, second and further neighbours grow
    smoothly. A gap in their logarithms is measured against the rest of the way to the median.
    """
    n_near, lengths, gaps, nearest = min(len(values) // 6, 500), (values**2).sum(axis=1), [], []
    for some in np.array_split(probes, -(-len(probes) * len(values) // 2**22)):
        squares = (lengths[some, None] - 2 * values[some] @ values.T + lengths).clip(1e-12)
        medians = np.log(np.median(evenly_spaced(squares.T), axis=0))[:, None] / 2
        squares[np.arange(len(some)), some] = np.inf
        near = np.log(np.sort(np.partition(squares, n_near)[:, : n_near + 1])) / 2
        gaps.append((np.diff(near) / ((medians - near[:, 1:]).clip(0) + 0.3)).max(axis=1))
        nearest.append(squares.argmin(axis=1))
    return np.concatenate(gaps), np.concatenate(nearest)


def _runs(points: PatientPoints) -> str | None:
    """Look for a fixed number of rows from each patient, one after the other."""
    if points.fine_residuals.shape[1] < 2:
        return None
    for n_points in sorted({min(len(points), it) for it in (2 * WINDOW, MOST_SAMPLED)}):
        before = np.arange(n_points - 1)
        steps = _distances(points.fine_residuals, before, before + 1)
        for length in range(2, min(LONGEST_RUN, n_points // 6) + 1):
            is_last = before % length == length - 1
            if _are_closer(steps[~is_last], steps[is_last], OF_RUNS):
                return (
                    f"They come in runs of {length} that are much alike, such as "
                    f"{points.name(0)} to {points.name(length - 1)}."
                )
    return None


def _neighbours(points: PatientPoints) -> str | None:
    """Count the points whose nearest neighbour in their class is within two places of them."""
    if points.fine_residuals.shape[1] < 3:
        return None
    n_points, expected = 0, 0.0
    pairs: list[tuple[int, int]] = []
    for window in _windows(points.labels[:MOST_SAMPLED]):
        nearest = window[_nearest_by_rank(points.fine_residuals[window])]
        is_adjacent = abs(nearest - window) <= 2
        pairs += zip(window[is_adjacent], nearest[is_adjacent], strict=True)
        n_points += len(window)
        expected += ((abs(window[:, None] - window) <= 2).sum() - len(window)) / (len(window) - 1)
    if not expected or len(pairs) - expected < (n_points - expected) / 2:
        return None
    share, chance = min(len(pairs) / n_points, 0.999), expected / n_points
    # By Chernoff's bound, the exponential of minus this is the most that chance explains.
    surprise = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
    if n_points * surprise < LEAST_SURPRISE:
        return None
    first, second = min(pairs)
    return (
        f"For {share:.0%} of them, the most similar one is at most two places away, as "
        f"{points.name(first)} is from {points.name(second)}. Chance would give {chance:.0%}."
    )


def _windows(labels: np.ndarray) -> list[np.ndarray]:
    """Cut the points of each class, in their order, into windows of equal length."""
    classes = (np.flatnonzero(labels == label) for label in np.unique(labels))
    windows = (it for own in classes for it in np.array_split(own, -(-len(own) // WINDOW)))
    return [window for window in windows if len(window) >= FEWEST_IN_WINDOW]


def _nearest_by_rank(values: np.ndarray) -> np.ndarray:
    """Return each row's nearest other row, without the trend that a sorted table has."""
    ranks, places = ranks_of(values), np.linspace(-1, 1, len(values))
    ranks = ranks - np.outer(places, places @ ranks) / (places @ places)
    squares = (ranks**2).sum(axis=1) - 2 * ranks @ ranks.T
    np.fill_diagonal(squares, np.inf)
    return squares.argmin(axis=1)


def _distances(values: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs(values[evenly_spaced(first)] - values[evenly_spaced(second)]).sum(axis=1)


def _are_closer(these: np.ndarray, others: np.ndarray, threshold: Threshold) -> bool:
    """Mann and Whitney's test of whether these distances are smaller than the others."""
    if not (n_pairs := len(these) * len(others)):
        return False
    these = np.sort(these)
    share = sum(these.searchsorted(others, side).sum() for side in ("left", "right")) / 2 / n_pairs
    error = ((len(these) + len(others) + 1) / 12 / n_pairs) ** 0.5
    return bool(share >= max(threshold.share, 0.5 + threshold.n_standard_errors * error))
