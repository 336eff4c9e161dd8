"""The features of a square region, and of its surroundings: the 3 x 3 regions centred on it."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucurve.errors import InputError
from gpucurve.features.case.preparation import Normalisation, PreparedCase
from gpucurve.features.case.stains import STAINS
from gpucurve.features.case.survey import Survey
from gpucurve.features.dense.filters import FilterFeatures, numbered_columns
from gpucurve.features.dense.planes import GABOR_ANGLES, GABOR_WIDTH, Measure, Plane
from gpucurve.features.options import feature_name
from gpucurve.io.images.scan import Scan
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target
from gpucurve_kernels.texture import STATISTICS

WAVELENGTHS = (4, 8, 16)
PERCENTILES = (10, 50, 90)
SURROUNDINGS = 3


@dataclass(kw_only=True, eq=False)
class RegionPlane(Plane):
    """A plane with the `side` of its regions, and the `normalisation` that was applied to it."""

    side: int
    normalisation: Normalisation


def _pixels(plane: RegionPlane, zoom: int) -> Array:
    """Return each region, or every `zoom`-th pixel of a square that many times as wide."""
    offsets = np.arange(plane.side) * zoom - (zoom - 1) * (plane.side - 1) // 2
    return plane.patches({1: offsets, 2: offsets})


def _texture(plane: RegionPlane, zoom: int) -> Array:
    return plane.texture(plane.cached(_pixels, zoom))


def _mean(plane: RegionPlane, zoom: int) -> Array:
    return plane.cached(_pixels, zoom).mean(axis=(1, 2))


def _std(plane: RegionPlane, zoom: int) -> Array:
    return plane.cached(_pixels, zoom).std(axis=(1, 2))


def _absolute_mean(plane: RegionPlane) -> Array:
    return plane.cached(_mean, 1) * plane.normalisation.spread + plane.normalisation.centre


def _absolute_std(plane: RegionPlane) -> Array:
    return plane.cached(_std, 1) * plane.normalisation.spread


def _sorted(plane: RegionPlane, zoom: int) -> Array:
    return plane.xp.sort(plane.cached(_pixels, zoom).reshape(-1, plane.side**2), axis=1)


def _percentile(percent: int) -> Callable[[RegionPlane, int], Array]:
    return lambda plane, zoom: plane.cached(_sorted, zoom)[:, plane.side**2 * percent // 100]


def _power(plane: RegionPlane) -> Array:
    """Return each region's power spectrum. Its edges are tapered, so that they add no power."""
    fade = np.sin(np.pi * (np.arange(plane.side) + 0.5) / plane.side) ** 0.5
    fade = np.outer(fade, fade)
    fade /= plane.side * np.linalg.norm(fade)  # The powers then sum to the variance.
    centred = plane.cached(_pixels, 1) - plane.cached(_mean, 1)[:, np.newaxis, np.newaxis]
    spectrum = plane.xp.fft.fft2(centred * plane.xp.asarray(fade, np.float32))
    return (spectrum.real**2 + spectrum.imag**2).reshape(len(centred), -1)


@functools.cache
def _gains(side: int, wavelength: int) -> np.ndarray:
    """Return the fraction of each frequency's power that each direction's filter passes."""
    frequencies = np.fft.fftfreq(side)
    y, x = (grid.reshape(-1, 1) for grid in np.meshgrid(frequencies, frequencies, indexing="ij"))
    detuning = np.hypot(
        x - np.cos(GABOR_ANGLES) / wavelength, y - np.sin(GABOR_ANGLES) / wavelength
    )
    gains = np.exp(-((2 * np.pi * GABOR_WIDTH * wavelength * detuning) ** 2))
    return np.where(gains > 1e-12, gains, 0).astype(np.float32)  # Subnormal numbers are slow.


def _gabor(plane: RegionPlane, wavelength: int) -> Array:
    """Return the root mean square response in each direction, by Parseval's theorem."""
    return plane.xp.sqrt(plane.cached(_power) @ plane.xp.asarray(_gains(plane.side, wavelength)))


def _gabor_measures(wavelength: int) -> dict[str, Measure]:
    def anisotropy(plane: RegionPlane) -> Array:
        responses = plane.cached(_gabor, wavelength)
        return responses.std(axis=1) / (responses.mean(axis=1) + 1e-3)

    return {
        f"gabor_{wavelength}": Measure(lambda plane: plane.cached(_gabor, wavelength).mean(axis=1)),
        f"anisotropy_{wavelength}": Measure(anisotropy),
    }


def _statistics(prefix: str, zoom: int) -> dict[str, Measure]:
    def measure(of: Callable[[RegionPlane, int], Array]) -> Measure:
        return Measure(lambda plane: plane.cached(of, zoom), zoom // 2)

    named = {"mean": _mean, "std": _std} | {f"p{at}": _percentile(at) for at in PERCENTILES}
    return {prefix + name: measure(of) for name, of in named.items()}


def _haralick(prefix: str, zoom: int) -> dict[str, Measure]:
    def measure(index: int) -> Measure:
        return Measure(lambda plane: plane.cached(_texture, zoom)[:, index], zoom // 2)

    return {prefix + name: measure(index) for index, name in enumerate(STATISTICS)}


SETS: dict[str, dict[str, Measure]] = {
    "absolute": {
        "absolute_mean": Measure(_absolute_mean),
        "absolute_std": Measure(_absolute_std),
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


class RegionFeatures(FilterFeatures):
    """A choice among the measures above. A user's function is called once for each region."""

    sets = SETS

    def default_names(self) -> tuple[str, ...]:
        return DEFAULT_STAINED if self.recipe.stained else DEFAULT

    def available_planes(self) -> list[str]:
        return self.recipe.channel_names + (["grey", *STAINS] if self.recipe.stained else [])

    def margin_px(self, scan: Scan, reach: float) -> np.ndarray:
        return np.array([0, 1, 1]) * int(reach) * self.recipe.cell_px

    def plane(
        self, case: PreparedCase, name: str, target: Target, values: Array, corners: Array
    ) -> RegionPlane:
        return RegionPlane(
            target=target,
            values=values,
            corners=corners,
            side=self.recipe.cell_px,
            normalisation=case.normalisations[name],
        )

    def apply_function(
        self, function: Callable[..., Any], tile: np.ndarray, corners: np.ndarray
    ) -> dict[str, np.ndarray]:
        side = self.recipe.cell_px
        results = [function(tile[z, y : y + side, x : x + side]) for z, y, x in corners]
        if isinstance(results[0], Mapping):
            return {key: np.array([one[key] for one in results], float) for key in results[0]}
        return numbered_columns(feature_name(function), np.array(results, float))

    def check_new_image(self, survey: Survey, n_axes: int | None) -> None:
        if min(survey.shape[1:]) < self.recipe.cell_px:
            raise InputError(
                f"{survey.case.first_image} is smaller than one region of {self.recipe.cell_px} "
                "pixels. Leave it out."
            )
