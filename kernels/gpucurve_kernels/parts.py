"""Work through a stack of fits in parts, for steps that need much memory for each fit."""

import math
from collections.abc import Callable

from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.target import Target


def in_parts(
    target: Target, fits: Fits, bytes_per_fit: int, predict: Callable[[Fits], Predictions]
) -> Predictions:
    """Call `predict` on runs of subsets or, where one subset is too large, of its labellings."""
    n_subsets, n_labellings, n_scored, max_test, n_classes = fits.prediction_shape
    most_fits = max(target.part_bytes // bytes_per_fit, 1)
    if fits.n_fits <= most_fits:
        return predict(fits)
    whole = None
    for subsets in even_runs(n_subsets, math.ceil(n_subsets / max(most_fits // n_labellings, 1))):
        some = fits.of_subsets(subsets).sharing()
        for labellings in even_runs(n_labellings, math.ceil(n_labellings / most_fits)):
            part = predict(some.of_labellings(labellings))
            whole = whole or fits.prediction_shape.blank(target.xp, part.selected.shape[1])
            place = slice(subsets.start, subsets.stop), slice(labellings.start, labellings.stop)
            whole.classes[place] = part.classes
            if labellings.start < n_scored:
                scores = whole.scores.reshape(n_subsets, n_scored, max_test, n_classes)
                scores[place] = part.scores.reshape(len(subsets), -1, max_test, n_classes)
            if labellings.start == 0:
                whole.selected[place[0]] = part.selected
    assert whole is not None
    return whole


def even_runs(n_items: int, n_runs: int) -> list[range]:
    """Return runs of nearly equal length.

    Examples
    --------
    >>> even_runs(7, 3)
    [range(0, 2), range(2, 4), range(4, 7)]
    """
    return [range(n_items * run // n_runs, n_items * (run + 1) // n_runs) for run in range(n_runs)]
