"""Pictures and slides that are stored otherwise than they are shown."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage

from tests.image_files import left_part, noise, painted, polygon, read, square, stained

SHAPE = 24, 40
MASK = left_part(SHAPE, 16)
MASK[10:] = 0


def tagged(cohort, values, orientation, suffix=".png"):
    tags = Image.Exif()
    tags[274] = orientation
    return cohort.picture(values, suffix, exif=tags)


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_a_mask_drawn_on_a_turned_picture(cohort, orientation, suffix):
    shown = np.asarray(ImageOps.exif_transpose(Image.open(tagged(cohort, MASK, orientation))))
    rows, columns = np.nonzero(shown)
    corners = square(*map(int, (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)))
    image = tagged(cohort, noise(*SHAPE), orientation, suffix)

    for mask, options in [
        (shown, {"drawn_on": "shown"} if orientation < 5 else {}),
        (MASK, {"drawn_on": "stored"} if orientation < 5 else {}),
        (tagged(cohort, MASK, orientation), {}),
        (cohort.geojson(polygon("a", corners)), {"drawn_on": "shown"}),
    ]:
        cohort.rows.clear()
        dataset = cohort.add(image, mask=mask).extract(**options)
        np.testing.assert_array_equal(painted(dataset, SHAPE), MASK)


def test_a_mask_that_fits_either_way_up_is_refused(cohort):
    message = cohort.add(tagged(cohort, noise(*SHAPE), 3), mask=MASK).refusal()

    assert "`drawn_on='shown'`" in message


def indexed(cohort, indices, greys, suffix=".png"):
    picture = Image.frombytes("P", indices.shape[::-1], np.uint8(indices).tobytes())
    picture.putpalette(np.repeat(np.uint8(greys), 3).tobytes())
    picture.save(path := cohort.path(suffix))
    return path


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".tif"])
def test_a_grey_palette_gives_a_masks_indices_and_an_images_greys(cohort, suffix):
    three = MASK + left_part(SHAPE, 4)
    path = indexed(cohort, three, [255, 0, 128], suffix)

    np.testing.assert_array_equal(
        painted(cohort.add(noise(*SHAPE), mask=path).extract(), SHAPE), three
    )
    greys = read(path)[1][0, 0]
    np.testing.assert_allclose(greys / greys.max(), np.array([1, 0, 128 / 255])[three], atol=0.01)


def test_masks_whose_palettes_are_in_different_orders_are_refused(cohort):
    cohort.add(noise(*SHAPE), mask=indexed(cohort, MASK + left_part(SHAPE, 4), [0, 128, 255]))
    cohort.add(noise(*SHAPE, seed=1), mask=indexed(cohort, MASK, [0, 255]))

    assert "#ffffff has the palette index 2" in cohort.refusal()


def test_a_soft_mask_with_an_optimised_palette_is_cut_at_half(cohort):
    soft = (
        ndimage.gaussian_filter(np.uint8(255) * (np.hypot(*np.indices(SHAPE) - 12) < 9), 0.7)
        // 17
        * 17
    )
    greys, indices = np.unique(255 - soft, return_inverse=True)

    dataset = cohort.add(noise(*SHAPE), mask=indexed(cohort, indices, 255 - greys)).extract()

    np.testing.assert_array_equal(painted(dataset, SHAPE), soft > 127)


def test_an_inverted_mask_that_marks_most_of_its_image_is_refused(cohort):
    cohort.add(noise(*SHAPE), mask=cohort.tiff(MASK == 0, photometric="miniswhite"))

    assert "inverted" in cohort.refusal()
    np.testing.assert_array_equal(painted(cohort.extract(positive="nonzero"), SHAPE), MASK == 0)


@pytest.mark.parametrize(
    ("mode", "compression"), [("CMYK", None), ("CMYK", "jpeg"), ("YCbCr", None)]
)
def test_a_tiff_in_other_colours_is_read_as_pillow_shows_it(cohort, mode, compression):
    picture = Image.fromarray(stained(*SHAPE)).convert(mode)
    if mode == "CMYK":
        picture = Image.merge(mode, [*picture.split()[:3], Image.new("L", picture.size, 40)])
    picture.save(
        path := cohort.path(".tif"), compression=compression, quality=100 if compression else None
    )

    image, values = read(path)

    assert image.channel_kind == "colour"
    np.testing.assert_allclose(
        values[:, 0].transpose(1, 2, 0), np.float32(picture.convert("RGB")), atol=3
    )


def test_other_photometric_interpretations(cohort):
    grey = np.uint16(noise(*SHAPE))
    with_alpha = np.dstack([noise(*SHAPE), 255 * MASK])

    assert (read(cohort.tiff(grey, photometric="miniswhite"))[1] == 65535 - grey).all()
    assert (read(cohort.picture(with_alpha, ".tif"))[1] == np.where(MASK, grey, 255)).all()
    lab = cohort.tiff(stained(*SHAPE), photometric="cielab")
    assert "CIELAB" in cohort.add(lab, mask=MASK).refusal()


@pytest.mark.parametrize(
    ("unit", "microns"),
    [("microns", 0.5), ("\\u00B5m", 0.5), ("Micrometre", 0.5), ("nm", 5e-4), ("pixel", None)],
)
def test_imagej_units_in_any_spelling(cohort, unit, microns):
    path = cohort.tiff(noise(8, 8), imagej=True, resolution=(2, 2), metadata={"unit": unit})

    assert read(path)[0].microns_per_pixel == microns


def test_an_unknown_unit_is_refused_until_the_size_is_stated(cohort):
    sizes = {"PhysicalSizeX": 2, "PhysicalSizeXUnit": "ly"}
    cohort.add(cohort.tiff(noise(*SHAPE), ".ome.tif", metadata=sizes), mask=MASK)

    assert "the unit 'ly'" in cohort.refusal()
    cohort.rows[0]["microns_per_pixel"] = 2
    assert cohort.extract().settings["microns_per_pixel"] == 2


@pytest.mark.parametrize("source", ["tags", "ome", "imagej"])
@pytest.mark.parametrize("axis", [0, 1])
def test_pixels_that_are_not_square_give_square_regions(cohort, source, axis):
    y, x = np.roll([0.5, 1], axis).tolist()
    stating = {
        "tags": {"resolution": (1e4 / x, 1e4 / y), "resolutionunit": "CENTIMETER"},
        "ome": {
            "ome": True,
            "metadata": {"PhysicalSizeX": x, "PhysicalSizeY": 1e4 * y, "PhysicalSizeYUnit": "Å"},
        },
        "imagej": {"imagej": True, "resolution": (1 / x, 1 / y), "metadata": {"unit": "um"}},
    }[source]
    tissue, outline = noise(*SHAPE), square(0, 0, 16 / x, 8 / y)
    cohort.add(tissue, mask=MASK, microns_per_pixel=1)
    cohort.add(
        cohort.tiff(tissue.repeat(2, axis), **stating), mask=cohort.geojson(polygon("a", outline))
    )

    dataset = cohort.extract("region", region_size=8, features="mean,gabor_4")

    for values in (dataset.labels, dataset.features):
        np.testing.assert_allclose(*np.split(values, 2), atol=1e-5)


@pytest.mark.parametrize(
    ("program", "left", "options"),
    [
        ("qupath", 50, {}),
        ("qupath without cropping", 130, {}),
        ("asap", 90, {}),
        ("qupath", 90, {"drawn_on": "stored"}),
        ("imagescope", 50, {"drawn_on": "shown"}),
    ],
)
def test_outlines_count_from_where_their_program_counts(cohort, program, left, options):
    corners = square(left, 10, left + 20, 30)
    points = "".join(f'<TAG X="{x}" Y="{y}"/>' for x, y in corners)
    xml = {
        "asap": '<ASAP_Annotations><Annotation Type="Polygon">{}</Annotation></ASAP_Annotations>',
        "imagescope": "<Annotations><Annotation><Region>{}</Region></Annotation></Annotations>",
    }.get(program)
    tag = "Coordinate" if program == "asap" else "Vertex"
    mask = (
        cohort.text(xml.format(points.replace("TAG", tag)), ".xml")
        if xml
        else cohort.geojson(polygon("a", corners))
    )
    cohort.add(cohort.leica(stained(40, 120), 40, 0), mask=mask)

    dataset = cohort.extract(**options)

    assert dataset.coordinates[dataset.labels == 1][0].tolist() == [10, max(left, 90)]
    if program == "imagescope":
        assert "`drawn_on='shown'`" in cohort.refusal()
