import numpy as np
import pytest

import gpucurve
from tests.cuda.image_checks import (
    assert_extraction_equals_the_cpu,
    assert_texture_equals_the_cpu,
    write_cohort,
)

pytestmark = pytest.mark.gpu


def tissue(*shape, seed=0):
    """Return noise whose left half is brighter. Three channels are made pink, like a stain."""
    values = np.random.default_rng(seed).integers(60, 180, shape, dtype=np.uint8)
    is_stained = shape[-1] == 3
    values[(np.s_[:, : shape[1] // 2] if is_stained else np.s_[..., : shape[-1] // 2])] += 20
    return values // 2 + np.uint8([130, 50, 120]) if is_stained else values


@pytest.mark.parametrize("levels", [8, 32, 256])
def test_a_gpu_gives_the_texture_of_the_cpu(levels):
    image = np.random.default_rng(0).integers(0, 256, (700, 500))

    assert_texture_equals_the_cpu(image, 30, levels)


@pytest.mark.parametrize(("unit", "shape"), [("pixel", (40, 90, 100)), ("region", (600, 900, 3))])
def test_an_extraction_on_a_gpu_equals_the_cpu(tmp_path, unit, shape):
    pytest.importorskip("openslide", reason="needs the image readers")

    assert_extraction_equals_the_cpu(tmp_path, unit, tissue(*shape), rows_per_class=500)


@pytest.mark.parametrize(("unit", "shape"), [("pixel", (90, 100)), ("region", (300, 360, 3))])
def test_a_map_on_a_gpu_equals_the_cpu(tmp_path, unit, shape):
    pytest.importorskip("openslide", reason="needs the image readers")
    manifest = write_cohort(tmp_path, [tissue(*shape, seed=seed) for seed in range(6)])
    model = gpucurve.train(manifest, unit=unit, classifier="svm-rbf", engine="cpu")

    got, expected = (
        gpucurve.probability_map(model, tmp_path / "image0.tif", engine=it).probabilities
        for it in ("cuda", "cpu")
    )

    assert np.ptp(expected) > 0.5
    assert np.mean(abs(got - expected) < 0.02) >= 0.99
