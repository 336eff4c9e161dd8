"""Find the air around a body and the glass around a tissue section.

Both are so easy to classify that counting them would flatter every error. The rules are cautious:
they take only what is joined to the picture's edge and looks like nothing else.
"""

import numpy as np
from scipy import ndimage

IN_PLANE = np.pad(ndimage.generate_binary_structure(2, 1)[np.newaxis], ((1, 1), (0, 0), (0, 0)))
SPECK = 0.002  # The share of a slice below which an island in the air is noise.

AIR_BELOW, AIR_USUALLY_BELOW = 0.1, 0.05  # Shares of the signal of bright tissue.
AIR_IN_HOUNSFIELD = -500
LEAST_AIRY_EDGE = 0.25

GLASS_ABOVE, SURE_GLASS_ABOVE = 0.75, 0.86  # Shares of white.
GLASS_ROUGHNESS, GLASS_PINKNESS = 0.025, 0.04
LEAST_GLASS, ENCLOSED_GLASS = 0.02, 0.1  # Shares of a picture.


def air(channels: np.ndarray) -> np.ndarray:
    """Return where a scan, (channels, slices, rows, columns), shows the air outside the body."""
    signal = np.nan_to_num(channels, posinf=0, neginf=0).mean(axis=0, dtype=np.float32)
    low, high = np.quantile(signal[:, ::2, ::2], [0.01, 0.99])
    smooth = ndimage.uniform_filter(signal, (1, 3, 3))
    if low < -900 and high > -200:
        dark = smooth < AIR_IN_HOUNSFIELD
    elif low < 0:
        # Standardised values have no natural zero, so only exact padding is known to be empty.
        dark = (signal == 0) | (signal == signal.min())
    else:
        dark = smooth < AIR_BELOW * high
        if not dark.any() or np.median(smooth[dark]) > AIR_USUALLY_BELOW * high:
            return np.zeros(signal.shape, bool)
    if _edges(dark).mean() < LEAST_AIRY_EDGE:
        return np.zeros(signal.shape, bool)

    pieces, _, at_edge = _pieces(dark)
    islands, shares, _ = _pieces(~at_edge[pieces])
    body = shares >= min(SPECK, shares.max())
    body[0] = False
    return ~body[islands]


def glass(channels: np.ndarray) -> np.ndarray:
    """Return where a slide, with white at 1, shows no tissue. Small lumens are tissue."""
    channels = np.nan_to_num(channels, nan=1.0)
    red, green, blue = (channels[index % len(channels)] for index in range(3))
    grey = channels.mean(axis=0)

    def nearby(values: np.ndarray) -> np.ndarray:
        return ndimage.uniform_filter(values, (1, 5, 5))

    brightness = nearby(grey)
    is_smooth = nearby(grey * grey) - brightness**2 < GLASS_ROUGHNESS**2
    is_unstained = nearby((red + blue) / 2 - green) < GLASS_PINKNESS
    is_white = nearby(channels.min(axis=0)) > SURE_GLASS_ABOVE
    empty = is_unstained & (is_white | (is_smooth & (brightness > GLASS_ABOVE)))
    empty |= channels.max(axis=0) == 0  # Some scanners store black for what they did not scan.

    pieces, shares, at_edge = _pieces(empty)
    return ((at_edge & (shares >= LEAST_GLASS)) | (shares >= ENCLOSED_GLASS))[pieces]


def _edges(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[:, [0, -1]].ravel(), values[:, :, [0, -1]].ravel()])


def _pieces(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Number each slice's pieces from 1; give their shares of it, and which touch its edge."""
    pieces, n_pieces = ndimage.label(chosen, IN_PLANE)
    shares = np.bincount(pieces[chosen], minlength=n_pieces + 1) / chosen[0].size
    at_edge = np.zeros(n_pieces + 1, bool)
    at_edge[_edges(pieces)] = True
    at_edge[0] = False
    return pieces, shares, at_edge
