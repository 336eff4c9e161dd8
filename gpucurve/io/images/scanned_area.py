"""Find the origin of coordinates on a slide whose scanned area lies within a larger frame.

OpenSlide gives Leica and MIRAX slides such *bounds*. QuPath counts from their corner, and ASAP from
the corner of the whole frame.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from gpucurve.errors import InputError, keyword
from gpucurve.io.images.raster import Box

ALL, MOST, LITTLE = 0.99, 0.9, 0.5  # fractions of what was drawn


def origin_of(
    path: Path,
    bounds: Box | None,
    share_in: Callable[[Box], float],
    usual: str | None,
    drawn_on: str | None,
) -> np.ndarray:
    """Return the x and y in the whole frame from which a file's coordinates count.

    `share_in` gives the fraction of the file's contents in a box. `usual` is "shown" if its writer
    counts from the bounds, "stored" if not, and None if that is unknown. It gives way if only the
    other origin puts the contents on the scanned area.
    """
    if bounds is None:
        return np.zeros(2)
    origins = {"shown": np.array(bounds[:2], float), "stored": np.zeros(2)}
    if drawn_on:
        return origins[drawn_on]
    shares = {name: share_in(tuple(bounds - np.tile(xy, 2))) for name, xy in origins.items()}
    worse, better = sorted(shares, key=shares.__getitem__)
    if shares[worse] < LITTLE and shares[better] >= ALL:
        return origins[better]
    if usual and (shares[usual] >= MOST or shares[better] < ALL):
        return origins[usual]
    if shares[better] == 0:
        return origins["stored"]  # The file fits neither way, which its reader reports.
    raise InputError(
        f"The slide's scanned area starts at ({bounds[0]:.0f}, {bounds[1]:.0f}), and {path} may "
        f"count from those bounds or from (0, 0). Give {keyword('drawn_on', 'shown')} for the "
        f"bounds, as in QuPath, or {keyword('drawn_on', 'stored')} for (0, 0), as in ASAP."
    )
