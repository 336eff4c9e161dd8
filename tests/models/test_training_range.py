import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import gpucurve
from gpucurve.cli import main
from gpucurve.models.training_range import TrainingRange
from tests.image_files import left_part, noise
from tests.pilots import table


def test_the_limit_is_from_distances_with_each_point_left_out():
    points = np.random.default_rng(0).normal(size=(12, 3))
    others = [np.delete(points, index, axis=0) for index in range(12)]
    z = [(own - rest.mean(0)) / rest.std(0) for own, rest in zip(points, others, strict=True)]

    known = TrainingRange.of_points(np.c_[points, np.ones(12), np.full(12, np.nan)])

    lower, upper = np.quantile(np.sqrt(np.square(z).mean(axis=1)), [0.25, 0.75])
    assert known.limit[0] == pytest.approx(upper + 3 * (upper - lower))


def test_a_row_in_other_units_is_remarked_on(tmp_path):
    frame = pd.DataFrame(table(260)[0], columns=[*"abcd"])
    model = gpucurve.train(frame[:60], table(60)[1], classifier="logistic:C=1")
    frame.loc[60, "c"] = 1000.5

    with pytest.warns(gpucurve.UnfamiliarInputWarning, match="1 of the 200 lines"):
        (path,) = gpucurve.predict(model, frame[60:], tmp_path)["scores"]

    assert pd.read_csv(path).remark.notna().tolist() == [True] + [False] * 199


def test_an_image_unlike_the_cohorts_is_named(cohort, tmp_path, capsys):
    for seed in range(12):
        cohort.add(noise(40, 40, seed=seed), mask=left_part((40, 40), 9))
    options = {"classifier": "logistic:C=1", "features": "intensity,gradient_2,window_std"}
    gpucurve.train(cohort.manifest, output=(model := tmp_path / "model.h5"), **options)
    usual = noise(40, 40, seed=99)
    alike, blurred = cohort.tiff(usual), cohort.tiff(ndimage.gaussian_filter(usual, 2))

    assert main([*map(str, ("predict", model, alike, blurred, "-o", tmp_path / "maps"))]) == 0

    assert f"The features of {blurred.stem!r} lie far outside" in capsys.readouterr().err
    with warnings.catch_warnings(action="error"):
        assert not gpucurve.probability_map(model, usual).is_far_from_training
    with pytest.warns(gpucurve.UnfamiliarInputWarning):
        assert gpucurve.probability_map(model, blurred).is_far_from_training
