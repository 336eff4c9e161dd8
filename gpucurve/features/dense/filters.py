"""Built-in features and users' functions, for pixels and regions alike: choose and measure them."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from gpucurve.errors import InputError, suggest
from gpucurve.features.case.each_case import ParallelMap
from gpucurve.features.case.preparation import PreparedCase
from gpucurve.features.dense.grid import GridFeatures
from gpucurve.features.dense.planes import Measure, Plane
from gpucurve.features.dense.tiles import Tile, plan_tiles
from gpucurve.features.options import Feature
from gpucurve.features.recipe import Recipe
from gpucurve.io.images.scan import Scan
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target

MOST_TIME_POINTS = 4


class FilterFeatures(GridFeatures):
    """Columns named ``<plane>_<measure>``, followed by those of the user's functions.

    `wanted` may hold ``default``, ``all``, the names of sets, measures and columns, and functions.

    Attributes
    ----------
    sets : mapping
        Every measure that can be chosen, by its set and its name.
    function_reach : float
        How far beyond its cells a user's function can see, in the terms of `Measure.reach`.
    """

    sets: ClassVar[Mapping[str, Mapping[str, Measure]]]
    function_reach: ClassVar[float] = 0

    def __init__(self, recipe: Recipe, wanted: Sequence[Feature]) -> None:
        self.recipe = recipe
        self._functions = [feature for feature in wanted if callable(feature)]
        self._columns = self._choose([feature for feature in wanted if not callable(feature)])
        self.planes = [*self._columns, *(recipe.channel_names if self._functions else [])]
        reaches = [it.reach for measures in self._columns.values() for it in measures.values()]
        self._reach = max([*reaches, self.function_reach if self._functions else 0])

    @property
    def measure_names(self) -> list[list[str]]:
        """The built-in measures of each plane."""
        return [
            [column.removeprefix(f"{plane}_") for column in columns]
            for plane, columns in self._columns.items()
        ]

    @abstractmethod
    def default_names(self) -> Sequence[str]:
        """Return the measures or columns that ``default`` stands for."""

    def available_planes(self) -> list[str]:
        return self.recipe.channel_names

    @abstractmethod
    def margin_px(self, scan: Scan, reach: float) -> np.ndarray:
        """Return how many pixels a reach comes to, along each of the three axes."""

    @abstractmethod
    def plane(
        self, case: PreparedCase, name: str, target: Target, values: Array, corners: Array
    ) -> Plane:
        """Wrap a tile's normalised values of one plane in what this unit's measures take."""

    @abstractmethod
    def apply_function(
        self, function: Callable[..., Any], tile: np.ndarray, corners: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return the columns that a user's function gives for the cells of a tile.

        The tile has the axes (slices, rows, columns), and then channels if there are several.
        """

    def measure(
        self, case: PreparedCase, corners: np.ndarray, target: Target, parallel_map: ParallelMap
    ) -> dict[str, np.ndarray]:
        recipe, margin = self.recipe, self.margin_px(case.scan, self._reach)
        n_channels = len(recipe.channel_names)
        tiles = plan_tiles(corners, recipe.cell_px, margin, case.scan.shape, n_channels)

        def measure_tile(tile: Tile) -> dict[str, np.ndarray]:
            inside = corners[tile.rows] - [part.start for part in tile.window]
            channels = case.channels(tile.window)
            with target.turn:
                return self._measure_tile(case, target, channels, inside)

        features: dict[str, np.ndarray] = {}
        for tile, measured in zip(tiles, parallel_map(measure_tile, tiles), strict=True):
            for name, values in measured.items():
                if name not in features:
                    features[name] = np.empty(len(corners), np.float32)
                features[name][tile.rows] = values
        return features

    def _choose(self, names: Sequence[str]) -> dict[str, dict[str, Measure]]:
        """Return, for each plane that is used, its measures by the names of their columns."""
        measures = {name: it for group in self.sets.values() for name, it in group.items()}
        groups = {name: list(group) for name, group in self.sets.items()}
        groups |= {"default": list(self.default_names()), "all": list(measures)}
        planes = self.available_planes()
        columns = {f"{plane}_{name}": (plane, name) for plane in planes for name in measures}
        skipped = _skipped_time_points(self.recipe)

        chosen: set[str] = set()
        for name in (name for asked in names for name in groups.get(asked, [asked])):
            if name in measures:
                is_intensity = name in ("intensity", "mean")
                chosen |= {f"{it}_{name}" for it in planes if is_intensity or it not in skipped}
            elif name in columns:
                chosen.add(name)
            else:
                nearest = suggest(str(name), [*groups, *measures, *columns])
                raise InputError(f"There is no {self.recipe.unit} feature {name!r}. {nearest}")

        by_plane: dict[str, dict[str, Measure]] = {}
        for column, (plane, name) in columns.items():
            if column in chosen:
                by_plane.setdefault(plane, {})[column] = measures[name]
        return by_plane

    def _measure_tile(
        self, case: PreparedCase, target: Target, read: Mapping[str, Array], corners: np.ndarray
    ) -> dict[str, np.ndarray]:
        xp = target.xp
        channels = {name: xp.asarray(values) for name, values in read.items()}
        corners_on_target = xp.asarray(np.ascontiguousarray(corners.T))

        measured: dict[str, np.ndarray] = {}
        for name, measures in self._columns.items():
            values = case.normalised(xp, name, channels)
            plane = self.plane(case, name, target, values, corners_on_target)
            for column, measure in measures.items():
                measured[column] = target.to_host(measure.of(plane)).copy()
        if self._functions:
            shown = case.plane if self.recipe.stained else case.normalised
            planes = [shown(xp, name, channels) for name in channels]
            tile = target.to_host(xp.stack(planes, axis=-1) if len(planes) > 1 else planes[0])
            for function in self._functions:
                added = self.apply_function(function, tile.copy(), corners)
                if repeated := added.keys() & measured.keys():
                    raise InputError(
                        f"Two features are named {min(repeated)!r}. Rename one of your functions."
                    )
                measured |= added
        return measured


def numbered_columns(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """Name a function's values for each row: `name` if there is one, else ``name_0`` and so on."""
    columns = values.reshape(len(values), -1).T
    if len(columns) == 1:
        return {name: columns[0]}
    return {f"{name}_{index}": column for index, column in enumerate(columns)}


def _skipped_time_points(recipe: Recipe) -> set[str]:
    """Return the time points that give only their intensity.

    Neighbouring time points have nearly the same texture, so a few evenly spaced ones are enough.
    """
    skipped = set()
    for series in recipe.series:
        kept = np.linspace(0, len(series) - 1, MOST_TIME_POINTS).round().astype(int).tolist()
        skipped |= {name for index, name in enumerate(series) if index not in kept}
    return skipped
