"""The small fixed problem that a GPU must get right before it measures any image."""

from typing import Any

import numpy as np

from gpucurve.features.case.preparation import Normalisation
from gpucurve.features.dense import pixels, regions
from gpucurve_kernels.target import CPU, Target


def measures_agree(target: Target) -> bool:
    """Return whether every measure of a pixel and of a region is the same as on the CPU."""
    return bool(np.allclose(_every_measure(target), _every_measure(CPU), rtol=1e-3, atol=1e-3))


def _every_measure(target: Target) -> np.ndarray:
    values = np.random.default_rng(0).standard_normal((4, 12, 12), np.float32)
    shared: dict[str, Any] = {
        "target": target,
        "values": target.xp.asarray(values),
        "corners": target.xp.asarray([[0, 3], [0, 6], [6, 0]]),
    }
    planes = [
        (pixels.SETS, pixels.PixelPlane(steps=np.array([0.5, 1, 1]), **shared)),
        (
            regions.SETS,
            regions.RegionPlane(side=6, normalisation=Normalisation(1.0, 2.0), **shared),
        ),
    ]
    return np.array(
        [
            target.to_host(measure.of(plane))
            for sets, plane in planes
            for measures in sets.values()
            for measure in measures.values()
        ]
    )
