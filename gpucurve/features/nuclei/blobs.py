"""Score each pixel of an H&E picture as the centre of a nucleus, at one micron per pixel.

A Laplacian of Gaussian finds dark blobs of only one size. Here a perceptron with one hidden layer
combines blob measures at five sizes, which also copes with pale, hollow and touching nuclei. Its
weights are fitted by ``benchmarks/nuclei.py --fit`` to the centres that Abousamra et al. published
as BRCA-M2C.
"""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from gpucurve.features.case.stains import stain_density

WEIGHTS = Path(__file__).with_name("blobs.json")
SCALES = (1, 1.5, 2.2, 3.3, 5)
SURROUNDINGS = 6
FAINT = 0.03  # In optical density. Less contrast than this is noise, and is not amplified.
BLUR, PEAK_RADIUS = 0.8, 3
TRUNCATE = 3
# The distance within which other pixels affect a detection: the radii of all the filters in turn.
REACH = int(TRUNCATE * (2 * SURROUNDINGS + max(SCALES) + BLUR)) + PEAK_RADIUS + 4


@dataclass(frozen=True, kw_only=True)
class Scorer:
    """A perceptron over the blob measures, and the probability above which it reports a hit."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    threshold: float

    def probability(self, measures: np.ndarray) -> np.ndarray:
        """Score rows of measures."""
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            measures = np.maximum(measures @ weights + biases, 0)
        return expit(measures @ self.weights[-1] + self.biases[-1])[..., 0]


@functools.cache
def load_scorer(name: str) -> Scorer:
    """Load ``nuclei``, which scores pixels, or ``lymphocytes``, which scores detected nuclei."""
    stored = json.loads(WEIGHTS.read_text())[name]
    layers = {
        key: [np.array(it, np.float32) for it in stored[key]] for key in ("weights", "biases")
    }
    return Scorer(**layers, threshold=stored["threshold"])


def blob_measures(colours: np.ndarray) -> np.ndarray:
    """Return five measures at each scale, (rows, columns, 25), of colours, (3, rows, columns)."""
    haematoxylin, eosin = (stain_density(np, name, colours) for name in ("haematoxylin", "eosin"))
    excess = haematoxylin - _smooth(haematoxylin, SURROUNDINGS)
    # Against its own surroundings, a pale nucleus stands out as much as a dark one.
    contrast = np.tanh(excess / (np.sqrt(_smooth(excess**2, SURROUNDINGS)) + FAINT))
    measures = []
    for scale in SCALES:
        blob = _smooth(contrast, scale)
        dy, dx = np.gradient(blob)
        (dyy, dyx), dxx = np.gradient(dy), np.gradient(dx, axis=1)
        slope, elongation = np.sqrt(dy**2 + dx**2), np.sqrt((dyy - dxx) ** 2 + 4 * dyx**2)
        measures += [_smooth(haematoxylin, scale), _smooth(eosin, scale), blob, slope, elongation]
    return np.moveaxis(np.array(measures), 0, -1)


def centre_map(measures: np.ndarray, scorer: Scorer) -> np.ndarray:
    """Return each pixel's probability of being a centre, blurred so that a nucleus has one peak."""
    return _smooth(scorer.probability(measures), BLUR)


def find_peaks(measures: np.ndarray, scorer: Scorer) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixel at each peak of probability, and the peak's offset from it: (n, 2) each."""
    from skimage.feature import peak_local_max
    from skimage.morphology import disk

    probability = centre_map(measures, scorer)
    peaks = peak_local_max(
        probability,
        min_distance=2,
        footprint=disk(PEAK_RADIUS),
        threshold_abs=scorer.threshold,
        exclude_border=False,
    )
    # The top of the parabola through a peak and its two neighbours, along each axis.
    padded, offsets = np.pad(probability, 1, mode="reflect"), []
    for step in np.eye(2, dtype=int):
        before, at, after = (padded[*(peaks + 1 + side * step).T] for side in (-1, 0, 1))
        offsets.append((after - before) / np.maximum(4 * at - 2 * (before + after), 1e-6))
    return peaks, np.column_stack(offsets)


def _smooth(plane: np.ndarray, sigma: float) -> np.ndarray:
    from skimage.filters import gaussian

    return gaussian(plane, sigma, mode="reflect", truncate=TRUNCATE)
