import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gpucurve import InputError, pixel_texture, region_texture
from gpucurve_kernels.target import CPU
from tests.image_files import noise


def naive_direction(pairs, n_levels):
    """Haralick's formulas as he wrote them, on the whole matrix."""
    pairs = pairs + [pair[::-1] for pair in pairs]

    def distribution(of):
        return {key: n / len(pairs) for key, n in Counter(of(i, j) for i, j in pairs).items()}

    def entropy(shares):
        return -sum(share * math.log2(share) for share in shares.values())

    p, px = distribution(lambda i, j: (i, j)), distribution(lambda i, j: i)
    sums, differences = distribution(lambda i, j: i + j), distribution(lambda i, j: abs(i - j))
    i, j = np.array(pairs, float).T
    hxy1 = -sum(share * math.log2(px[a] * px[b]) for (a, b), share in p.items())
    hxy2 = entropy({(a, b): px[a] * px[b] for a in px for b in px})
    return [
        sum(share**2 for share in p.values()),
        np.mean((i - j) ** 2),
        np.corrcoef(i, j)[0, 1] if i.var() else 1,
        i.var(),
        np.mean(1 / (1 + (i - j) ** 2)),
        np.mean(i + j),
        np.var(i + j),
        entropy(sums),
        entropy(p),
        np.var([differences.get(level, 0) for level in range(n_levels)]),
        entropy(differences),
        (entropy(p) - hxy1) / (entropy(px) or 1),
        math.sqrt(max(0, 1 - math.exp(-2 * (hxy2 - entropy(p))))),
    ]


def naive_haralick(window):
    """Return the statistics of a window of levels, in which NaN is missing."""
    known = {place: int(level) for place, level in np.ndenumerate(window) if not np.isnan(level)}
    directions = [
        [(known[y, x], known[y + dy, x + dx]) for y, x in known if (y + dy, x + dx) in known]
        for dy, dx in [(0, 1), (1, 1), (1, 0), (1, -1)]
    ]
    rows = [naive_direction(pairs, max(known.values()) + 1) for pairs in directions if pairs]
    return np.mean(rows, axis=0) if rows else np.full(13, np.nan)


def window_at(levels, y, x, radius):
    return levels[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1]


small_images = arrays(
    float,
    st.tuples(st.integers(1, 7), st.integers(1, 7)),
    elements=st.sampled_from([0, 1, 2, 5, 7, np.nan]),
)


@given(small_images, st.sampled_from([3, 5]))
def test_every_pixel_has_the_texture_of_its_window(image, window):
    texture = pixel_texture(image, window, levels=8, value_range=(0, 8))

    for y, x in np.ndindex(image.shape):
        expected = naive_haralick(window_at(image, y, x, window // 2))
        np.testing.assert_allclose(texture[y, x], expected, atol=1e-4)


@given(small_images, st.integers(2, 4))
def test_every_region_has_the_texture_of_its_square(image, size):
    texture = region_texture(image, size, levels=8, value_range=(0, 8))

    assert texture.shape == (image.shape[0] // size, image.shape[1] // size, 13)
    for y, x in np.ndindex(texture.shape[:2]):
        expected = naive_haralick(image[y * size :, x * size :][:size, :size])
        np.testing.assert_allclose(texture[y, x], expected, atol=1e-4)


@pytest.mark.parametrize("levels", [2, 32, 256])
def test_texture_matches_mahotas(levels):
    haralick = pytest.importorskip("mahotas.features").haralick
    image = noise(60, 30)
    image[:30] = np.sort(image[:30], axis=1) // 2
    grey = image // np.uint8(256 // levels)

    regions = region_texture(image, size=30, levels=levels, value_range=(0, 256))
    pixels = pixel_texture(image, window=5, levels=levels, value_range=(0, 256))

    ours = [*regions[:, 0], *pixels[::7, 11]]
    windows = [grey[:30], grey[30:], *(window_at(grey, y, 11, 2) for y in range(0, 60, 7))]
    theirs = [haralick(window, return_mean=True) for window in windows]
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-4)


@pytest.mark.parametrize(
    "convert",
    [lambda v: v / 255, lambda v: np.float32(v / 255), lambda v: v * np.uint16(257), np.int64],
)
def test_other_depths_have_the_texture_of_eight_bits(convert):
    image = np.random.default_rng(0).integers(0, 256, (60, 60), dtype=np.uint8)

    np.testing.assert_array_equal(region_texture(convert(image)), region_texture(image))


def test_hounsfield_units_span_the_levels():
    assert region_texture(noise(30, 30) * 10.0 - 2500)[0, 0, 3] > 50


def test_one_nan_touches_only_its_own_windows():
    image = noise(12, 12).astype(float)
    before = pixel_texture(image)
    image[6, 6] = np.nan

    after = pixel_texture(image)

    assert np.isfinite(after).all()
    assert np.argwhere((after != before).any(axis=2)).tolist() == [
        [y, x] for y in range(4, 9) for x in range(4, 9)
    ]


@pytest.mark.parametrize("texture", [pixel_texture, region_texture])
def test_bands_and_workers_change_nothing(texture, monkeypatch):
    image = noise(95, 61)
    expected = texture(image)
    monkeypatch.setattr(CPU, "chunk_bytes", 1)

    np.testing.assert_array_equal(texture(image, workers=2), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"image": noise(8, 8, 3)}, r"shape \(8, 8, 3\)"),
        ({"window": 4}, "odd"),
        ({"levels": 257}, "from 2 to 256"),
        ({"value_range": (5, 5)}, "low < high"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        pixel_texture(**{"image": noise(8, 8)} | options)
