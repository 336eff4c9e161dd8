import numpy as np
import pytest
import SimpleITK as sitk

import gpucurve
from gpucurve import InputError
from tests.image_files import left_part, noise, stained

CHEAP = {"classifier": "logistic:C=1", "features": "intensity,smooth_2"}


@pytest.mark.parametrize("picture", [stained, noise])
def test_an_array_has_the_map_of_its_file(cohort, picture):
    for seed in range(6):
        cohort.add(picture(20, 30, seed=seed), mask=left_part((20, 30), 9))
    model, new = gpucurve.train(cohort.manifest, **CHEAP), picture(20, 30, seed=9)

    expected = gpucurve.probability_map(model, cohort.tiff(new)).probabilities

    for same in (new, new.astype(float), sitk.GetImageFromArray(new, isVector=new.ndim == 3)):
        found = gpucurve.probability_map(model, same)
        np.testing.assert_allclose(found.probabilities, expected, atol=1e-5)
    with pytest.raises(InputError, match=r"of the shape \(5,\)"):
        gpucurve.probability_map(model, np.ones(5))


def test_simpleitk_images_keep_their_spacing_and_an_array_has_none(cohort):
    for seed in range(6):
        t2, adc = noise(2, 6, 16, 20, seed=seed)
        cohort.add(t2, image_adc=adc, mask=left_part(t2.shape, 7))
    model = gpucurve.train(cohort.manifest, **CHEAP)
    paths = [cohort.volume(it, spacing=(0.5, 0.7, 2.0)) for it in noise(2, 6, 16, 20, seed=9)]
    cohort.rows = [{"image": paths[0], "image_adc": paths[1]}]
    t2, adc = map(sitk.ReadImage, paths)

    found = gpucurve.probability_map(model, {"adc": adc, "image": t2})

    expected = gpucurve.probability_map(model, cohort.manifest)
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=1e-5)
    with pytest.raises(InputError, match="an array has no spacing"):
        gpucurve.probability_map(model, {"adc": adc, "image": sitk.GetArrayFromImage(t2)})
