"""Separate the stains of a bright-field image by colour deconvolution."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from gpucurve_kernels.lanes import Array

# The optical densities of haematoxylin, eosin and DAB in red, green and blue. Ruifrok and
# Johnston, "Quantification of histochemical staining by color deconvolution", 2001.
STAINS = ("haematoxylin", "eosin", "dab")
UNMIXING = np.linalg.inv([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]]).T.tolist()


def stain_density(xp: Any, stain: str, colours: Iterable[Array]) -> Array:
    """Return one stain's optical density, given red, green and blue from 0 to 1."""
    densities = (xp.log(xp.maximum(colour, 1 / 255)) / -math.log(10) for colour in colours)
    return sum(map(xp.multiply, densities, UNMIXING[STAINS.index(stain)]))
