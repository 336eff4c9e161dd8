import warnings
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import gpucurve
from gpucurve.cli import main
from gpucurve.models.training_range import FAR_OUTSIDE, TrainingRange
from tests.image_files import left_part, noise, stained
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


@pytest.mark.parametrize("is_from_an_earlier_cohort", [False, True])
def test_an_image_unlike_the_cohorts_is_named(cohort, tmp_path, capsys, is_from_an_earlier_cohort):
    for seed in range(12):
        cohort.add(noise(40, 40, seed=seed), mask=left_part((40, 40), 9))
    stored = tmp_path / "cohort.h5"
    gpucurve.extract(cohort.manifest, features="intensity,gradient_2,window_std", output=stored)
    if is_from_an_earlier_cohort:
        with h5py.File(stored, "r+") as file:
            del file["appearances"]
    gpucurve.train(stored, classifier="logistic:C=1", output=(model := tmp_path / "model.h5"))
    usual = noise(40, 40, seed=99)
    alike, blurred = cohort.tiff(usual), cohort.tiff(ndimage.gaussian_filter(usual, 2))

    assert main([*map(str, ("predict", model, alike, blurred, "-o", tmp_path / "maps"))]) == 0

    assert f"The features of {blurred.stem!r} lie far outside" in capsys.readouterr().err
    with warnings.catch_warnings(action="error"):
        assert not gpucurve.probability_map(model, usual).is_far_from_training
    with pytest.warns(gpucurve.UnfamiliarInputWarning):
        assert gpucurve.probability_map(model, blurred).is_far_from_training


def test_two_sequences_in_the_wrong_order_are_flagged_though_each_looks_usual(cohort):
    def sequences(seed):
        first, second, own = np.float32(noise(3, 60, 60, seed=seed))
        return first, second, first + 1.5 * own  # The third is like the first, but not the second.

    for seed in range(6):
        first, second, third = map(cohort.tiff, sequences(seed))
        cohort.add(first, image_b=second, image_c=third, mask=left_part((60, 60), 9))
    model = gpucurve.train(cohort.extract(rows_per_class=9), classifier="logistic:C=1")
    # With no limit on the distance, only the comparison with the other orders is left.
    model.usual_images.limits[0] = np.inf
    first, second, third = sequences(99)

    right = gpucurve.probability_map(model, {"image": first, "b": second, "c": third})
    with pytest.warns(gpucurve.UnfamiliarInputWarning):
        wrong = gpucurve.probability_map(model, {"image": second, "b": first, "c": third})

    assert (right.is_far_from_training, wrong.is_far_from_training) == (False, True)


def test_another_stain_is_remarked_on_though_its_features_are_the_same(cohort):
    for seed in range(8):
        cohort.add(stained(40, 40, seed), label=seed % 2)
    dataset = gpucurve.extract(cohort.manifest, features="gradient_1")
    model = replace(gpucurve.train(dataset, classifier="logistic:C=1"), training_range=None)
    pink = stained(40, 40, 99)
    paths = [cohort.tiff(it, photometric="rgb") for it in (pink, pink - np.uint8([0, 0, 90]))]

    scores = gpucurve.score_table(model, paths)

    assert scores.probability_1[0] == pytest.approx(scores.probability_1[1], abs=1e-4)
    assert scores.remark.tolist() == ["", FAR_OUTSIDE]
