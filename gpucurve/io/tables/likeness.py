"""Ask the features whether those who are taken for different patients are too much alike.

The thresholds are set so that public tables of independent patients stay below them, whole or as
pilots. docs/tables.md gives the rates that were measured.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.magnitudes import units_of

MOST_FEATURES, MOST_SAMPLED, N_PROBES = 128, 1000, 128
FEWEST_POINTS, ROWS_PER_PATIENT = 12, 500
MOST_VALUES, FEWEST_ROWS = 2**23, 20  # A very large cohort gives fewer rows of each patient.
# A feature is finely measured if two patients have the same value no more often than this.
MOST_TIES = 0.015
# Below this much information, as in a few grades and flags, different patients have equal rows.
FEWEST_BITS = 22
LONGEST_RUN, WINDOW = 12, 60


class Likeness:
    """The patients of a dataset as points, in the order of their first rows.

    A point is the mean of a patient's rows. Features are put on one robust scale, and the means of
    each class and each site are taken away, so that a shared class or site is no likeness.
    """

    def __init__(self, dataset: Dataset, name: Callable[[int], str]) -> None:
        step = -(-len(dataset.feature_names) // MOST_FEATURES)
        n_patients, n_held = len(dataset.patient_names), MOST_VALUES // len(dataset.feature_names)
        n_wanted = np.clip(n_held, FEWEST_ROWS * n_patients, ROWS_PER_PATIENT * n_patients)
        dataset = dataset.take(slice(None, None, max(len(dataset.labels) // n_wanted, 1)))
        values = _standardised(dataset.features[:, ::step])
        rows = np.flatnonzero(~np.isnan(values).all(axis=1))
        patients, firsts, inverse = np.unique(
            dataset.patient_index[rows], return_index=True, return_inverse=True
        )
        order = np.argsort(firsts)
        values = np.nan_to_num(values[rows], copy=False)
        self.values = values if len(patients) == len(rows) else _means(values, inverse)[order]
        self.patients, firsts = patients[order], rows[firsts[order]]
        self.feature_names = dataset.feature_names[::step]
        self.name = lambda point: name(int(self.patients[point]))
        # Patients with rows of several classes, as masks give, have no class of their own.
        has_one_class = np.count_nonzero(dataset.class_counts(), axis=1)[self.patients] == 1
        self.labels = np.where(has_one_class, dataset.labels[firsts] + 1, 0)
        self.sites = None if dataset.site_index is None else dataset.site_index[firsts]

    def __len__(self) -> int:
        return len(self.patients)

    @cached_property
    def originals(self) -> np.ndarray:
        """For each point, the first one with the same features and the same class."""
        mixture = np.random.default_rng(0).normal(size=self.values.shape[1])
        keys = (self.values * mixture).sum(axis=1) + self.labels * np.pi
        _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
        return firsts[inverse]

    @cached_property
    def ties(self) -> np.ndarray:
        """For each feature, the share of pairs of distinct points that have the same value."""
        distinct = _spread(np.unique(self.values[_spread(np.arange(len(self)))], axis=0))
        n_pairs = len(distinct) * (len(distinct) - 1) / 2
        n_tied = n_pairs - _ranks(distinct).sum(axis=0)
        return np.maximum(n_tied, 0.5) / max(n_pairs, 1)

    @cached_property
    def points(self) -> np.ndarray:
        points = self.values
        for groups in (self.labels, *(() if self.sites is None else (self.sites,))):
            is_large = np.bincount(groups)[groups, None] > 2
            points = points - _means(points, groups)[groups] * is_large
        return points

    @cached_property
    def fine_points(self) -> np.ndarray:
        return self.points[:, self.ties <= MOST_TIES]

    def evidence(self) -> str | None:
        """Return a sentence on why the points cannot all be different patients, or None."""
        if len(self) < FEWEST_POINTS:
            return None
        return self._copies() or self._near_copies() or self._runs() or self._neighbours()

    def are_alike(self, groups: np.ndarray, column: str) -> bool:
        """Whether the points of a group are closer than those of groups with successive codes.

        `groups` has a code for each patient, or -1. `column` is where the codes are from.
        """
        codes, is_feature = groups[self.patients], np.array(self.feature_names) == column
        order = np.random.default_rng(0).permutation(np.flatnonzero(codes >= 0))
        order = order[np.argsort(codes[order], kind="stable")]
        codes = codes[order]
        inside = np.flatnonzero(codes[1:] == codes[:-1])
        further = np.arange(len(order)) + np.bincount(codes)[codes]
        across = np.flatnonzero(further < len(order))
        # Coarse features often go with each other, so a number is judged by the fine ones alone.
        is_used = (self.ties <= MOST_TIES) & ~is_feature if is_feature.any() else ~is_feature
        if is_feature.any() and is_used.sum() < 3:
            return False
        points = self.points[:, is_used]
        return _are_closer(
            _distances(points, order[inside], order[inside + 1]),
            _distances(points, order[across], order[further[across]]),
            least=0.9 if is_feature.any() else 0.7,
            n_errors=5 if is_feature.any() else 3.5,
        )

    def _copies(self) -> str | None:
        """Look for rows that were entered more than once."""
        originals = self.originals
        copies = np.flatnonzero(originals != np.arange(len(self)))
        share = (np.bincount(originals)[originals] > 1).mean()
        if len(copies) < 8 or share < 0.25:
            return None
        # Coarse rows are equal by chance too, unless they hold much or the equal ones are adjacent.
        is_fine = np.count_nonzero(self.ties <= MOST_TIES) >= min(len(self.ties), 3) > 1
        is_rich = len(copies) >= 0.48 * len(self) and -np.log2(self.ties).sum() >= FEWEST_BITS
        chance = ((np.bincount(originals) / len(self)) ** 2).sum()
        is_repeat = originals[1:] == originals[:-1]
        is_adjacent = is_repeat.sum() >= 12 and is_repeat.mean() >= 0.25 + 2 * chance
        if not (is_fine or is_rich or (is_adjacent and not self._is_sorted())):
            return None
        return (
            f"{len(copies):,} of the {len(self):,} have exactly the features of an earlier one, as "
            f"{self.name(copies[0])} has those of {self.name(originals[copies[0]])}."
        )

    def _is_sorted(self) -> bool:
        """Whether some feature only rises, or only falls, within each class."""
        order = np.argsort(self.labels, kind="stable")
        steps = np.diff(self.values[order], axis=0)[np.diff(self.labels[order]) == 0]
        return bool(((steps > 0).any(axis=0) != (steps < 0).any(axis=0)).any())

    def _near_copies(self) -> str | None:
        """Look for tight groups in any order: a few close companions, and then a wide gap.

        Among independent points, the distances to the first, second and further neighbours grow
        smoothly. A gap is measured against the rest of the way to the median distance.
        """
        distinct = np.flatnonzero(self.originals == np.arange(len(self)))
        points, n_features = self.fine_points[distinct], self.fine_points.shape[1]
        if n_features < 2 or len(points) < FEWEST_POINTS:
            return None
        probes, most = _spread(np.arange(len(points)), N_PROBES), min(len(points) // 6, 500)
        lengths, gaps, nearest = (points**2).sum(axis=1), [], []
        for some in np.array_split(probes, -(-len(probes) * len(points) // 2**22)):
            squares = (lengths[some, None] - 2 * points[some] @ points.T + lengths).clip(1e-12)
            medians = np.log(np.median(_spread(squares.T), axis=0))[:, None] / 2
            squares[np.arange(len(some)), some] = np.inf
            near = np.log(np.sort(np.partition(squares, most)[:, : most + 1])) / 2
            gaps += (np.diff(near) / ((medians - near[:, 1:]).clip(0) + 0.3)).max(axis=1).tolist()
            nearest += squares.argmin(axis=1).tolist()
        share = np.mean(np.array(gaps) >= 0.5 + 60 / (len(points) * min(n_features, 4)))
        if share < 0.6:
            return None
        clearest = int(np.argmax(gaps))
        first, second = sorted(distinct[[probes[clearest], nearest[clearest]]])
        return (
            f"{share:.0%} of them have near-copies, as {self.name(first)} has in "
            f"{self.name(second)}."
        )

    def _runs(self) -> str | None:
        """Look for a fixed number of rows from each patient, one after the other."""
        if self.fine_points.shape[1] < 2:
            return None
        for n_points in sorted({min(len(self), it) for it in (2 * WINDOW, MOST_SAMPLED)}):
            before = np.arange(n_points - 1)
            steps = _distances(self.fine_points, before, before + 1)
            for length in range(2, min(LONGEST_RUN, n_points // 6) + 1):
                is_last = before % length == length - 1
                if _are_closer(steps[~is_last], steps[is_last], least=0.75, n_errors=4.5):
                    return (
                        f"They come in runs of {length} that are much alike, such as "
                        f"{self.name(0)} to {self.name(length - 1)}."
                    )
        return None

    def _neighbours(self) -> str | None:
        """Count the points whose nearest neighbour in their class is within two places of them."""
        if self.fine_points.shape[1] < 3:
            return None
        n_points, expected = 0, 0.0
        pairs: list[tuple[int, int]] = []
        for label in np.unique(labels := self.labels[:MOST_SAMPLED]):
            members = np.flatnonzero(labels == label)
            for window in np.array_split(
                members, -(-len(members) // WINDOW) if len(members) > 4 else 1
            ):
                if len(window) < 5:
                    continue
                # A table that is sorted by a feature has a trend, which is taken away.
                ranks, places = _ranks(self.fine_points[window]), np.linspace(-1, 1, len(window))
                ranks = ranks - np.outer(places, places @ ranks) / (places @ places)
                lengths = (ranks**2).sum(axis=1)
                squares = lengths - 2 * ranks @ ranks.T + np.diag(np.full(len(window), np.inf))
                is_near = abs(window[:, None] - window) <= 2
                nearest = squares.argmin(axis=1)
                found = np.flatnonzero(is_near[np.arange(len(window)), nearest])
                pairs += zip(window[found], window[nearest[found]], strict=True)
                n_points += len(window)
                expected += (is_near.sum() - len(window)) / (len(window) - 1)
        if not expected or len(pairs) - expected < (n_points - expected) / 2:
            return None
        share, chance = min(len(pairs) / n_points, 0.999), expected / n_points
        # By Chernoff's bound, the exponential of minus this is the most that chance explains.
        surprise = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
        if n_points * surprise < 14:
            return None
        first, second = min(pairs)
        return (
            f"For {share:.0%} of them, the most similar one is at most two places away, as "
            f"{self.name(first)} is from {self.name(second)}. Chance would give {chance:.0%}."
        )


def _standardised(features: np.ndarray) -> np.ndarray:
    """Centre and scale each feature by its quantiles, and draw in its tails. NaN stays NaN."""
    sample = _spread(features).astype(np.float64)
    units = units_of(sample)
    ordered = np.sort(np.where(np.isfinite(sample), sample / units, np.nan), axis=0)
    last = (np.isfinite(ordered).sum(axis=0) - 1).clip(0)
    least, low, middle, high, most = (
        ordered[(last * share).round().astype(int), np.arange(len(last))]
        for share in (0, 0.1, 0.5, 0.9, 1)
    )
    spread = np.where(high > low, high - low, np.where(most > least, most - least, 1))
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.arcsinh((features / units - middle) * (2 / spread))
    values[np.isinf(values)] = np.nan
    return values


def _spread(values: np.ndarray, most: int = MOST_SAMPLED) -> np.ndarray:
    """Return at most `most` rows, evenly spaced."""
    return values[:: max(-(-len(values) // most), 1)]


def _means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    sums = np.array([np.bincount(groups, column) for column in values.T]).T
    return sums / np.bincount(groups).clip(1)[:, None]


def _ranks(values: np.ndarray) -> np.ndarray:
    """Return, for each value, how many in its column are smaller."""
    order = values.argsort(axis=0)
    ordered, ranks = np.take_along_axis(values, order, axis=0), np.empty(values.shape)
    rises = np.diff(ordered, axis=0, prepend=ordered[:1]) > 0
    starts = np.maximum.accumulate(rises * np.arange(len(values))[:, None])
    np.put_along_axis(ranks, order, starts, axis=0)
    return ranks


def _distances(points: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs(points[_spread(first)] - points[_spread(second)]).sum(axis=1)


def _are_closer(these: np.ndarray, others: np.ndarray, least: float, n_errors: float) -> bool:
    """Mann and Whitney's test of whether these distances are smaller, in `least` of the pairs."""
    if not (n_pairs := len(these) * len(others)):
        return False
    these = np.sort(these)
    share = sum(these.searchsorted(others, side).sum() for side in ("left", "right")) / 2 / n_pairs
    error = ((len(these) + len(others) + 1) / 12 / n_pairs) ** 0.5
    return bool(share >= max(least, 0.5 + n_errors * error))
