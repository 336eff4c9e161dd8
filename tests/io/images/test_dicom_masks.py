"""RTSTRUCT and SEG, on a series whose voxels lie at x = column, y = row and z = 3 x slice."""

import numpy as np
import pytest
from pydicom import uid
from pydicom.pixels import pack_bits

from tests.dicom_files import item, multiframe, rtstruct, series
from tests.image_files import left_part, noise, painted

SHAPE = 8, 20, 24
IMAGE = noise(*SHAPE).astype(np.int16)


@pytest.fixture
def scan(cohort):
    return series(cohort.path(""), IMAGE)


def box(slices, left, top, right, bottom):
    inside = np.zeros(SHAPE, bool)
    inside[slices, top:bottom, left:right] = True
    return inside


def contours(slices, left, top, right, bottom):
    """Return the contours along the edges of the voxels of `box`."""
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return [[(x - 0.5, y - 0.5, 3 * depth) for x, y in corners] for depth in slices]


def labels_of(cohort, image, structures, geometry="CLOSED_PLANAR", shape=SHAPE, **options):
    mask = rtstruct(cohort.path(".dcm"), structures, geometry)
    return painted(cohort.add(image, mask=mask).extract(**options), shape)


@pytest.mark.parametrize("geometry", ["CLOSED_PLANAR", "CLOSEDPLANAR_XOR"])
def test_a_contour_inside_another_is_a_hole_and_one_inside_that_an_island(cohort, scan, geometry):
    nested = [([2, 3], 2, 2, 20, 18), ([2], 5, 5, 15, 15), ([2], 8, 8, 11, 11), ([6], 1, 1, 4, 4)]

    labels = labels_of(
        cohort, scan, {"GTV": [it for at in nested for it in contours(*at)]}, geometry
    )

    np.testing.assert_array_equal(labels, np.logical_xor.reduce([box(*at) for at in nested]))


@pytest.mark.parametrize("direction", [1, -1])
def test_a_keyhole_is_a_hole(cohort, scan, direction):
    (outer,), (inner,) = contours([2], 2, 2, 20, 18), contours([2], 5, 5, 15, 15)
    keyhole = [*outer, outer[0], *[*inner, inner[0]][::direction]]

    labels = labels_of(cohort, scan, {"GTV": [keyhole]})

    np.testing.assert_array_equal(labels, box([2], 2, 2, 20, 18) & ~box([2], 5, 5, 15, 15))


def test_repeated_and_crossing_contours_are_joined(cohort, scan):
    parts = [([2], 2, 2, 10, 10), ([2], 2, 2, 10, 10), ([2], 6, 6, 15, 15)]

    labels = labels_of(cohort, scan, {"GTV": [it for at in parts for it in contours(*at)]})

    np.testing.assert_array_equal(labels, box(*parts[0]) | box(*parts[2]))


def test_a_contour_through_the_centres_of_voxels_holds_them(cohort, scan):
    through = [(4, 5, 6), (9, 5, 6), (9, 7, 6), (4, 7, 6)]

    np.testing.assert_array_equal(labels_of(cohort, scan, {"a": [through]}), box([2], 4, 5, 10, 8))


def test_structures_that_overlap_are_chosen_whole_by_name(cohort, scan):
    body, ptv, gtv = (range(8), 1, 1, 23, 19), ([2, 3, 4], 4, 4, 16, 16), ([3], 8, 8, 18, 12)
    drawn = {"GTV": contours(*gtv), "BODY": contours(*body), "PTV": contours(*ptv)}

    np.testing.assert_array_equal(labels_of(cohort, scan, drawn, positive="ptv"), box(*ptv))
    every = cohort.extract()
    names = np.array(every.class_names)[painted(every, SHAPE)]
    np.testing.assert_array_equal(names == "PTV", box(*ptv) & ~box(*gtv))

    cohort.rows[0]["roi"] = cohort.rows[0]["mask"]
    assert "`roi_names`" in cohort.refusal(positive="GTV")
    assert "Did you mean 'BODY'" in cohort.refusal(positive="GTV", roi_names="bodi")
    labels = painted(cohort.extract(positive="GTV", roi_names="Body"), SHAPE)
    np.testing.assert_array_equal(labels, np.where(box(*body), box(*gtv), -1))


def test_contours_are_matched_by_position_with_a_scan_stored_in_any_order(cohort):
    stored = IMAGE[::-1].transpose(2, 0, 1)  # Its slices are sagittal.
    grid = {"spacing": (1, 3, 1), "origin": (0, 0, 21), "direction": (0, 0, 1, 1, 0, 0, 0, -1, 0)}
    drawn = [1, 2], 3, 5, 9, 15

    labels = labels_of(
        cohort, cohort.volume(stored, **grid), {"a": contours(*drawn)}, shape=stored.shape
    )

    np.testing.assert_array_equal(labels, box(*drawn)[::-1].transpose(2, 0, 1))


@pytest.mark.parametrize(("slices", "filled"), [([1, 3, 5], [1, 3, 5]), ([0, 2, 4, 6], range(7))])
def test_only_a_long_run_of_contours_on_every_second_slice_is_filled_in(
    cohort, scan, slices, filled
):
    labels = labels_of(cohort, scan, {"a": contours(slices, 2, 2, 9, 9)})

    np.testing.assert_array_equal(labels, box(filled, 2, 2, 9, 9))


@pytest.mark.parametrize("tilt", [0, 0.4])
def test_contours_from_another_series_fill_the_space_between_them(cohort, tilt):
    image = cohort.volume(noise(24, 24, 24), origin=(-11.5, -11.5, -11.5))
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    turn = np.array([[1, 0, 0], [0, np.cos(tilt), np.sin(tilt)], [0, -np.sin(tilt), np.cos(tilt)]])
    rings = [
        np.c_[8 * np.cos(angles), 8 * np.sin(angles), np.full(60, z)] @ turn for z in (-4, 0, 4)
    ]

    labels = labels_of(cohort, image, {"cylinder": rings}, shape=(24, 24, 24))

    x, y, z = np.tensordot(turn, np.indices((24, 24, 24))[::-1] - 11.5, 1)
    assert labels[(np.hypot(x, y) < 7.6) & (abs(z) < 5.9)].all()
    assert not labels[(np.hypot(x, y) > 8.4) | (abs(z) > 6.1)].any()


@pytest.mark.parametrize(
    ("structures", "options", "cause"),
    [
        ({"GTV": contours([40], 2, 2, 9, 9)}, {}, "lies outside"),
        ({"GTV": contours([2], 2, 2, 9, 9)}, {"space": "1.8"}, "another frame of reference"),
        ({"GTV": [[(1, 1, 3)]]}, {"geometry": "POINT"}, "only points"),
        ({"GTV-1": contours([2], 2, 2, 9, 9)}, {}, "no structure 'GTV', but it has 'GTV-1'"),
    ],
)
def test_a_structure_set_that_does_not_fit_is_refused(cohort, scan, structures, options, cause):
    cohort.add(scan, mask=rtstruct(cohort.path(".dcm"), structures, **options))

    assert cause in cohort.refusal(positive="GTV")


def test_the_folder_of_a_series_may_be_named_as_its_own_mask(cohort, scan):
    rtstruct(scan / "RS.dcm", {"GTV": contours([2], 2, 2, 9, 9)})

    labels = painted(cohort.add(scan, mask=scan).extract(), SHAPE)

    np.testing.assert_array_equal(labels, box([2], 2, 2, 9, 9))


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_a_cropped_segmentation_that_omits_its_empty_frames(cohort, scan, kind):
    depths, numbers = [6, 1, 3, 4], [1, 1, 1, 2]
    frames = np.array([left_part((5, 7), 3 + index) for index in range(4)])
    tags = {"SegmentationType": kind, "Modality": "SEG", "kind": uid.SegmentationStorage}
    if kind == "BINARY":
        tags |= {"PixelData": pack_bits(frames), "BitsAllocated": 1, "BitsStored": 1, "HighBit": 0}
    stored = frames * np.uint8(numbers)[:, None, None] if kind == "LABELMAP" else 20 + 60 * frames
    mask = multiframe(
        cohort.path(".dcm"),
        stored,
        [3 * depth for depth in depths],
        lambda at: {"SegmentIdentificationSequence": {"ReferencedSegmentNumber": numbers[at]}},
        corner=(10, 2),
        SegmentSequence=[item(SegmentNumber=n, SegmentLabel=f"part {n}") for n in (2, 1)],
        MaximumFractionalValue=100,
        **tags,
    )

    dataset = cohort.add(scan, mask=mask).extract()

    expected = np.zeros(SHAPE, int)
    expected[depths, 2:7, 10:17] = frames * np.array(numbers)[:, None, None]
    assert dataset.class_names == ("background", "part 1", "part 2")
    np.testing.assert_array_equal(painted(dataset, SHAPE), expected)
