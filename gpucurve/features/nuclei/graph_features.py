"""The features of an arrangement of nuclei: 12 for grading, and 50 in all."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy import spatial

from gpucurve.errors import InputError, suggest
from gpucurve.features.nuclei.graphs import TOLERANCE, build_graphs, distance_inside
from gpucurve.options.checks import listed

MOST_POINTS = 5_000_000
NEIGHBOURS = (3, 5, 7)
RADII = (10, 20, 30, 40, 50)

SHAPES = {
    "voronoi": ("voronoi_area", "voronoi_perimeter", "voronoi_diameter"),
    "delaunay": ("delaunay_area", "delaunay_side"),
    "mst": ("mst_edge",),
}
DISTANCES = tuple(f"nearest_{k}" for k in NEIGHBOURS)
COUNTS = tuple(f"within_{radius}" for radius in RADII)
STATISTICS = ("mean", "std", "disorder", "evenness")


def _names(quantities: Iterable[str], statistics: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{quantity}_{statistic}" for quantity in quantities for statistic in statistics)


SETS = {graph: _names(quantities, STATISTICS) for graph, quantities in SHAPES.items()}
SETS["density"] = ("count", "density")
SETS["neighbours"] = _names(DISTANCES + COUNTS, ("mean", "std", "disorder"))
NAMES = tuple(name for names in SETS.values() for name in names)
SETS["grading"] = _names((it for parts in SHAPES.values() for it in parts), ("mean", "disorder"))
SETS["all"] = SETS["default"] = NAMES


def graph_features(points: ArrayLike, features: str | Iterable[str] = "all") -> dict[str, float]:
    """Describe how points, such as the centres of nuclei, are arranged.

    The features are statistics of the Voronoi diagram, the Delaunay triangulation, the minimum
    spanning tree and each point's neighbours. Values that the border would distort are left out.

    Parameters
    ----------
    points : array, (n_points, 2)
        Repeated points count once. Lengths come back in the same unit, which is also that of the
        radii from 10 to 50.
    features : str or list of str
        ``"all"`` for the 50, ``"grading"`` for the 12, or the names of other sets or of features.

    Returns
    -------
    dict
        Each feature by name. It is NaN where there is nothing to measure: points on one line have
        a spanning tree, but no triangles.

    Examples
    --------
    >>> lattice = [(10 * x, 10 * y) for x in range(9) for y in range(9)]
    >>> features = graph_features(lattice)
    >>> len(features), round(features["voronoi_area_mean"]), round(features["within_10_mean"])
    (50, 100, 4)
    """
    names, centres = choose_features(listed(features)), np.unique(_checked(points), axis=0)
    values = {"count": float(len(centres))}
    if len(centres) > 1:
        for quantity, sample in _samples(centres).items():
            values |= zip(_names([quantity], STATISTICS), _summarise(sample), strict=True)
        values["density"] = 1 / values["voronoi_area_mean"]
    return {name: values.get(name, math.nan) for name in names}


def choose_features(asked: Iterable[object]) -> tuple[str, ...]:
    """Expand the names of sets, and put the features in their usual order."""
    chosen: set[str] = set()
    for name in map(str, asked):
        if name not in SETS and name not in NAMES:
            raise InputError(
                f"There is no nuclei feature {name!r}. {suggest(name, [*SETS, *NAMES])}"
            )
        chosen.update(SETS.get(name, [name]))
    return tuple(name for name in NAMES if name in chosen)


def _checked(points: ArrayLike) -> np.ndarray:
    try:
        centres = np.asarray(points, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"`points` must be rows of two numbers, x and y ({error}).") from error
    if centres.size and centres.shape[1:] != (2,):
        raise InputError(f"`points` has the shape {centres.shape}. Give rows of x and y.")
    if len(centres := centres.reshape(-1, 2)) > MOST_POINTS:
        raise InputError(
            f"{len(centres):,} points are over the limit of {MOST_POINTS:,}. Measure some of them."
        )
    if len(bad := np.flatnonzero(~np.isfinite(centres).all(axis=1))):
        raise InputError(f"Row {bad[0]} of `points` is {centres[bad[0]].tolist()}. Leave it out.")
    return centres


def _samples(centres: np.ndarray) -> dict[str, np.ndarray]:
    """Return every quantity's values: one for each cell, triangle, edge or point."""
    span = float(np.ptp(centres, axis=0).max())
    points = (centres - centres.min(axis=0)) / span - 0.5
    graphs = build_graphs(points)
    samples = {
        "voronoi_area": graphs.cell_areas * span**2,
        "voronoi_perimeter": graphs.cell_perimeters * span,
        "voronoi_diameter": graphs.cell_diameters * span,
        "delaunay_area": graphs.triangle_areas * span**2,
        "delaunay_side": graphs.triangle_sides * span,
        "mst_edge": graphs.tree_edges * span,
    }
    if not len(graphs.hull):
        return samples

    # A point counts only if its whole neighbourhood is inside the hull, so no neighbour is missed.
    tree, to_border = spatial.KDTree(points), distance_inside(graphs.hull, points) + TOLERANCE
    distances, _ = tree.query(points, range(2, max(NEIGHBOURS) + 2))
    for name, k in zip(DISTANCES, NEIGHBOURS, strict=True):
        samples[name] = distances[distances[:, k - 1] <= to_border, :k].mean(axis=1) * span
    for name, radius in zip(COUNTS, np.divide(RADII, span), strict=True):
        centres = points[to_border >= radius]
        samples[name] = tree.query_ball_point(centres, radius + TOLERANCE, return_length=True) - 1
    return samples


def _summarise(sample: np.ndarray) -> tuple[float, ...]:
    """Return the `STATISTICS` of values that are not negative."""
    if not len(sample):
        return (math.nan,) * len(STATISTICS)
    mean, std = float(sample.mean()), float(sample.std())
    low, high = np.quantile(sample, [0.05, 0.95]).tolist()
    return mean, std, std / (mean + std) if mean else 0.0, low / high if high else 1.0
