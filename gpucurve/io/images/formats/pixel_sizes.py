"""The physical size of a TIFF's pixels, from OME's metadata, ImageJ's, or the resolution tags."""

import re
import unicodedata
from typing import NamedTuple
from xml.etree import ElementTree

import tifffile

# Programs write 72 or 300 dots an inch whatever the picture shows. No slide is that coarse.
COARSEST_MICRONS = 20.0
TAG_UNITS = {2: 25_400.0, 3: 1e4, 4: 1e3, 5: 1.0}
SPELLINGS = {
    1e-6: "pm picometer",
    1e-4: "å a angstrom ångström",
    1e-3: "nm nanometer",
    1.0: "μm um μ micron micrometer mikrometer microm",
    25.4: "thou",
    1e3: "mm millimeter",
    1e4: "cm centimeter",
    25_400.0: 'in inch inche "',
    1e5: "dm decimeter",
    1e6: "m meter",
    0.0: "pixel px referenceframe",  # The file states no size.
}
MICRONS = {name: size for size, names in SPELLINGS.items() for name in names.split()} | {"": 0.0}


class PixelSize(NamedTuple):
    """In microns, or 0 where a size is not stated or its unit is unknown."""

    x: float = 0
    y: float = 0
    z: float = 0
    unknown_unit: str = ""


def microns_in(unit: str) -> float | None:
    r"""Return the length of a unit, however it is spelt, or None if it is unknown.

    Examples
    --------
    >>> [microns_in(unit) for unit in ("Microns", "\\u00B5m", "millimetre", "pixel", "furlong")]
    [1.0, 1.0, 1000.0, 0.0, None]
    """
    unit = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), unit)
    unit = unicodedata.normalize("NFKC", unit).casefold().replace("metre", "meter")
    return MICRONS.get(re.sub(r"[\s.-]|(?<=\w{3})s$", "", unit))


def pixel_size(tiff: tifffile.TiffFile) -> PixelSize:
    if tiff.ome_metadata:
        for pixels in ElementTree.fromstring(tiff.ome_metadata).iterfind(".//{*}Pixels"):
            sizes = [float(pixels.get(f"PhysicalSize{axis}") or 0) for axis in "XYZ"]
            if sizes[0] or sizes[1]:
                return _in_microns(
                    sizes, [pixels.get(f"PhysicalSize{it}Unit", "µm") for it in "XYZ"]
                )
    page, imagej = tiff.pages.first, tiff.imagej_metadata or {}
    x, y = (1 / it if it else 0 for it in page.resolution)
    y = y if "YResolution" in page.tags else x
    if microns_in(unit := str(imagej.get("unit", ""))) != 0:
        units = [unit, *(str(imagej.get(name, unit)) for name in ("yunit", "zunit"))]
        stated = _in_microns([x, y, float(imagej.get("spacing", 0))], units)
        # ImageJ turns a picture's dots an inch into a size in inches.
        if microns_in(unit) != TAG_UNITS[2]:
            return stated
    microns = microns_in(unit) or TAG_UNITS.get(page.resolutionunit, 0)
    return PixelSize(x * microns, y * microns) if x * microns <= COARSEST_MICRONS else PixelSize()


def _in_microns(sizes: list[float], units: list[str]) -> PixelSize:
    lengths = [microns_in(unit) if size else 0 for size, unit in zip(sizes, units, strict=True)]
    if None in lengths:
        return PixelSize(unknown_unit=units[lengths.index(None)])
    x, y, z = (abs(size) * (length or 0) for size, length in zip(sizes, lengths, strict=True))
    return PixelSize(x or y, y or x, z)
