"""The area under the ROC curve, of each class against the rest, averaged over the classes."""

from statistics import NormalDist

import numpy as np

from gpucurve.data.counts import Counts
from gpucurve.data.model_counts import ModelCounts
from gpucurve.metrics import METRICS
from gpucurve.metrics.metric import (
    Metric,
    TestSpread,
    class_weights,
    has_one_row_each,
    ratio,
    standard_error,
)

OLD_FORMAT = (
    "This study was saved by gpucurve 0.1, which did not keep the counts for each patient that "
    "{} needs. Run it again."
)


@METRICS.add
class Auc(Metric):
    name, label, higher_is_better, prior = "auc", "AUC", True, "auc"
    definition = "the area under the ROC curve, of each class against the rest and averaged"
    site_gap = 0.08  # shifting all of a site's scores leaves their order as it was

    def obstacle(self, counts: Counts) -> str | None:
        if counts.placements is None:
            return OLD_FORMAT.format("a forecast of the AUC")
        if np.isfinite(self.loss(counts)[0]).sum() < 2:
            return "Too few test sets had rows of two classes to give an AUC. Use smaller `sizes`."
        return None

    def loss(self, counts: Counts) -> np.ndarray:
        ordered, paired = np.moveaxis(counts.ranked, -1, 0)
        with np.errstate(invalid="ignore"):
            return 1 - ratio(ordered, paired).sum(axis=-1) / np.count_nonzero(paired, axis=-1)

    def of_model(self, tested: ModelCounts, draws: np.ndarray) -> np.ndarray:
        aucs = []
        for label in tested.labels:
            inside, outside = (draws @ side for side in tested.levels[label])
            ordered = (inside * (outside.cumsum(axis=1) - outside / 2)).sum(axis=1)
            aucs.append(ordered / (inside.sum(axis=1) * outside.sum(axis=1)))
        return (1 - np.mean(aucs, axis=0)).clip(0, 1)

    def influence(self, counts: Counts) -> np.ndarray:
        """These are DeLong's placement values, summed within patients as Obuchowski (1997) does."""
        assert counts.placements is not None
        is_paired, placements = np.isfinite(counts.placements), np.nan_to_num(counts.placements)
        weights = _sides(counts) * is_paired
        weights = ratio(weights, weights.sum(axis=2, keepdims=True))
        pulls = weights * ((weights * placements).sum(axis=2, keepdims=True) - placements)
        return pulls.sum(axis=-1).mean(axis=-1)

    def shares(self, counts: Counts) -> np.ndarray:
        sides = _sides(counts)
        return ratio(sides, sides.sum(axis=0)).mean(axis=(1, 2))

    def chance(self, weights: np.ndarray) -> float:
        return 0.5

    def test_spread(self, counts: Counts, classifier: int, loss: float) -> TestSpread:
        n_patients = int(np.count_nonzero(class_weights(counts).sum(axis=1)))
        if has_one_row_each(counts):
            sides = ratio(_sides(counts), _sides(counts).sum(axis=0))
            per_class = _placement_variance(1 - loss) * n_patients * (sides**2).sum(axis=(0, 2))
            # With more than two classes this takes their AUCs to vary together, which is cautious.
            return TestSpread(variance=float(per_class.mean()), is_clustered=False)
        largest = counts.at_sizes(slice(-2, None)).of_classifiers([classifier])
        variance = n_patients * (standard_error(self.influence(largest), n_patients) ** 2).mean()
        # Placements vary less as the AUC nears 1, so carry the variance over in that proportion.
        measured = _placement_variance(
            1 - float(np.nan_to_num(self.loss(largest), nan=loss).mean())
        )
        least = 0.25 / n_patients**2  # part of one more patient, as for the error
        return TestSpread(
            variance=float((variance + least) * _placement_variance(1 - loss) / (measured + least))
        )


def _sides(counts: Counts) -> np.ndarray:
    """Return each patient's weight inside and outside each class, (n_patients, n_classes, 2)."""
    inside = class_weights(counts)
    return np.stack([inside, inside.sum(axis=1, keepdims=True) - inside], axis=-1)


def _placement_variance(auc: float) -> float:
    """Return the variance of one row's placement, if both classes' scores are normal alike.

    Examples
    --------
    >>> round(12 * _placement_variance(0.5), 3)
    1.0
    """
    normal = NormalDist()
    separation = 2**0.5 * normal.inv_cdf(min(max(auc, 1e-6), 1 - 1e-6))
    scores, weights = np.polynomial.hermite_e.hermegauss(40)
    placements = np.array([normal.cdf(score + separation) for score in scores])
    return float(np.cov(placements, aweights=weights, ddof=0))
