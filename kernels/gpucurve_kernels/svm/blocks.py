"""Solve SVMs whose Gram matrix is too large to hold, by SMO on a block of rows at a time.

Each round, every unsolved problem takes the rows that are furthest from optimal (Joachims,
Advances in Kernel Methods, 1999) and solves for those alone. One pass over the kernel then brings
all the problems' residuals up to date. `smo` defines limits, weights and residuals.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpucurve_kernels.fits import row_chunks
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.svm import smo
from gpucurve_kernels.target import Target

BLOCK_ROWS = 1024
STEPS_PER_ROW = 8  # a block need not be finished, since the other rows will change its optimum
MAX_ROUNDS = 100_000


def solve_in_blocks(
    target: Target, kernel: Callable[[Any, Any], Array], limits: Array
) -> tuple[Array, Array]:
    """Return the weights, shaped like `limits`, and the intercepts, NaN where there is none yet.

    `kernel` gives the float32 values between two selections of rows.
    """
    xp = target.xp
    limits = limits.astype(np.float32)
    weights, residuals = xp.zeros_like(limits), xp.sign(limits).astype(np.float64)
    intercepts = xp.full(len(limits), np.nan, np.float32)
    blocks = dict.fromkeys(range(len(limits)), xp.zeros(0, np.int64))
    for _ in range(MAX_ROUNDS):
        before = weights.copy()
        for problem, last in list(blocks.items()):
            limit, weight, residual = limits[problem], weights[problem], residuals[problem]
            rising = xp.where(weight < xp.maximum(limit, 0), residual, -np.inf)
            falling = xp.where(weight > xp.minimum(limit, 0), residual, np.inf)
            low, high = float(rising.max()), float(falling.min())
            if low - high < 1.5 * smo.TOLERANCE:  # looser than within a block, which has rounding
                intercepts[problem] = np.nan_to_num((low + high) / 2, posinf=1, neginf=-1)
                del blocks[problem]
                continue
            blocks[problem] = rows = _block(xp, rising, falling, last)
            near_zero = residual[rows] - low  # SMO's first search is most precise near 0
            weight[rows] = _improved(
                target, kernel(rows, rows), limit[rows], weight[rows], near_zero
            )
        if not blocks:
            break
        unsolved = xp.asarray([*blocks])
        changes = (weights - before)[unsolved]
        moved = xp.flatnonzero(changes.any(axis=0))
        for start in range(0, len(moved), BLOCK_ROWS // 2):
            some = moved[start : start + BLOCK_ROWS // 2]
            steps = changes[:, some]
            for chunk in row_chunks(limits.shape[1], target.chunk_bytes, 4 * len(some)):
                residuals[unsolved, chunk] -= steps @ kernel(some, chunk)
    return weights, intercepts


def _block(xp: Any, rising: Array, falling: Array, last: Array) -> Array:
    """Return the rows that most need to rise or fall, and the last block's rows that are unbounded.

    Without the latter, successive blocks undo each other's work.
    """
    n_new = min(BLOCK_ROWS // 2, len(rising) - 1)
    free = last[xp.isfinite(rising[last]) & xp.isfinite(falling[last])][:BLOCK_ROWS]
    highest, lowest = (xp.argpartition(keys, n_new)[:n_new] for keys in (-rising, falling))
    return xp.unique(xp.concatenate([free, highest, lowest]))


def _improved(target: Target, gram: Array, limit: Array, weight: Array, residual: Array) -> Array:
    xp = target.xp
    target.launch(
        smo.improve, 1,
        gram, gram.diagonal().copy(), limit, STEPS_PER_ROW * len(limit),
        weight, residual.astype(np.float32), xp.empty((2, len(limit)), np.float32),
        loop=len(limit),
    )  # fmt: skip
    return weight
