"""Outlines drawn in QuPath (GeoJSON), ASAP or Aperio ImageScope (XML)."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import shapely
import shapely.affinity
import shapely.geometry

from gpucurve.errors import InputError
from gpucurve.io.images.raster import explain_read_errors

UNNAMED = "annotation"
APERIO_ELLIPSE, APERIO_LINES = "2", ("3", "4", "5")


class Outline(NamedTuple):
    """A class and its area, in (x, y) pixels of the finest level. Points and lines are empty."""

    name: str
    area: shapely.Geometry


class Drawing(NamedTuple):
    """A file's objects, and whether its program draws on a slide as it is "shown" or "stored"."""

    outlines: list[Outline]
    drawn_on: str | None


def read_outlines(path: Path) -> list[Outline]:
    """Return every object in an annotation file."""
    return read_drawing(path).outlines


def read_drawing(path: Path) -> Drawing:
    with explain_read_errors(path):
        if path.suffix.lower() != ".xml":
            return Drawing(list(_qupath(path, json.loads(path.read_bytes()))), "shown")
        root = ElementTree.parse(path).getroot()
        if root.tag == "ASAP_Annotations":
            return Drawing(list(_asap(root)), "stored")
        if root.tag == "Annotations":
            return Drawing(list(_aperio(root)), None)
    raise InputError(f"{path} starts with <{root.tag}>. Export it as ASAP or Aperio XML.")


def _qupath(path: Path, document: Any) -> Iterator[Outline]:
    objects = list(_features(path, document))
    # Cells that QuPath detected inside an annotation would otherwise punch holes in it.
    ranks = [_rank(item) for item in objects]
    best = min(ranks, default=0)
    for item, rank in zip(objects, ranks, strict=True):
        geometry, about = item["geometry"], item.get("properties") or {}
        classification = about.get("classification") or {}
        if isinstance(classification, dict):
            classification = classification.get("name") or classification.get("names", [])
        if isinstance(classification, list):
            classification = ": ".join(classification)
        is_used = geometry is not None and rank == best
        area = _repaired(shapely.geometry.shape(geometry)) if is_used else shapely.Polygon()
        yield Outline(str(classification or about.get("name") or UNNAMED).strip(" \0"), area)


def _features(path: Path, item: Any) -> Iterator[dict[str, Any]]:
    """Yield the features of a collection, a list or a hierarchy. A bare geometry counts as one."""
    if isinstance(item, dict) and "geometry" in item:
        yield item
        about = item.get("properties") or {}
        yield from _features(path, about.get("childObjects") or [])
    elif isinstance(item, dict) and ("coordinates" in item or "geometries" in item):
        yield {"geometry": item}
    elif isinstance(members := item.get("features") if isinstance(item, dict) else item, list):
        for member in members:
            yield from _features(path, member)
    else:
        raise InputError(f"{path} is not GeoJSON. Export the annotations as a FeatureCollection.")


def _rank(feature: dict[str, Any]) -> int:
    """Return 0 for an annotation, 1 for a detection and 2 for a container, such as a TMA core.

    The kind is in the "id" in QuPath 0.2, in "object_type" in 0.3, and in "objectType" since.
    """
    about = feature.get("properties") or {}
    kind = str(about.get("objectType") or about.get("object_type") or feature.get("id"))
    kind = kind.casefold().removeprefix("path").removesuffix("object").replace("_", "")
    if feature["geometry"] is None or kind in ("tmacore", "root"):
        return 2
    return int(kind in ("detection", "cell", "tile"))


def _asap(root: ElementTree.Element) -> Iterator[Outline]:
    for annotation in root.iter("Annotation"):
        group = annotation.get("PartOfGroup", "None")
        corners = sorted(annotation.iter("Coordinate"), key=lambda at: int(at.get("Order", 0)))
        is_area = annotation.get("Type") in ("Polygon", "Rectangle", "Spline")
        yield Outline(UNNAMED if group == "None" else group, _polygon(corners if is_area else []))


def _aperio(root: ElementTree.Element) -> Iterator[Outline]:
    for layer in root.iter("Annotation"):
        drawn = {region: _aperio_area(region) for region in layer.iter("Region")}
        holes = [area for region, area in drawn.items() if region.get("NegativeROA") == "1"]
        for region, area in drawn.items():
            if region.get("NegativeROA") != "1":
                # A region drawn inside a hole is an island, and stays.
                cut = shapely.union_all([hole for hole in holes if not hole.contains(area)])
                name = layer.get("Name") or region.get("Text") or f"layer {layer.get('Id', 1)}"
                yield Outline(name, area.difference(cut))


def _aperio_area(region: ElementTree.Element) -> shapely.Geometry:
    corners = list(region.iter("Vertex"))
    if region.get("Type") == APERIO_ELLIPSE:
        left, top, right, bottom = shapely.MultiPoint(_points(corners)).bounds
        stretch = (right - left) / 2, 0, 0, (bottom - top) / 2
        centre = (left + right) / 2, (top + bottom) / 2
        return shapely.affinity.affine_transform(shapely.Point(0, 0).buffer(1), stretch + centre)
    return _polygon([] if region.get("Type") in APERIO_LINES else corners)


def _points(corners: list[ElementTree.Element]) -> list[tuple[float, ...]]:
    # ASAP writes numbers in the computer's locale, so some files have decimal commas.
    return [tuple(float(at.attrib[axis].replace(",", ".")) for axis in "XY") for at in corners]


def _polygon(corners: list[ElementTree.Element]) -> shapely.Geometry:
    return _repaired(shapely.Polygon(_points(corners) if len(corners) > 2 else None))


def _repaired(shape: shapely.Geometry) -> shapely.Geometry:
    """Return a shape's area, with every lobe and loop of an outline that crosses itself."""
    if not np.isfinite(shapely.get_coordinates(shape)).all():
        raise ValueError("an outline has a coordinate that is not a finite number")
    valid = shapely.make_valid(shape, method="structure", keep_collapsed=False)
    parts = shapely.get_parts(shapely.get_parts(valid))
    return shapely.MultiPolygon([part for part in parts if part.area > 0])
