import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpucurve.features.case import preparation
from gpucurve.io.images.formats import tiff
from gpucurve.io.images.raster import Raster, blocks, whole_window
from gpucurve.io.images.resampling import rescaled
from tests.image_files import left_part, noise, painted, polygon, read, square, stained

APERIO = "Aperio Image Library v12\n180x120 (64x64) RGB|AppMag = 20|MPP = 0.5"


def doubled(image):
    return image.repeat(2, axis=0).repeat(2, axis=1)


@pytest.mark.parametrize("n_levels", [1, 2])
def test_regions_have_one_physical_size(cohort, n_levels):
    tissue = stained(120, 180)
    for zoom, values in [(1, tissue), (2, doubled(tissue))]:
        outline = cohort.geojson(polygon("tumour", square(0, 0, 60 * zoom, 30 * zoom)))
        cohort.add(cohort.slide(values, 0.5 / zoom, n_levels), mask=outline)

    dataset = cohort.extract("region", features="default")

    assert dataset.settings["microns_per_pixel"] == 0.5
    assert dataset.labels.tolist() == ([1, 1] + [0] * 22) * 2
    np.testing.assert_allclose(dataset.features[:24], dataset.features[24:], atol=1e-4)
    np.testing.assert_array_equal(2 * dataset.coordinates[:24], dataset.coordinates[24:])


def test_a_slide_without_a_resolution_is_asked_for_one(cohort):
    cohort.add(cohort.slide(stained(120, 120), 0.5), label="a")
    cohort.add(cohort.slide(stained(120, 120, seed=1)), label="b")

    assert "b.tif does not state its resolution" in cohort.refusal("region")
    cohort.rows[1]["microns_per_pixel"] = "0,25"
    assert cohort.extract("region", per="row").labels.tolist() == [0] * 16 + [1] * 4
    coarser = cohort.extract("region", per="row", microns_per_pixel=1)
    assert coarser.labels.tolist() == [0] * 4 + [1]


def test_printing_resolutions_are_not_believed(cohort):
    image, _ = read(cohort.tiff(noise(8, 8), resolution=(300, 300), resolutionunit="INCH"))

    assert image.microns_per_pixel is None


def test_a_vendor_slide_gives_regions_by_default(cohort):
    tissue = stained(120, 180)
    path = cohort.tiff(tissue, ".svs", tile=(64, 64), description=APERIO, metadata=None)

    dataset = cohort.add(path, mask=left_part((120, 180), 60)).extract(None)

    assert dataset.settings.items() >= {"unit": "region", "microns_per_pixel": 0.5}.items()
    assert dataset.labels.tolist() == [1, 1, 0, 0, 0, 0] * 4
    _, part = read(path, np.s_[0:1, 50:70, 100:170])
    np.testing.assert_array_equal(part[:, 0], tissue[50:70, 100:170].transpose(2, 0, 1))


@pytest.mark.parametrize("container", ["svs", "png", "tif"])
def test_what_was_not_scanned_is_background(cohort, container):
    tissue = stained(128, 192)
    if container == "svs":
        tiles = (
            tissue[y:, x:][:64, :64] if x < 128 else None for y in (0, 64) for x in (0, 64, 128)
        )
        layout = {"shape": tissue.shape, "dtype": "uint8", "tile": (64, 64), "compression": "zlib"}
        path = cohort.tiff(tiles, ".svs", description=APERIO, metadata=None, **layout)
    else:
        rgba = np.dstack([tissue, np.full((128, 192), 255, np.uint8)])
        rgba[:, 128:] = 0
        path = cohort.picture(rgba, f".{container}")

    dataset = cohort.add(path, mask=left_part((128, 192), 60)).extract("region")

    assert sorted(set(dataset.coordinates[:, 1])) == [0, 30, 60, 90]
    assert (read(path)[1][..., 128:] == 255).all()


def test_a_mask_may_be_of_a_coarser_level(cohort):
    cohort.add(cohort.slide(stained(120, 180)), mask=left_part((60, 90), 30))

    np.testing.assert_array_equal(painted(cohort.extract(), (120, 180)), left_part((120, 180), 60))


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "layout",
    [
        {"byteorder": ">"},
        {"compression": "lzw", "rowsperstrip": 7},
        {"compression": "zlib", "tile": (32, 32)},
        {"planarconfig": "separate", "tile": (32, 32)},
    ],
)
def test_sixteen_bits_survive_in_any_tiff_layout(cohort, monkeypatch, layout, streamed):
    monkeypatch.setattr(tiff, "STREAM_ABOVE_BYTES", 0 if streamed else 2**30)
    values = noise(3, 70, 90) * np.uint16(251)
    stored = values if "planarconfig" in layout else values.transpose(1, 2, 0)

    image, part = read(cohort.tiff(stored, photometric="rgb", **layout), np.s_[0:1, 20:65, 31:90])

    assert image.streamed == streamed
    np.testing.assert_array_equal(part[:, 0], values[:, 20:65, 31:90])


@pytest.mark.parametrize("n_channels", [1, 3])
def test_sixteen_bits_survive_in_png(cohort, n_channels):
    values = noise(20, 30, n_channels) * np.uint16(251)
    imagecodecs.imwrite(path := cohort.path(".png"), values.squeeze())

    np.testing.assert_array_equal(read(path)[1][:, 0], values.transpose(2, 0, 1))


def test_ome_axes_are_sorted_out(cohort):
    values = noise(4, 2, 10, 12)
    metadata = {"axes": "ZCYX", "PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm"}

    image, found = read(cohort.tiff(values, ".ome.tif", metadata=metadata))

    np.testing.assert_array_equal(found, values.swapaxes(0, 1))
    assert image.microns_per_pixel == 0.25


def test_a_streamed_slide_has_the_features_of_one_in_memory(cohort, monkeypatch):
    tissue = np.pad(stained(120, 120), ((0, 0), (0, 120), (0, 0)), constant_values=240)
    cohort.add(cohort.slide(tissue), mask=left_part((120, 240), 60))
    expected = cohort.extract("region", features="default")
    monkeypatch.setattr(tiff, "STREAM_ABOVE_BYTES", 0)
    monkeypatch.setattr(preparation, "OVERVIEW_VALUES", tissue.size // 4)

    found = cohort.extract("region", features="default")

    np.testing.assert_array_equal(found.coordinates, expected.coordinates)
    # Its scale comes from a sample of its pixels, so it is near and not equal.
    np.testing.assert_allclose(found.features, expected.features, rtol=0.1, atol=0.1)


@given(st.integers(5, 70), st.integers(5, 70), st.integers(3, 30), st.booleans())
def test_rescaling_in_windows_is_rescaling_whole(height, width, side, nearest):
    values = noise(2, 1, 40, 50)
    image = Raster(path=None, shape=(1, 40, 50), read=lambda window: values[:, *window])
    small = rescaled(image, (1, height, width), nearest=nearest)

    expected = small.read(whole_window(small.shape))

    for window in blocks(small.shape, n_pixels=side**2):
        np.testing.assert_allclose(small.read(window), expected[:, *window], rtol=1e-5)
    if not nearest and height <= 40 and width <= 50:
        assert expected.mean() == pytest.approx(values.mean(), rel=1e-5)


def test_a_fourth_sequence_is_not_taken_for_transparency(cohort):
    cohort.add(cohort.tiff(noise(40, 40, 4), photometric="rgb"), mask=left_part((40, 40), 9))

    assert "fourth channel" in cohort.refusal()


def test_a_last_block_may_be_narrower_than_a_region(cohort):
    shape = 30, blocks((1, 30, 10_000), multiple=30)[0][2].stop + 5

    dataset = cohort.add(noise(*shape), mask=left_part(shape, 30)).extract("region")

    assert len(dataset.labels) == shape[1] // 30
