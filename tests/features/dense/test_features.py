import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from gpucurve import pixel_texture, region_texture
from gpucurve.features.dense import tiles
from gpucurve.features.dense.pixels import _eigenvalues
from tests.image_files import column, left_part, noise, painted, stained


def planes(cohort, image, features):
    """Return each feature of each pixel as an image, by the name of its measure."""
    dataset = cohort.add(image, mask=left_part(image.shape, 5)).extract(features=features)
    return {
        name.removeprefix("image_"): painted(dataset, image.shape, values=column(dataset, name))
        for name in dataset.feature_names
    }


@pytest.mark.parametrize("shape", [(30, 34), (12, 14, 16), (9, 30, 30)])
def test_filters_match_their_definitions(cohort, shape):
    found = planes(
        cohort, noise(*shape), "intensity,window,smooth_2,gradient_2,ridge_2,valley_2,laplacian_2"
    )

    image, inner = found["intensity"], (slice(2, -2),) * len(shape)
    smooth = ndimage.gaussian_filter(image, 2, truncate=3)
    window = (1, 5, 5)[-len(shape) :]
    laplacian = 4 * ndimage.laplace(smooth)
    expected = {
        "smooth_2": smooth,
        "laplacian_2": laplacian,
        "gradient_2": 2 * np.linalg.norm(np.gradient(smooth), axis=0),
        "window_median": ndimage.median_filter(image, window),
        "window_max": ndimage.maximum_filter(image, window),
        "window_std": ndimage.generic_filter(image, np.std, window),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name][inner], values[inner], atol=1e-5, err_msg=name)
    middle = (laplacian - found["ridge_2"] - found["valley_2"])[inner]
    if len(shape) == 2:
        np.testing.assert_allclose(middle, 0, atol=1e-5)
    else:
        assert (found["ridge_2"][inner] - 1e-5 <= middle).all()
        assert (middle <= found["valley_2"][inner] + 1e-5).all()


@pytest.mark.parametrize("shape", [(50, 70), (7, 20, 40)])
def test_measures_of_context_match_their_definitions(cohort, shape):
    image = np.float32(noise(*shape)) + 200 * left_part(shape, 8)

    found = planes(cohort, image, "intensity,spread_2,opening_2,closing_4,share_of_peak_2")

    image = found["intensity"]
    smooth = {it: ndimage.gaussian_filter(image, it, truncate=3) for it in (1, 2, 8)}
    expected = {
        "spread_2": np.sqrt(ndimage.gaussian_filter(image**2, 2, truncate=3) - smooth[2] ** 2),
        "opening_2": ndimage.grey_opening(smooth[1], 5),
        "closing_4": ndimage.grey_closing(smooth[1], 9),
        "share_of_peak_2": smooth[2] / smooth[8].max(),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, atol=1e-4, err_msg=name)


def test_haralick_columns_are_the_public_texture_of_the_normalised_image(cohort):
    found = planes(cohort, noise(30, 60), "intensity,haralick")
    image, *statistics = found.values()

    pixels = pixel_texture(image, value_range=(-4, 4))
    regions = region_texture(image, size=10, value_range=(-4, 4)).reshape(-1, 13)

    np.testing.assert_allclose(np.dstack(statistics)[2:-2, 2:-2], pixels[2:-2, 2:-2], atol=1e-6)
    dataset = cohort.extract("region", features="haralick", region_size=10, positive=0)
    np.testing.assert_allclose(dataset.features, regions, atol=1e-6)


@pytest.mark.parametrize("unit", ["pixel", "region"])
@pytest.mark.parametrize(("wavelength", "other"), [(4, 8), (8, 4)])
def test_a_gabor_filter_answers_to_its_own_wavelength(cohort, unit, wavelength, other):
    stripes = np.float32(100 + np.sin(2 * np.pi * np.indices((64, 64))[1] / wavelength + 0.4))
    cohort.add(stripes, mask=left_part((64, 64), 32))

    dataset = cohort.extract(
        unit, features="gabor,intensity" if unit == "pixel" else "gabor", region_size=32
    )

    own, rest = (np.median(column(dataset, f"image_gabor_{at}")) for at in (wavelength, other))
    assert own > 0.1
    assert own > 2 * rest


def test_region_statistics_and_stains(cohort):
    amounts = np.random.default_rng(0).uniform(0.1, 0.3, (90, 90, 2)) + np.array([0, 0.05])
    image = np.float32(10 ** -(amounts @ [[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]]))
    cohort.add(cohort.tiff(image, photometric="rgb"), mask=left_part((90, 90), 30))

    dataset = cohort.extract("region", features="absolute,mean,around_mean")

    def by_region(values):
        return values.reshape(3, 30, 3, 30).swapaxes(1, 2).reshape(9, -1)

    for name, values in {
        "haematoxylin": amounts[..., 0],
        "eosin": amounts[..., 1],
        "red": image[..., 0],
    }.items():
        found = column(dataset, f"{name}_absolute_mean"), column(dataset, f"{name}_absolute_std")
        np.testing.assert_allclose(found[0], by_region(values).mean(axis=1), atol=1e-5)
        np.testing.assert_allclose(found[1], by_region(values).std(axis=1), atol=1e-5)
    red = image[..., 0]
    spread = np.subtract(*np.quantile(red, [0.75, 0.25])) / 1.349
    around = (red[1::3, 1::3].mean() - np.median(red)) / spread
    assert column(dataset, "red_around_mean")[4] == pytest.approx(around, abs=2e-3)


@pytest.mark.parametrize(
    ("unit", "shape"), [("pixel", (130, 140)), ("pixel", (9, 12, 130)), ("region", (150, 210))]
)
def test_tiles_and_workers_change_nothing(cohort, monkeypatch, unit, shape):
    cohort.add(noise(*shape), mask=left_part(shape, 60))
    options = {"features": "all", "rows_per_class": 40}
    expected = cohort.extract(unit, **options)
    monkeypatch.setattr(tiles, "TILE_ROWS", 5)
    monkeypatch.setattr("gpucurve.features.case.each_case.LARGE_CASE_VALUES", 0)

    found = cohort.extract(unit, workers=2, **options)

    np.testing.assert_array_equal(found.coordinates, expected.coordinates)
    np.testing.assert_allclose(found.features, expected.features, atol=1e-5)


@given(st.integers(0, 1000), st.integers(1, 300), st.integers(0, 60))
def test_tiles_hold_every_row_once_with_its_margin(seed, n_rows, reach):
    shape, margin = np.array([3, 9000, 9000]), np.array([0, reach, reach])
    corners = np.unique(
        np.random.default_rng(seed).integers(0, (3, 8970, 8970), (n_rows, 3)), axis=0
    )

    plan = tiles.plan_tiles(corners, 30, margin, tuple(shape), n_channels=3)

    assert sorted(np.concatenate([tile.rows for tile in plan])) == list(range(len(corners)))
    for rows, window, _ in plan:
        start, stop = np.array([(part.start, part.stop) for part in window]).T
        assert (start <= np.maximum(corners[rows] - margin, 0)).all()
        assert (stop >= np.minimum(corners[rows] + (1, 30, 30) + margin, shape)).all()
        assert 3 * np.prod(stop - start) <= tiles.TILE_VALUES


@pytest.mark.parametrize("unit", ["pixel", "region"])
@pytest.mark.parametrize("image", [noise(60, 60), stained(60, 60)], ids=["grey", "stained"])
def test_floats_and_sixteen_bits_have_the_features_of_eight(cohort, unit, image):
    options = {"photometric": "rgb"} if image.ndim == 3 else {}
    for stored in (image, np.float32(image / 255), image * np.uint16(257)):
        cohort.add(cohort.tiff(stored, **options), mask=left_part((60, 60), 30))

    eight, *others = np.split(cohort.extract(unit, features="default").features, 3)

    assert (eight.std(axis=0) > 0).all()
    for features in others:
        np.testing.assert_allclose(features, eight, atol=1e-3)


@pytest.mark.parametrize("unit", ["pixel", "region"])
@pytest.mark.parametrize("value", [0, 7])
def test_a_flat_image_has_finite_features_and_loses_nothing(cohort, unit, value):
    cohort.add(np.full((30, 60), value, np.uint8), mask=left_part((30, 60), 30))

    dataset = cohort.extract(unit, features="all")

    assert np.isfinite(dataset.features).all()
    assert len(dataset.labels) == (1800 if unit == "pixel" else 2)


@pytest.mark.parametrize(("unit", "n_lost"), [("pixel", 1), ("region", 0)])
def test_one_nan_touches_only_the_rows_near_it(cohort, unit, n_lost):
    image = np.float32(noise(90, 90))
    holed = image.copy()
    holed[3, 3] = np.nan
    cohort.add(image, mask=left_part((90, 90), 30)).add(holed, mask=left_part((90, 90), 30))

    dataset = cohort.extract(unit, features="default")

    assert np.isfinite(dataset.features).all()
    assert -np.diff(np.bincount(dataset.case_index)) == n_lost
    far = dataset.features[dataset.coordinates[:, 0] >= 60]
    np.testing.assert_allclose(*np.split(far, 2), atol=1e-6)


def test_features_are_chosen_by_set_measure_or_column(cohort):
    cohort.add(noise(20, 20), image_adc=noise(20, 20, seed=1), mask=left_part((20, 20), 5))

    dataset = cohort.extract(features="gabor, smooth_2, adc_entropy")

    assert dataset.feature_names == (
        *("image_smooth_2", "image_gabor_4", "image_gabor_8"),
        *("adc_smooth_2", "adc_gabor_4", "adc_gabor_8", "adc_entropy"),
    )
    assert "Did you mean 'haralick'" in cohort.refusal(features="haralik")


def test_a_long_series_has_every_intensity_but_few_filters(cohort):
    cohort.add(cohort.volume(noise(10, 3, 8, 8)), mask=left_part((3, 8, 8), 4))

    names = cohort.extract(features="intensity,smooth_1").feature_names

    assert sum("intensity" in name for name in names) == 10
    assert [name for name in names if "smooth" in name] == [
        f"image_t{n}_smooth_1" for n in (0, 3, 6, 9)
    ]


def test_a_function_can_be_a_feature(cohort):
    def powers(image):
        return np.stack([image**2, image**3], axis=-1)

    def summary(region):
        return {"average": region.mean(), "width": region.shape[1]}

    cohort.add(noise(30, 60), mask=left_part((30, 60), 30))

    pixels = cohort.extract(features=["intensity", powers], rows_per_class=9)
    regions = cohort.extract("region", features=["mean", summary])

    assert pixels.feature_names == ("image_intensity", "powers_0", "powers_1")
    np.testing.assert_allclose(pixels.features, pixels.features[:, :1] ** [1, 2, 3], rtol=1e-5)
    assert regions.feature_names == ("image_mean", "average", "width")
    np.testing.assert_allclose(column(regions, "average"), column(regions, "image_mean"), atol=1e-6)
    assert "one vector, for each pixel" in cohort.refusal(features=np.mean)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_curvatures_by_formula_are_lapacks(size):
    halves = np.random.default_rng(0).integers(-2, 3, (500, size, size)).astype(np.float32)
    matrices = halves + halves.swapaxes(1, 2)

    found = _eigenvalues(np, matrices.T.astype(float)).T

    np.testing.assert_allclose(found, np.linalg.eigvalsh(matrices), atol=1e-5)
