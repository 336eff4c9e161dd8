"""Sum up how a case looks as a whole, so that a model can tell an image of another kind.

Features cannot, because each image is normalised by itself before they are measured.
"""

from collections.abc import Iterator

import numpy as np

from gpucurve.features.case.preparation import PreparedCase

type Appearance = list[list[float | None]]
"""A row for each channel: `N_OWN` numbers of its own, and its correlation with every channel.

The own ones are its percentiles, how its contrast depends on distance and on direction, and the
share of it that is tissue. None stands for what was not measured.
"""

PERCENTILES = (5, 25, 50, 75, 95)
DISTANCES = (1, 4, 16)  # in steps, as for the features of pixels
N_OWN = len(PERCENTILES) + 2 * len(DISTANCES) + 1
MOST_CHANNELS = 6  # Of more, evenly spaced ones are used.
N_SAMPLED = 4096


def appearance_of(case: PreparedCase) -> Appearance | None:
    """Describe a sample of a case's tissue, or return None if it has none."""
    if not len(places := np.flatnonzero(case.tissue)):
        return None
    if len(places) > N_SAMPLED:
        places = np.sort(np.random.default_rng(0).choice(places, N_SAMPLED))
    channels = [*case.overviews.values()]
    chosen = np.linspace(0, len(channels) - 1, min(len(channels), MOST_CHANNELS)).round()

    def values_at(where: np.ndarray) -> np.ndarray:
        return np.array([channels[int(index)].take(where) for index in chosen], float)

    with np.errstate(all="ignore"):
        values = values_at(places)
        if not (is_known := np.isfinite(values).all(axis=0)).any():
            return None
        places, values = places[is_known], values[:, is_known]
        percentiles = np.percentile(values, PERCENTILES, axis=1)
        # The unit of a scan is arbitrary, whereas the colour of a stain is not.
        brightest = case.white if case.recipe.stained else np.percentile(abs(values), 99, axis=1)
        steps = [
            _mean(abs(values_at(places[has_pair] + offset) - values[:, has_pair]))
            for has_pair, offset in _pairs(case, places)
        ]
        down, across = np.log(steps).reshape(2, len(DISTANCES), -1)
        contrasts = [*(down + across) / 2, np.log(percentiles[-1] - percentiles[0])]
        centred = values - values.mean(axis=1, keepdims=True)
        centred /= np.linalg.norm(centred, axis=1, keepdims=True)
        own = [percentiles / brightest, np.diff(contrasts, axis=0), abs(down - across)]
        # The field of view of a scan decides its normalisation. The glass of a slide does not.
        filled = np.full(len(values), np.nan if case.recipe.stained else case.tissue.mean())
        table = np.vstack([*own, filled, centred @ centred.T]).T
    return np.where(np.isfinite(table), table.round(4), np.array(None)).tolist()


def _pairs(case: PreparedCase, places: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """Yield which places have tissue at each distance, down and then across, and its offset.

    None has, at a distance that is less than half a pixel of the overview.
    """
    first, shape, step_mm = case.scan.first, case.tissue.shape, case.recipe.step_mm
    if first.spacing_mm is not None and step_mm:
        pixels_a_step = step_mm / first.spacing_mm * shape / first.shape
    else:
        pixels_a_step = np.divide(shape, case.scan.shape)
    for axis, stride in ((1, shape[2]), (2, 1)):
        positions = places // stride % shape[axis]
        for distance in DISTANCES:
            n_pixels = round(distance * pixels_a_step[axis])
            has_pair = (positions + n_pixels < shape[axis]) & (n_pixels > 0)
            has_pair[has_pair] = case.tissue.take(places[has_pair] + n_pixels * stride)
            yield has_pair, n_pixels * stride


def _mean(rows: np.ndarray) -> np.ndarray:
    """Return the mean of each row's finite values, or NaN if it has none."""
    is_finite = np.isfinite(rows)
    return rows.sum(axis=1, where=is_finite) / is_finite.sum(axis=1)
