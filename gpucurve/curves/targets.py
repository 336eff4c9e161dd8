"""Question a target or a bound that is on the wrong scale."""

import numpy as np

from gpucurve.errors import InputError, keyword
from gpucurve.metrics.metric import Metric

LOWEST_SCORE = 0.25  # a lower Dice or AUC was surely meant as an error


def check_bound(bound: float | None, metric: Metric, class_weights: np.ndarray) -> None:
    """Refuse a bound that is plainly worse than chance. Chance itself is a fair one to beat."""
    chance = metric.chance(class_weights)
    if bound is not None and metric.value(bound) > max(chance, 0.5):
        raise InputError(
            f"The bound is {metric.with_article} of {metric.written(bound)}, which is worse than "
            f"ignoring the features ({metric.written(metric.value(chance))}). Give the "
            f"{metric.label} that the test set should show the classifier to beat."
        )


def check_target(target: float | None, metric: Metric, class_weights: np.ndarray) -> None:
    """Refuse a target that chance would meet. `class_weights` is (n_patients, n_classes)."""
    if target is None:
        return
    loss, chance = metric.value(target), metric.chance(class_weights)
    stated = f"The target is {metric.with_article} of {metric.written(target)}"
    if loss >= chance:
        stated += (
            ", which is no better than ignoring the features "
            f"({metric.written(metric.value(chance))})."
        )
    elif metric.higher_is_better and target < LOWEST_SCORE:
        stated += ", which is too low to be of any use."
    else:
        return
    if metric.higher_is_better:
        meant = f"If you mean an error, give {keyword('metric', 'balanced_error')}."
    elif target > 0.5:
        meant = (
            f"If you mean an AUC or a Dice, give {keyword('metric', 'auc')} or "
            f"{keyword('metric', 'dice')}. For an accuracy, give "
            f"{keyword('target', round(1 - target, 6))}."
        )
    else:
        meant = "Give a lower one."
    raise InputError(f"{stated} {meant}")
