import numpy as np
import pytest

from tests.cuda.image_checks import assert_extraction_equals_the_cpu, assert_texture_equals_the_cpu

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("levels", [8, 32, 256])
def test_a_gpu_gives_the_texture_of_the_cpu(levels):
    image = np.random.default_rng(0).integers(0, 256, (700, 500))

    assert_texture_equals_the_cpu(image, 30, levels)


@pytest.mark.parametrize("unit", ["pixel", "region"])
def test_an_extraction_on_a_gpu_equals_the_cpu(tmp_path, unit):
    pytest.importorskip("SimpleITK", reason="needs the image readers")
    from tests.image_files import Cohort, noise, stained

    image = noise(40, 90, 100) if unit == "pixel" else stained(600, 900)

    assert_extraction_equals_the_cpu(Cohort(tmp_path), unit, image, rows_per_class=500)
