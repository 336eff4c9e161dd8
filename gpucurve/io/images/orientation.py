"""Pictures whose EXIF or TIFF orientation tag shows them otherwise than they are stored.

An image is always measured as it is stored. It is the masks and further sequences that are turned.
"""

from dataclasses import replace

import numpy as np

from gpucurve.errors import InputError, keyword
from gpucurve.io.images.raster import Raster, Window

UPRIGHT = 1
# For each value of the tag, how to show a picture: whether to transpose it, and then which of its
# last two axes to reverse.
TURNS: dict[int, tuple[bool, tuple[int, ...]]] = {
    1: (False, ()),
    2: (False, (-1,)),
    3: (False, (-2, -1)),
    4: (False, (-2,)),
    5: (True, ()),
    6: (True, (-1,)),
    7: (True, (-2, -1)),
    8: (True, (-2,)),
}
INVERSES = {6: 8, 8: 6}  # Every other turn undoes itself.


def known_orientation(tag: object) -> int:
    """Return a tag's value. Cameras write 0 for unknown, which viewers show upright."""
    return int(tag) if isinstance(tag, int) and tag in TURNS else UPRIGHT


def turned_array(values: np.ndarray, orientation: int) -> np.ndarray:
    transposes, reversed_axes = TURNS[orientation]
    return np.flip(values.swapaxes(-2, -1) if transposes else values, reversed_axes)


def turned(picture: Raster, orientation: int) -> Raster:
    """Return a picture as a tag with this value would show it."""
    if orientation == UPRIGHT:
        return picture
    transposes, reversed_axes = TURNS[orientation]
    order = (0, 2, 1) if transposes else (0, 1, 2)
    shape = tuple(picture.shape[axis] for axis in order)

    def read(window: Window) -> np.ndarray:
        parts = list(window)
        for axis in reversed_axes:
            parts[axis] = slice(shape[axis] - parts[axis].stop, shape[axis] - parts[axis].start)
        return turned_array(picture.read(tuple(parts[axis] for axis in order)), orientation)

    return replace(picture, shape=shape, read=read, levels=(), affine=None, orientation=UPRIGHT)


def as_stored(shown: Raster, image: Raster) -> Raster:
    """Turn what fits an image as it is shown, so that it fits the image as it is stored."""
    return turned(shown, INVERSES.get(image.orientation, image.orientation))


def turned_like(other: Raster, image: Raster, drawn_on: str | None) -> Raster:
    """Return a mask or a further sequence the same way up as the image is stored."""
    if other.orientation == image.orientation:
        return other
    if other.orientation == UPRIGHT:
        (height, width), (own_height, own_width) = image.shape[1:], other.shape[1:]
        if TURNS[image.orientation][0] and height != width:
            drawn_on = "stored" if (height > width) == (own_height > own_width) else "shown"
        if not is_drawn_as_shown(str(other.path), image, drawn_on):
            return other
    return as_stored(turned(other, other.orientation), image)


def is_drawn_as_shown(name: str, image: Raster, drawn_on: str | None) -> bool:
    """Return whether a file that has no orientation of its own follows the image's tag."""
    if image.orientation != UPRIGHT and drawn_on is None:
        raise InputError(
            f"{image.path} has an orientation tag (EXIF {image.orientation}), which some programs "
            f"obey and others ignore, so {name} fits it either way. Give "
            f"{keyword('drawn_on', 'shown')} if it was drawn on the picture as a photo viewer or a "
            f"browser shows it, or {keyword('drawn_on', 'stored')} if the tag was ignored."
        )
    return image.orientation != UPRIGHT and drawn_on == "shown"
