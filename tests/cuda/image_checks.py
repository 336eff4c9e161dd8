"""Comparisons with the CPU that serve a simulated GPU and a real one."""

import numpy as np

import gpucurve


def assert_texture_equals_the_cpu(image, size, levels):
    image = np.where(image == 77, np.nan, image)
    for function, side in [(gpucurve.pixel_texture, 5), (gpucurve.region_texture, size)]:
        got, expected = (function(image, side, levels, engine=e) for e in ("cuda", "cpu"))
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5)


def write_cohort(folder, images):
    """Return the manifest of some images whose left halves are marked."""
    import tifffile

    lines = ["image,mask"]
    for number, image in enumerate(images):
        shape = image.shape[:2] if image.shape[-1] == 3 else image.shape
        mask = (np.indices(shape)[-1] < shape[-1] // 2).astype(np.uint8)
        for name, values in (("image", image), ("mask", mask)):
            layout = {"imagej": True, "metadata": {"axes": "ZYX"}} if len(shape) == 3 else {}
            tifffile.imwrite(folder / f"{name}{number}.tif", values, **layout)
        lines.append(f"image{number}.tif,mask{number}.tif")
    (manifest := folder / "manifest.csv").write_text("\n".join(lines))
    return manifest


def assert_extraction_equals_the_cpu(folder, unit, image, **options):
    manifest = write_cohort(folder, [image])

    got, expected = (
        gpucurve.extract(manifest, unit, features="all", engine=e, workers=1, **options)
        for e in ("cuda", "cpu")
    )

    assert (got.settings["engine"], expected.settings["engine"]) == ("cuda", "cpu")
    # A last-bit difference can carry a pixel over the edge of a grey level.
    assert (
        np.isclose(got.features, expected.features, rtol=1e-3, atol=1e-3).mean(axis=0).min() > 0.95
    )
