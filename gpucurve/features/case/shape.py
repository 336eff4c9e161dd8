"""The size and shape of a lesion, in 2-D and 3-D.

The measures are those of the Image Biomarker Standardisation Initiative (Zwanenburg et al.,
Radiology 2020), as PyRadiomics computes them, and the solidity. A lesion in several pieces is one.
"""

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist
from skimage import measure

HULL_POINTS = 1024  # The distances from this many corners of the hull are held at once.


def shape_features(inside: np.ndarray, steps: np.ndarray, unit: str) -> dict[str, float]:
    """Measure a mask that is not empty.

    Parameters
    ----------
    inside : ndarray of bool, with two or three axes
    steps : ndarray, (3, n_axes) or (n_axes, n_axes)
        Each column is the move in space from one pixel to the next along that axis.
    unit : str
        The unit of those moves, which ends the name of each feature that has a size.

    Examples
    --------
    >>> found = shape_features(np.ones((10, 20), bool), np.diag([0.5, 0.5]), "mm")
    >>> found["lesion_area_mm2"], round(found["lesion_elongation"], 2)
    (49.875, 0.5)
    """
    # A square matrix with the same lengths and angles, even for a slice that is tilted in space.
    steps, n_axes = np.linalg.cholesky(steps.T @ steps).T, inside.ndim
    corners, size, boundary = (_outline if n_axes == 2 else _surface)(np.pad(inside, 1), steps)
    hull = ConvexHull(corners)
    # The axes are those of the ellipse or ellipsoid that has the same second moments.
    variances = np.linalg.eigvalsh(steps @ _covariance(inside) @ steps.T).clip(0)[::-1]
    axes = 4 * np.sqrt(variances)
    ratios = axes[1:] / axes[0] if axes[0] else np.ones(n_axes - 1)
    if n_axes == 2:
        features = {
            f"area_{unit}2": size,
            f"perimeter_{unit}": boundary,
            f"perimeter_to_area_per_{unit}": boundary / size,
            "sphericity": 2 * np.sqrt(np.pi * size) / boundary,
        }
    else:
        features = {
            f"volume_{unit}3": size,
            f"surface_{unit}2": boundary,
            f"surface_to_volume_per_{unit}": boundary / size,
            "sphericity": np.cbrt(36 * np.pi * size**2) / boundary,
        }
    features |= {"solidity": size / hull.volume, f"diameter_{unit}": _diameter(hull)}
    names = (f"{name}_axis_{unit}" for name in ("major", "minor", "least"))
    features |= dict(zip(names, axes, strict=False))
    features |= dict(zip(("elongation", "flatness"), ratios, strict=False))
    return {f"lesion_{name}": float(value) for name, value in features.items()}


def _outline(padded: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Return the corners, the area and the length of the outline. Holes run the other way round."""
    rings = [ring @ steps.T for ring in measure.find_contours(padded, 0.5)]
    starts, ends = (np.vstack([ring[part] for ring in rings]) for part in np.s_[:-1, 1:])
    area = abs((starts[:, 0] * ends[:, 1] - starts[:, 1] * ends[:, 0]).sum()) / 2
    return starts, area, np.linalg.norm(ends - starts, axis=1).sum()


def _surface(padded: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Return the corners, the volume and the area of the mesh from marching cubes."""
    corners, faces, *_ = measure.marching_cubes(padded, 0.5, method="lorensen")
    corners = corners @ steps.T
    volume = abs(np.linalg.det(corners[faces]).sum()) / 6
    return corners, volume, measure.mesh_surface_area(corners, faces)


def _covariance(inside: np.ndarray) -> np.ndarray:
    """Return the covariance of the pixels' indexes, without listing the pixels."""
    central = measure.moments_central(inside.view(np.uint8), order=2)
    units = np.eye(inside.ndim, dtype=int)
    return np.array([[central[*(a + b)] for a in units] for b in units]) / central.flat[0]


def _diameter(hull: ConvexHull) -> float:
    points = hull.points[hull.vertices]
    starts = range(0, len(points), HULL_POINTS)
    return max(cdist(points[start : start + HULL_POINTS], points).max() for start in starts)
