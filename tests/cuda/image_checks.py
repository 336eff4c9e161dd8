"""Comparisons with the CPU that serve a simulated GPU and a real one."""

import numpy as np

import gpucurve


def assert_texture_equals_the_cpu(image, size, levels):
    image = np.where(image == 77, np.nan, image)
    for function, side in [(gpucurve.pixel_texture, 5), (gpucurve.region_texture, size)]:
        got, expected = (function(image, side, levels, engine=e) for e in ("cuda", "cpu"))
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5)


def assert_extraction_equals_the_cpu(cohort, unit, image, **options):
    shape = image.shape if unit == "pixel" else image.shape[:2]
    cohort.add(image, mask=(np.indices(shape)[-1] < shape[-1] // 2).astype(np.uint8))

    got, expected = (
        cohort.extract(unit, features="all", engine=e, **options) for e in ("cuda", "cpu")
    )

    assert (got.settings["engine"], expected.settings["engine"]) == ("cuda", "cpu")
    # A last-bit difference can carry a pixel over the edge of a grey level.
    assert (
        np.isclose(got.features, expected.features, rtol=1e-3, atol=1e-3).mean(axis=0).min() > 0.95
    )
