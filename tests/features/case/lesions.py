"""A lesion with lobes, a hole and a second piece."""

import numpy as np


def lobed(shape):
    grid = np.indices(shape) / np.reshape(shape, (-1, *[1] * len(shape))) - 0.5
    radius, angle = np.linalg.norm(grid, axis=0), np.arctan2(grid[-1], grid[-2])
    body = radius < 0.3 + 0.08 * np.sin(3 * angle) + 0.1 * grid[0]
    return (body & (radius > 0.09)) | (np.linalg.norm(grid + 0.36, axis=0) < 0.1)
