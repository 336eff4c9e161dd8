"""The Delaunay triangulation, Voronoi diagram and minimum spanning tree of a set of points.

At the border of a set, triangles are slivers and cells run off to infinity. One rule leaves both
out: a triangle is *interior* if the centre of its circumcircle, which is a corner of three Voronoi
cells, lies within the points' convex hull.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, spatial
from scipy.sparse.csgraph import minimum_spanning_tree

# Points are scaled to a span of 1. Positions that are then closer than this count as equal.
TOLERANCE = 1e-9
PAIRS_AT_ONCE = 2**22


@dataclass(frozen=True, kw_only=True)
class Graphs:
    """The sizes of the graphs' parts, in the points' unit. A part that does not exist is empty.

    Attributes
    ----------
    cell_areas, cell_perimeters, cell_diameters : ndarray
        Of the Voronoi cells that lie wholly within the hull.
    triangle_areas, triangle_sides : ndarray
        Of the interior triangles. A side that two of them share is given once.
    tree_edges : ndarray
    hull : ndarray, (n_sides, 3)
        Each side's outward unit normal, and its offset. Empty if the points lie on one line.
    """

    cell_areas: np.ndarray
    cell_perimeters: np.ndarray
    cell_diameters: np.ndarray
    triangle_areas: np.ndarray
    triangle_sides: np.ndarray
    tree_edges: np.ndarray
    hull: np.ndarray


def build_graphs(points: np.ndarray) -> Graphs:
    """Measure the graphs of distinct points, (n_points, 2), that are centred and span 1."""
    try:
        mesh, hull = spatial.Delaunay(points), spatial.ConvexHull(points).equations
    except spatial.QhullError:
        return _on_a_line(points)
    triangles = mesh.simplices
    centres, areas = _circumcentres_and_areas(points[triangles])
    is_interior = distance_inside(hull, centres) >= -TOLERANCE
    has_closed_cell = np.bincount(triangles.ravel(), minlength=len(points)) > 0
    has_closed_cell[triangles[~is_interior]] = has_closed_cell[mesh.convex_hull] = False

    owners = triangles.ravel()
    corners = np.repeat(centres, 3, axis=0)[has_closed_cell[owners]]
    cells = _measure_cells(
        corners - points[owners[has_closed_cell[owners]]], owners[has_closed_cell[owners]]
    )
    # Qhull leaves out a point that all but coincides with another. The tree must still reach it.
    edges = np.vstack([_sides(triangles), mesh.coplanar[:, [0, 2]]])
    ends = edges.T.astype(np.int32)  # Before 1.17.1, SciPy's spanning tree takes no wider index.
    lengths = sparse.coo_array((_lengths(points, edges), ends), shape=(len(points),) * 2)
    return Graphs(
        cell_areas=cells[0],
        cell_perimeters=cells[1],
        cell_diameters=cells[2],
        triangle_areas=areas[is_interior],
        triangle_sides=_lengths(points, _sides(triangles[is_interior])),
        tree_edges=minimum_spanning_tree(lengths).data,
        hull=hull,
    )


def distance_inside(hull: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return each place's distance to the hull's nearest side, which is negative outside it."""
    parts = np.array_split(places, 1 + len(places) * len(hull) // PAIRS_AT_ONCE)
    return np.concatenate([-(part @ hull[:, :2].T + hull[:, 2]).max(axis=1) for part in parts])


def _on_a_line(points: np.ndarray) -> Graphs:
    in_order = points[np.argsort(points[:, np.ptp(points, axis=0).argmax()])]
    steps, none = np.hypot(*np.diff(in_order, axis=0).T), np.empty(0)
    return Graphs(
        cell_areas=none,
        cell_perimeters=none,
        cell_diameters=none,
        triangle_areas=none,
        triangle_sides=none,
        tree_edges=steps,
        hull=np.empty((0, 3)),
    )


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def _circumcentres_and_areas(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return these for triangles, (n_triangles, 3, 2). A flat triangle's circumcentre is NaN."""
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    areas = _cross(first, second)[:, np.newaxis] / 2
    turned = second * (first**2).sum(1, keepdims=True) - first * (second**2).sum(1, keepdims=True)
    offsets = turned[:, ::-1] * (1, -1) / np.where(areas == 0, np.nan, 4 * areas)
    return corners[:, 0] + offsets, np.abs(areas[:, 0])


def _sides(triangles: np.ndarray) -> np.ndarray:
    """Return each side once, as the indices of its ends."""
    ends = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1).astype(np.int64)
    return np.column_stack(np.divmod(np.unique(ends[:, 0] << 32 | ends[:, 1]), 2**32))


def _lengths(points: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.hypot(*(points[edges[:, 0]] - points[edges[:, 1]]).T)


def _measure_cells(corners: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Return each cell's area, perimeter and diameter. Corners are relative to its own point."""
    corners = corners[np.lexsort((np.arctan2(*corners.T), owners))]
    _, n_corners = np.unique(owners, return_counts=True)
    starts, sizes = np.cumsum(n_corners) - n_corners, np.empty((3, len(n_corners)))
    for count in np.unique(n_corners):
        alike = n_corners == count
        rings = corners[starts[alike, np.newaxis] + np.arange(count)]
        following = np.roll(rings, 1, axis=1)
        sizes[0, alike] = np.abs(_cross(rings, following).sum(axis=1)) / 2
        sizes[1, alike] = np.linalg.norm(rings - following, axis=2).sum(axis=1)
        chords = (rings - np.roll(rings, gap, axis=1) for gap in range(1, count // 2 + 1))
        sizes[2, alike] = np.max([np.linalg.norm(it, axis=2).max(axis=1) for it in chords], axis=0)
    return sizes
