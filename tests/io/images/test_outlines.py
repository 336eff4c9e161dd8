import json

import numpy as np
import pytest
import shapely
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gpucurve import InputError
from gpucurve.io.images.formats.outlines import read_outlines
from gpucurve.io.images.raster import Raster, blocks
from gpucurve.io.images.rasterise import open_outlines, paint
from tests.image_files import Cohort, noise, painted, polygon, square

SHAPE = 40, 50


def labels_of(cohort, mask, **options):
    dataset = cohort.add(noise(*SHAPE), mask=mask).extract(**options)
    return np.array(dataset.class_names)[painted(dataset, SHAPE)]


def box(left, top, right, bottom):
    inside = np.zeros(SHAPE, bool)
    inside[top:bottom, left:right] = True
    return inside


def test_a_square_of_four_has_sixteen_pixels(cohort):
    labels = labels_of(cohort, cohort.geojson(polygon("tumour", square(10, 2, 14, 6))))

    np.testing.assert_array_equal(labels == "positive", box(10, 2, 14, 6))


def test_an_infinite_coordinate_is_refused(cohort):
    mask = cohort.geojson(polygon("tumour", square(10, 2, np.inf, 6)))

    assert "not a finite number" in cohort.add(noise(*SHAPE), mask=mask).refusal()


def test_a_hole_is_negative(cohort):
    mask = cohort.geojson(polygon("tumour", square(2, 2, 30, 30), square(10, 10, 20, 20)))

    np.testing.assert_array_equal(
        labels_of(cohort, mask) == "positive", box(2, 2, 30, 30) & ~box(10, 10, 20, 20)
    )


def test_both_lobes_of_a_crossed_outline_count(cohort):
    bow_tie = [[0, 0], [40, 20], [40, 0], [0, 20], [0, 0]]

    inside = labels_of(cohort, cohort.geojson(polygon("tumour", bow_tie))) == "positive"

    assert inside[:, :20].sum() == inside[:, 20:].sum() == 200


@pytest.mark.parametrize("order", [1, -1])
def test_the_inner_outline_wins(cohort, order):
    nested = [polygon("Tumour", square(2, 2, 30, 30)), polygon("Necrosis", square(5, 5, 9, 9))]

    labels = labels_of(cohort, cohort.geojson(*nested[::order]))

    assert (labels[0, 0], labels[3, 3], labels[6, 6]) == ("background", "Tumour", "Necrosis")


def test_positive_picks_names_in_any_letter_case(cohort):
    mask = cohort.geojson(
        polygon("Tumour", square(0, 0, 5, 5)),
        polygon("tumour", square(5, 0, 9, 5)),
        polygon("Stroma", square(20, 20, 30, 30)),
    )

    np.testing.assert_array_equal(
        labels_of(cohort, mask, positive="TUMOUR", unmarked="background") == "positive",
        box(0, 0, 9, 5),
    )
    assert len(cohort.extract(unmarked="background").class_names) == 3
    assert "Did you mean" in cohort.refusal(positive="tumor")


def test_detected_cells_make_no_holes(cohort):
    cell = polygon("Lymphocyte", square(5, 5, 8, 8), kind="detection")
    mask = cohort.geojson(polygon("Tumour", square(2, 2, 30, 30)), cell)

    np.testing.assert_array_equal(labels_of(cohort, mask) == "positive", box(2, 2, 30, 30))
    assert any("detected objects" in note for note in cohort.extract().notes)


@pytest.mark.parametrize("version", ["0.2", "0.3", "hierarchy"])
def test_other_exports_of_qupath_tell_annotations_from_cells_and_cores(cohort, version):
    def feature(kind, name, corners):
        item = polygon(name, square(*corners), kind=kind.lower())
        about = item["properties"]
        if version == "0.2":
            item["id"] = "TMACoreObject" if kind == "TMA_core" else f"Path{kind}Object"
            del about["objectType"]
        elif version == "0.3":
            about["object_type"] = about.pop("objectType")
        return item

    core = feature("TMA_core", "Core", (0, 0, 45, 35))
    inner = [feature("Annotation", "Tumor", (2, 2, 30, 30)), feature("Cell", "T", (5, 5, 8, 8))]
    if version == "hierarchy":
        core["properties"]["childObjects"], inner = inner, []

    labels = labels_of(cohort, cohort.text(json.dumps([core, *inner]), ".json"))

    np.testing.assert_array_equal(labels == "positive", box(2, 2, 30, 30))


def test_asap_groups_are_classes(cohort):
    def annotation(group, kind, corners):
        points = (
            f'<Coordinate Order="{n}" X="{x},0" Y="{y}"/>' for n, (x, y) in enumerate(corners)
        )
        return f'<Annotation Type="{kind}" PartOfGroup="{group}">{"".join(points)}</Annotation>'

    drawn = (
        annotation("malignant", "Polygon", square(1, 2, 11, 7))
        + annotation("benign", "Rectangle", square(20, 20, 25, 30)[:4])
        + annotation("cells", "PointSet", square(30, 30, 39, 39))
    )

    mask = cohort.text(f"<ASAP_Annotations>{drawn}</ASAP_Annotations>", ".xml")

    labels = labels_of(cohort, mask, unmarked="background")

    np.testing.assert_array_equal(labels == "malignant", box(1, 2, 11, 7))
    np.testing.assert_array_equal(labels == "benign", box(20, 20, 25, 30))
    assert "cells" not in labels


def test_aperio_negative_regions_ellipses_and_rulers(cohort):
    def region(corners, kind=0, negative=0):
        points = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in corners)
        return (
            f'<Region Type="{kind}" NegativeROA="{negative}"><Vertices>{points}</Vertices></Region>'
        )

    drawn = (
        region(square(0, 0, 20, 20))
        + region(square(5, 5, 15, 15), negative=1)
        + region(square(8, 8, 10, 10))
        + region([(30, 0), (50, 40)], kind=2)
        + region([(0, 30), (20, 35)], kind=4)
    )
    text = f'<Annotations><Annotation Id="1" Name="">{drawn}</Annotation></Annotations>'

    inside = labels_of(cohort, cohort.text(text, ".xml")) == "positive"

    ring = box(0, 0, 20, 20) & ~box(5, 5, 15, 15) | box(8, 8, 10, 10)
    np.testing.assert_array_equal(inside[:, :30], ring[:, :30])
    assert inside[:, 30:].sum() == pytest.approx(np.pi * 10 * 20, rel=0.02)


def test_a_file_without_outlines_gives_negatives(cohort):
    cohort.add(noise(*SHAPE, seed=1), mask=cohort.geojson(polygon("tumour", square(0, 0, 4, 4))))

    assert not painted(cohort.add(noise(*SHAPE), mask=cohort.geojson()).extract(), SHAPE, 1).any()


def test_outlines_of_another_slide_are_refused(cohort):
    mask = cohort.geojson(polygon("tumour", square(900, 900, 950, 950)))

    assert "from (900, 900) to (950, 950)" in cohort.add(noise(*SHAPE), mask=mask).refusal()


@pytest.mark.parametrize(
    ("text", "suffix"), [("{", ".geojson"), ('{"shapes": []}', ".json"), ("<svg/>", ".xml")]
)
def test_other_files_are_refused(cohort, text, suffix):
    assert f"a{suffix}" in cohort.add(noise(*SHAPE), mask=cohort.text(text, suffix)).refusal()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10_000), st.integers(20, 150))
def test_windows_agree_with_testing_every_pixel(tmp_path, seed, side):
    corners = np.random.default_rng(seed).uniform(-20, 170, (6, 2))
    area = shapely.MultiPoint([*corners, (75, 75)]).convex_hull
    path = Cohort(tmp_path).geojson(polygon("a", list(area.exterior.coords)))
    shape = 1, 150, 130
    mask, drawn = (
        open_outlines(path, Raster(path=path, shape=shape, read=None), shape),
        np.zeros(shape),
    )

    for window in blocks(shape, n_pixels=side**2):
        drawn[window] = mask.read(window)[0]

    y, x = np.indices(shape[1:]) + 0.5
    np.testing.assert_array_equal(drawn[0], shapely.contains_xy(area, x, y))


def test_edges_and_corners_on_the_centres_of_pixels_are_painted_as_shapely_decides():
    y, x = np.ogrid[3:23, 2:27]
    for corners in np.random.default_rng(0).integers(-1, 8, (60, 7, 2)) * 4 + 0.5:
        area = shapely.make_valid(shapely.Polygon(corners), method="structure").buffer(0)

        paint(found := np.zeros((20, 25), bool), 2, 3, area, True)

        np.testing.assert_array_equal(found, shapely.contains_xy(area, x + 0.5, y + 0.5))


def test_xml_loads_no_external_entity(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("tumour")
    (path := tmp_path / "outlines.xml").write_text(
        f'<!DOCTYPE x [<!ENTITY e SYSTEM "{secret.as_uri()}">]><Annotations>&e;</Annotations>'
    )

    with pytest.raises(InputError, match="undefined entity"):
        read_outlines(path)
