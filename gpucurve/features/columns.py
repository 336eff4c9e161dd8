"""From the features that a user names to the columns that are measured."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from gpucurve.errors import InputError, suggest
from gpucurve.features import pixels, regions
from gpucurve.features.appearance import STAINS
from gpucurve.features.planes import Measure
from gpucurve.features.recipe import Recipe

MOST_TIME_POINTS = 4
USER_REACH = 32


class Columns(NamedTuple):
    """What to measure: for each plane its measures by column name, and the user's functions."""

    by_plane: dict[str, dict[str, Measure]]
    functions: list[Callable[..., Any]]
    reach: float


def channel_names(recipe: Recipe) -> list[str]:
    """Return the names of the channels of every sequence."""
    return [name for names in recipe.channels.values() for name in names]


def choose_columns(recipe: Recipe) -> Columns:
    """Expand ``default``, ``all``, sets, measures and the full names of columns."""
    unit = pixels if recipe.unit == "pixel" else regions
    measures = {name: measure for group in unit.SETS.values() for name, measure in group.items()}
    stained = recipe.unit == "region" and recipe.is_stained
    groups = {name: list(group) for name, group in unit.SETS.items()}
    groups |= {"default": list(_default(recipe)), "all": list(measures)}
    planes = channel_names(recipe) + (["grey", *STAINS] if stained else [])
    columns = {f"{plane}_{name}": (plane, name) for plane in planes for name in measures}
    # Neighbouring time points have nearly the same texture, so a long series lends only a few.
    passed_over = {
        series[index]
        for series in recipe.series
        for index in set(range(len(series)))
        - set(np.linspace(0, len(series) - 1, MOST_TIME_POINTS).round().astype(int).tolist())
    }

    chosen: set[str] = set()
    for asked in (feature for feature in recipe.features if not callable(feature)):
        for name in groups.get(asked, [asked]):
            if name in measures:
                every = name in ("intensity", "mean")
                chosen |= {f"{at}_{name}" for at in planes if every or at not in passed_over}
            elif name in columns:
                chosen.add(name)
            else:
                options = suggest(str(name), [*groups, *measures, *columns])
                raise InputError(f"There is no {recipe.unit} feature {name!r}. {options}")

    by_plane: dict[str, dict[str, Measure]] = {}
    for column, (plane, name) in columns.items():
        if column in chosen:
            by_plane.setdefault(plane, {})[column] = measures[name]
    functions = [feature for feature in recipe.features if callable(feature)]
    reaches = [measures[columns[column][1]].reach for column in chosen]
    if functions and recipe.unit == "pixel":
        reaches.append(USER_REACH)
    return Columns(by_plane, functions, max(reaches, default=0))


def _default(recipe: Recipe) -> tuple[str, ...]:
    if recipe.unit == "region":
        return regions.DEFAULT_STAINED if recipe.is_stained else regions.DEFAULT
    return pixels.DEFAULT_ALONE if len(channel_names(recipe)) == 1 else pixels.DEFAULT


def function_name(function: Callable[..., Any]) -> str:
    """Return the name that a user's function gives its columns."""
    return getattr(getattr(function, "func", function), "__name__", "feature").strip("<>")


def user_columns(
    function: Callable[..., Any], tile: np.ndarray, corners: np.ndarray, side: int
) -> dict[str, np.ndarray]:
    """Apply a user's function to a tile, (slices, rows, columns, channels), or to its regions."""
    name = function_name(function)
    if tile.shape[-1] == 1:
        tile = tile[..., 0]
    if side > 1:
        results = [function(tile[z, y : y + side, x : x + side]) for z, y, x in corners]
        if isinstance(results[0], Mapping):
            return {key: np.array([one[key] for one in results], float) for key in results[0]}
        values = np.array(results, float).reshape(len(corners), -1)
    else:
        image, n_axes = (tile[0], 2) if len(tile) == 1 else (tile, 3)
        result = np.asarray(function(image), float)
        if result.shape[:n_axes] != image.shape[:n_axes]:
            raise InputError(
                f"The feature {name} returned the shape {result.shape} for an image of "
                f"{image.shape}. Return one value, or one vector, for each pixel."
            )
        values = result[tuple(corners.T[-n_axes:])].reshape(len(corners), -1)
    if values.shape[1] == 1:
        return {name: values[:, 0]}
    return {f"{name}_{index}": column for index, column in enumerate(values.T)}
