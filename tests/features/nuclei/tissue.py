"""Arrangements of points, and pictures of nuclei at them."""

import numpy as np
from scipy.spatial import KDTree

PINK, PURPLE = (225, 165, 200), (70, 40, 120)


def square_lattice(n_side, step):
    return np.indices((n_side, n_side)).reshape(2, -1).T * float(step)


def triangular_lattice(n_side, step):
    return square_lattice(n_side, step) @ [[1, 0], [0.5, 3**0.5 / 2]]


def scattered(n_points, side=200, seed=0):
    return np.random.default_rng(seed).uniform(0, side, (n_points, 2))


def jittered(n_side, step, seed=0):
    """Return well-parted points that fill a square of `n_side` steps."""
    return square_lattice(n_side, step) + step * (0.4 + scattered(n_side**2, 0.2, seed))


def picture_of(centres_xy, shape, radius=7, colour=PURPLE):
    """Paint round nuclei on grainy pink."""
    distances, _ = KDTree(centres_xy).query(np.moveaxis(np.indices(shape)[::-1], 0, -1))
    grain = np.random.default_rng(0).integers(-8, 9, (*shape, 3))
    return (np.where(distances[..., None] < radius, colour, PINK) + grain).astype(np.uint8)


def as_csv(points, header="x,y"):
    return "\n".join([header, *(",".join(map(str, point)) for point in points)]) + "\n"
