"""PNG, JPEG and the like, through Pillow."""

from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

from gpucurve.errors import InputError
from gpucurve.io.images.raster import Raster, cached_reader, explain_read_errors, without_alpha

TOO_LARGE = ("decompression bomb", "is too large for its format. Save it as a tiled TIFF.")


def open_picture(path: Path, *, is_mask: bool) -> Raster:
    """Describe a picture. A mask with a palette of colours gives its indices."""
    with explain_read_errors(path, [TOO_LARGE]), Image.open(path) as picture:
        if getattr(picture, "is_animated", False) and picture.format != "MPO":
            raise InputError(f"{path} is an animation. Save its frames as a TIFF stack.")
        # Pillow keeps only the upper 8 bits of a 16-bit colour PNG.
        is_16_bit = picture.format == "PNG" and ";16" in str(picture.tile[0][3])
        mode, (width, height) = _mode(picture, is_mask), picture.size
    is_colour = mode.startswith("RGB")

    def load() -> np.ndarray:
        with explain_read_errors(path), Image.open(path) as picture:
            if is_16_bit:
                pixels = imagecodecs.png_decode(path.read_bytes())
            else:
                pixels = np.asarray(picture if picture.mode == mode else picture.convert(mode))
        channels = np.moveaxis(np.atleast_3d(pixels), -1, 0)[:, np.newaxis]
        if len(channels) in (2, 4):
            channels = without_alpha(channels, white=not is_mask)
        return np.broadcast_to(channels, (3 if is_colour else 1, 1, height, width))

    return Raster(
        path=path,
        shape=(1, height, width),
        read=cached_reader(load),
        n_channels=3 if is_colour else 1,
        channel_kind="colour" if is_colour else "separate",
    )


def _mode(picture: Image.Image, is_mask: bool) -> str:
    """Return the Pillow mode in which to read a picture."""
    if picture.mode == "P":
        palette = np.reshape(picture.getpalette() or [], (-1, 3))
        if (palette == palette[:, :1]).all():
            return "L"
        return "P" if is_mask else "RGBA"
    return {"1": "L", "CMYK": "RGB", "YCbCr": "RGB"}.get(picture.mode, picture.mode)
