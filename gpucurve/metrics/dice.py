"""The Dice coefficient of each patient, and the rule by which rows are marked for it.

A row is marked with its best class other than the background, if that class's score leads the
background's by more than a threshold. The threshold is in the middle of those with the highest
mean Dice on held-out patients. Studies and trained models share this rule, so a study's Dice is
that of the maps.
"""

import numpy as np

from gpucurve.data.counts import Counts
from gpucurve.data.model_counts import ModelCounts
from gpucurve.metrics import METRICS
from gpucurve.metrics.auc import OLD_FORMAT
from gpucurve.metrics.metric import Metric, TestSpread, class_weights, ratio
from gpucurve_kernels.tallies import N_MARGINS, margin_edges

HITS, MARKED, TRUE = range(3)
SHARPNESS = 32  # a threshold whose Dice is 2% below the best has half its weight
# A patient's Dice is pooled over many models. Under just one it varies about this much more.
ONE_MODEL = 1.1


@METRICS.add
class Dice(Metric):
    name, label, higher_is_better, chooses_threshold, prior = "dice", "Dice", True, True, "dice"
    definition = (
        "each patient's Dice coefficient, averaged over the patients who have the class and over "
        "the classes other than the background, at the threshold that suited the other patients "
        "best"
    )

    def obstacle(self, counts: Counts) -> str | None:
        if counts.overlap is not None:
            return None
        if counts.placements is None:
            return OLD_FORMAT.format("the Dice coefficient")
        return self.refusal(has_masks=False)

    def refusal(self, has_masks: bool) -> str | None:
        if has_masks:
            return None
        return (
            "Dice needs masks: rows of a background and of a marked class in the same patient. "
            "Choose another `metric`."
        )

    def loss(self, counts: Counts) -> np.ndarray:
        dice, weights = _by_patient(counts)
        with np.errstate(invalid="ignore"):
            return 1 - (weights * dice).sum(axis=(2, 3)) / weights.sum(axis=(2, 3))

    def of_model(self, tested: ModelCounts, draws: np.ndarray) -> np.ndarray:
        dice, has_class = _of_model(tested)
        return 1 - np.nanmean((draws @ dice) / (draws @ has_class), axis=1)

    def influence(self, counts: Counts) -> np.ndarray:
        dice, weights = _by_patient(counts)
        means = ratio((weights * dice).sum(axis=2), weights.sum(axis=2))[:, :, None]
        return (weights * (means - dice)).sum(axis=3)

    def shares(self, counts: Counts) -> np.ndarray:
        return _weights(class_weights(counts)[:, 1:]).sum(axis=1)

    def chance(self, weights: np.ndarray) -> float:
        """The best that can be done without the features is to mark everything as one class."""
        true = ratio(weights, weights.sum(axis=1, keepdims=True))[:, 1:]
        return float(1 - (_weights(true) * 2 * true / (1 + true)).sum(axis=0).max())

    def test_spread(self, counts: Counts, classifier: int, loss: float) -> TestSpread:
        largest = counts.at_sizes(slice(-2, None)).of_classifiers([classifier])
        n_patients = int(np.count_nonzero(class_weights(counts).sum(axis=1)))
        n_tested = np.count_nonzero(largest.times_tested, axis=1)
        squares = (self.influence(largest)[0] ** 2).sum(axis=1)
        variance = (squares * n_tested**2 / np.maximum(n_tested - 1, 1)).mean()
        return TestSpread(variance=float(ONE_MODEL * variance + 0.25 / n_patients**2))


def of_each_patient(tested: ModelCounts) -> np.ndarray:
    """Return each patient's Dice, averaged over its marked classes. It is NaN with none."""
    dice, has_class = _of_model(tested)
    with np.errstate(invalid="ignore"):
        return dice.sum(axis=1) / has_class.sum(axis=1)


def _of_model(tested: ModelCounts) -> tuple[np.ndarray, np.ndarray]:
    hits, true = np.diagonal(tested.confusion, axis1=1, axis2=2), tested.confusion.sum(axis=2)
    return ratio(2 * hits, true + tested.confusion.sum(axis=1))[:, 1:], true[:, 1:] > 0


def by_class(counts: Counts, classifier: int) -> np.ndarray:
    """Return each marked class's mean Dice, and that of a guesser who marks as much.

    The shape is (2, n_sizes, n_classes - 1).
    """
    assert counts.overlap is not None
    hits, marked, true = np.moveaxis(counts.overlap[classifier], -1, 0)
    dice = ratio(2 * np.array([hits, marked * true]), marked + true)
    with np.errstate(invalid="ignore"):
        return dice.sum(axis=2) / np.count_nonzero(true, axis=1)


def held_out_overlap(
    margins: np.ndarray, tested: np.ndarray, groups: np.ndarray | None = None
) -> np.ndarray:
    """Return `Counts.overlap`, with each patient at the threshold that is best for the others.

    `margins` is (..., n_patients, n_classes - 1, 2, N_MARGINS), as a `Tally` has them, and `tested`
    is (..., n_patients, n_classes). With `groups`, the others are those outside a patient's own.
    """
    overlap = np.zeros((*margins.shape[:-2], 3))
    for point in np.ndindex(margins.shape[:-4]):
        hits, marked, true, merits = _at_each_threshold(margins[point], tested[point])
        own = merits
        if groups is not None:
            np.add.at(by_group := np.zeros_like(merits), groups, merits)
            own = by_group[groups]
        chosen = _best(merits.sum(axis=0) - own)[:, None, None]
        at_chosen = (np.take_along_axis(it, chosen, 2)[..., 0] for it in (hits, marked))
        overlap[point] = np.stack([*at_chosen, true], axis=-1)
    return overlap


def choose_margin(
    scores: np.ndarray, labels: np.ndarray, patients: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """Return the threshold that suits held-out scores best, and their mean Dice.

    For that Dice each patient is marked at the threshold that suits the others, as in a study.
    """
    n_patients, n_classes, edges = patients.max() + 1, scores.shape[1], margin_edges()
    best, leads = _best_marked(scores)
    margins = np.zeros((n_patients, n_classes - 1, 2, N_MARGINS))
    places = patients, best - 1, (best == labels).astype(int), np.searchsorted(edges, leads)
    np.add.at(margins, places, weights)
    tested = np.zeros((n_patients, n_classes))
    np.add.at(tested, (patients, labels), weights)
    chosen = _best(_at_each_threshold(margins, tested)[3].sum(axis=0))
    hits, marked, true = np.moveaxis(held_out_overlap(margins, tested), -1, 0)
    mean_dice = (_weights(true) * ratio(2 * hits, marked + true)).sum()
    return float(np.append(-np.finfo(np.float32).max, edges)[chosen]), float(mean_dice)


def classify(scores: np.ndarray, margin: float) -> np.ndarray:
    """Return each row's class under the rule, given scores of the shape (n_rows, n_classes).

    Examples
    --------
    >>> classify(np.array([[0.0, 0.4, 0.2], [0.0, 0.1, 0.9]]), margin=0.5).tolist()
    [0, 2]
    """
    best, leads = _best_marked(scores)
    return best * (leads > margin)


def _best_marked(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if scores.shape[1] == 2:
        return np.ones(len(scores), int), scores[:, 1] - scores[:, 0]
    return 1 + scores[:, 1:].argmax(axis=1), scores[:, 1:].max(axis=1) - scores[:, 0]


def _at_each_threshold(margins: np.ndarray, tested: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each patient's hits, marked and true shares, and what it adds to the mean Dice."""
    whole = tested.sum(axis=1, dtype=float)[:, None]
    above = ratio(np.cumsum(margins[..., ::-1], axis=-1)[..., ::-1], whole[..., None, None])
    hits, marked, true = above[:, :, 1], above.sum(axis=2), ratio(tested[:, 1:], whole)
    dice = ratio(2 * hits, marked + true[..., None])
    return hits, marked, true, (_weights(true)[..., None] * dice).sum(axis=1)


def _best(merits: np.ndarray) -> np.ndarray:
    """Return the middle of the thresholds that are nearly the best.

    The peak is flat, so the very highest point of it is mostly a matter of luck.
    """
    nearness = ratio(merits, merits.max(axis=-1, keepdims=True)) ** SHARPNESS + 1e-300
    running = nearness.cumsum(axis=-1)
    return (running < running[..., -1:] / 2).sum(axis=-1)


def _by_patient(counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    assert counts.overlap is not None
    hits, marked, true = np.moveaxis(counts.overlap, -1, 0)
    return ratio(2 * hits, marked + true), _weights(true)


def _weights(true: np.ndarray) -> np.ndarray:
    """Give equal weight to the classes, on the last axis, and within one to those who have it."""
    n_patients = np.count_nonzero(true, axis=-2, keepdims=True)
    return ratio(true > 0, n_patients * np.count_nonzero(n_patients, axis=-1, keepdims=True))
