"""Find the air around a body and the glass around a tissue section.

Both are so easy to classify that counting them would make every error look too low. The rules are
cautious: they take only what is connected to the image's border and could be nothing else.
"""

import numpy as np
from scipy import ndimage

IN_PLANE = np.pad(ndimage.generate_binary_structure(2, 1)[np.newaxis], ((1, 1), (0, 0), (0, 0)))
SPECK = 0.002  # An island in the air is noise if it covers less than this fraction of a slice.

# These four are fractions of the signal of bright tissue.
AIR_BELOW, AIR_USUALLY_BELOW = 0.1, 0.05
HIGHEST_FLOOR, FLOOR_SLOPE = 0.3, 0.02
AIR_IN_HOUNSFIELD = -500
LEAST_AIR_ON_BORDER, LEAST_BODY = 0.25, 0.2

GLASS_ABOVE, SURE_GLASS_ABOVE = 0.75, 0.86  # Fractions of white.
GLASS_ROUGHNESS, GLASS_PINKNESS = 0.025, 0.04
LEAST_GLASS, ENCLOSED_GLASS = 0.02, 0.1  # Fractions of a picture's area.


def find_air(channels: np.ndarray) -> np.ndarray:
    """Return where a scan, (channels, slices, rows, columns), shows the air outside the body."""
    signal = np.nan_to_num(channels, posinf=0, neginf=0).mean(axis=0, dtype=np.float32)
    low, high = np.quantile(signal[:, ::2, ::2], [0.01, 0.99])
    smooth = ndimage.uniform_filter(signal, (1, 3, 3))
    if low < -900 and high > -200:
        dark = smooth < AIR_IN_HOUNSFIELD
    elif low < -AIR_BELOW * high:
        # Standardised values have no natural zero, so only exact padding is known to be empty.
        dark = (signal == 0) | (signal == signal.min())
    else:
        dark = _at_noise_floor(smooth, high)
    if _border(dark).mean() < LEAST_AIR_ON_BORDER:
        return np.zeros(signal.shape, bool)

    components, _, at_border = _components(dark)
    islands, fractions, _ = _components(~at_border[components])
    body = fractions >= min(SPECK, fractions.max())
    body[0] = False
    return ~body[islands]


def _at_noise_floor(signal: np.ndarray, high: float) -> np.ndarray:
    """Return which pixels have no signal. None do if the darkest ones look like tissue."""
    dark = signal < AIR_BELOW * high
    if dark.any() and np.median(signal[dark]) <= AIR_USUALLY_BELOW * high:
        return dark
    # Noise or an offset can lift the floor. Dark tissue looks alike, so this takes more evidence:
    # the floor must be level, and go most of the way round a body of some size.
    below, floor, above = np.quantile(signal[:, ::2, ::2], [0.2, 0.25, 0.3])
    dark = signal < floor + AIR_BELOW * (high - floor)
    is_level = floor < HIGHEST_FLOOR * high and above - below < FLOOR_SLOPE * high
    return dark & (
        is_level and _border(dark).mean() > 1 - LEAST_AIR_ON_BORDER and dark.mean() < 1 - LEAST_BODY
    )


def find_glass(channels: np.ndarray) -> np.ndarray:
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

    components, fractions, at_border = _components(empty)
    return ((at_border & (fractions >= LEAST_GLASS)) | (fractions >= ENCLOSED_GLASS))[components]


def _border(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[:, [0, -1]].ravel(), values[:, :, [0, -1]].ravel()])


def _components(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Label the connected components of each slice, from 1.

    Also return the fraction of a slice that each label covers, and whether it touches the border.
    """
    components, n_components = ndimage.label(chosen, IN_PLANE)
    fractions = np.bincount(components[chosen], minlength=n_components + 1) / chosen[0].size
    at_border = np.zeros(n_components + 1, bool)
    at_border[_border(components)] = True
    at_border[0] = False
    return components, fractions, at_border
