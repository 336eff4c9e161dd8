"""The measures of a square region, and of its surroundings: the 3 x 3 regions centred on it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpucurve.features.planes import GABOR_ANGLES, GABOR_WIDTH, Measure, Plane
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.texture import STATISTICS

WAVELENGTHS = (4, 8, 16)
PERCENTILES = (10, 50, 90)
SURROUNDINGS = 3


@dataclass(kw_only=True, eq=False)
class RegionPlane(Plane):
    """A plane with the `side` of its regions, and the centre and spread it was normalised by."""

    side: int
    scale: tuple[float, float]


def _pixels(plane: RegionPlane, zoom: int) -> Array:
    """Return each region, or every `zoom`-th pixel of a square that many times as wide."""
    offsets = np.arange(plane.side) * zoom - (zoom - 1) * (plane.side - 1) // 2
    return plane.patches({1: offsets, 2: offsets})


def _texture(plane: RegionPlane, zoom: int) -> Array:
    return plane.texture(plane.once(_pixels, zoom))


def _mean(plane: RegionPlane, zoom: int) -> Array:
    return plane.once(_pixels, zoom).mean(axis=(1, 2))


def _std(plane: RegionPlane, zoom: int) -> Array:
    return plane.once(_pixels, zoom).std(axis=(1, 2))


def _sorted(plane: RegionPlane, zoom: int) -> Array:
    return plane.xp.sort(plane.once(_pixels, zoom).reshape(-1, plane.side**2), axis=1)


def _percentile(percent: int) -> Callable[[RegionPlane, int], Array]:
    return lambda plane, zoom: plane.once(_sorted, zoom)[:, plane.side**2 * percent // 100]


def _power(plane: RegionPlane) -> Array:
    """Return the power at each frequency, with the region's edges faded so that they add none."""
    fade = np.sin(np.pi * (np.arange(plane.side) + 0.5) / plane.side) ** 0.5
    fade = np.outer(fade, fade)
    fade /= plane.side * np.linalg.norm(fade)  # The powers then sum to the variance.
    centred = plane.once(_pixels, 1) - plane.once(_mean, 1)[:, np.newaxis, np.newaxis]
    spectrum = plane.xp.fft.fft2(centred * plane.xp.asarray(fade, np.float32))
    return (spectrum.real**2 + spectrum.imag**2).reshape(len(centred), -1)


@functools.cache
def _gains(side: int, wavelength: int) -> np.ndarray:
    """Return the share of each frequency's power that the filter in each direction lets through."""
    frequencies = np.fft.fftfreq(side)
    y, x = (grid.reshape(-1, 1) for grid in np.meshgrid(frequencies, frequencies, indexing="ij"))
    detuning = np.hypot(
        x - np.cos(GABOR_ANGLES) / wavelength, y - np.sin(GABOR_ANGLES) / wavelength
    )
    gains = np.exp(-((2 * np.pi * GABOR_WIDTH * wavelength * detuning) ** 2))
    return np.where(gains > 1e-12, gains, 0).astype(np.float32)  # Subnormal numbers are slow.


def _gabor(plane: RegionPlane, wavelength: int) -> Array:
    """Return the root mean square response in each direction, by Parseval's theorem."""
    return plane.xp.sqrt(plane.once(_power) @ plane.xp.asarray(_gains(plane.side, wavelength)))


def _gabor_measures(wavelength: int) -> dict[str, Measure]:
    def anisotropy(plane: RegionPlane) -> Array:
        responses = plane.once(_gabor, wavelength)
        return responses.std(axis=1) / (responses.mean(axis=1) + 1e-3)

    return {
        f"gabor_{wavelength}": Measure(lambda plane: plane.once(_gabor, wavelength).mean(axis=1)),
        f"anisotropy_{wavelength}": Measure(anisotropy),
    }


def _statistics(prefix: str, zoom: int) -> dict[str, Measure]:
    def measure(of: Callable[[RegionPlane, int], Array]) -> Measure:
        return Measure(lambda plane: plane.once(of, zoom), zoom // 2)

    named = {"mean": _mean, "std": _std} | {f"p{at}": _percentile(at) for at in PERCENTILES}
    return {prefix + name: measure(of) for name, of in named.items()}


def _haralick(prefix: str, zoom: int) -> dict[str, Measure]:
    def measure(index: int) -> Measure:
        return Measure(lambda plane: plane.once(_texture, zoom)[:, index], zoom // 2)

    return {prefix + name: measure(index) for index, name in enumerate(STATISTICS)}


SETS: dict[str, dict[str, Measure]] = {
    "absolute": {
        "absolute_mean": Measure(lambda at: at.once(_mean, 1) * at.scale[1] + at.scale[0]),
        "absolute_std": Measure(lambda at: at.once(_std, 1) * at.scale[1]),
    },
    "statistics": _statistics("", 1),
    "haralick": _haralick("", 1),
    "gabor": {name: it for at in WAVELENGTHS for name, it in _gabor_measures(at).items()},
    "surroundings": _statistics("around_", SURROUNDINGS) | _haralick("around_", SURROUNDINGS),
}

# docs/benchmarks-images.md says how these were chosen.
DEFAULT_STAINED = (
    "red_absolute_std",
    "green_absolute_std",
    "grey_angular_second_moment",
    "grey_gabor_4",
    "grey_around_mean",
    "grey_around_inverse_difference_moment",
    "haematoxylin_absolute_mean",
    "haematoxylin_p50",
    "haematoxylin_gabor_4",
    "haematoxylin_gabor_8",
    "eosin_absolute_mean",
    "eosin_absolute_std",
    "eosin_p90",
    "eosin_gabor_8",
)
DEFAULT = (
    "mean",
    "std",
    "p90",
    "angular_second_moment",
    "gabor_4",
    "gabor_8",
    "around_mean",
    "around_inverse_difference_moment",
)
