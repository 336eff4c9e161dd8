"""Work through a stack of fits in parts, for steps that need much memory for each fit."""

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
    for subsets in _even_runs(n_subsets, max(most_fits // n_labellings, 1)):
        some = fits.of_subsets(subsets).sharing()
        for labellings in _even_runs(n_labellings, most_fits):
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


def _even_runs(n_items: int, longest: int) -> list[range]:
    n_runs = -(-n_items // longest)
    return [range(n_items * run // n_runs, n_items * (run + 1) // n_runs) for run in range(n_runs)]
