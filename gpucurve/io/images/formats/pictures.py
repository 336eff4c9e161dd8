"""PNG, JPEG and the like, through Pillow."""

from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from gpucurve.errors import InputError
from gpucurve.io.images.formats.colours import indices_or_greys
from gpucurve.io.images.orientation import known_orientation
from gpucurve.io.images.raster import Raster, cached_reader, explain_read_errors, without_alpha

TOO_LARGE = ("decompression bomb", "is too large for its format. Save it as a tiled TIFF.")


def open_picture(path: Path, *, is_mask: bool) -> Raster:
    """Describe a picture. A mask with a palette gives its indices."""
    with explain_read_errors(path, [TOO_LARGE]), Image.open(path) as picture:
        if getattr(picture, "is_animated", False) and picture.format != "MPO":
            raise InputError(f"{path} is an animation. Save its frames as a TIFF stack.")
        # Pillow keeps only the upper 8 bits of a 16-bit colour PNG.
        is_16_bit = picture.format == "PNG" and ";16" in str(picture.tile[0][3])
        mode, (width, height) = _mode(picture, is_mask), picture.size
        palette = _palette(picture)
        greys = _greys(palette) if is_mask else None
        # PNG's own method would decode the whole picture, to look for a tag after it.
        orientation = Image.Image.getexif(picture).get(ExifTags.Base.Orientation)
    is_colour = mode.startswith("RGB")

    def load() -> np.ndarray:
        with explain_read_errors(path), Image.open(path) as picture:
            if is_16_bit:
                pixels = imagecodecs.png_decode(path.read_bytes())
            else:
                pixels = np.asarray(picture if picture.mode == mode else picture.convert(mode))
        if greys is not None:
            pixels = indices_or_greys(pixels, np.pad(greys, (0, 256 - len(greys))))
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
        orientation=known_orientation(orientation),
        is_inverted=greys is not None and bool(greys[0] > greys.min()),
        palette=palette.tobytes() if is_mask else b"",
    )


def _palette(picture: Image.Image) -> np.ndarray:
    """Return the red, green and blue of each index, or no rows if there is no palette."""
    if picture.mode != "P" or picture.palette is None:
        return np.empty((0, 3), np.uint8)
    # Reading the palette from a picture of one pixel saves decoding this one.
    mode, colours = picture.palette.getdata()
    sample = Image.new("P", (1, 1))
    sample.putpalette(colours, mode)
    return np.array(sample.getpalette(), np.uint8).reshape(-1, 3)


def _greys(palette: np.ndarray) -> np.ndarray | None:
    """Return a palette's greys, if it has no other colours."""
    return palette[:, 0] if len(palette) and (palette == palette[:, :1]).all() else None


def _mode(picture: Image.Image, is_mask: bool) -> str:
    """Return the Pillow mode in which to read a picture."""
    if picture.mode == "P" and not is_mask:
        return "RGBA" if _greys(_palette(picture)) is None else "L"
    return {"1": "L", "CMYK": "RGB", "YCbCr": "RGB"}.get(picture.mode, picture.mode)
