"""How this machine's speed compares with that for which the estimates of time were fitted."""

import statistics
import time

import numpy as np

from gpucurve.parallel.executors import SERIAL_BLAS

USUAL_SECONDS = 1e-4  # of `_sample_of_work`, where the estimates are right; see benchmarks/costs.py


def slowness() -> float:
    """Return how many times longer than estimated a core takes here. This is quick."""
    values, times = np.sin(np.arange(64 * 64, dtype=np.float32)).reshape(64, 64), []
    with SERIAL_BLAS:
        for _ in range(9):
            began = time.perf_counter()
            _sample_of_work(values)
            times.append(time.perf_counter() - began)
    return statistics.median(times) / USUAL_SECONDS


def _sample_of_work(values: np.ndarray) -> None:
    """Mix products, short vector steps and branches, as fits do, with no kernel to compile."""
    for _ in range(4):
        products = values @ values
        products.cumsum(axis=1)
        np.exp(-abs(products))
    values.argsort(axis=1, kind="stable")
