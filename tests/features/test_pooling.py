"""One row for each case, patient or lesion."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpucurve
from gpucurve import InputError
from gpucurve.features import pooling
from gpucurve.features.case import lesion
from gpucurve.features.origin import Origin
from tests.image_files import column, left_part, noise, polygon, square

QUICK = {"classifiers": "knn", "repeats": 2, "permutations": 0}


def as_read(*data, **options):
    return gpucurve.embed(*data, **options).dataset


@pytest.fixture
def pictures(cohort):
    """Six patients at two sites, each with two pictures of different sizes."""
    for number in range(12):
        patient = number // 2
        cells = {"patient": f"P{patient}", "label": "ab"[patient % 2], "site": "XY"[patient // 3]}
        cohort.add(noise(20, 20 + 10 * (number % 2), seed=number), **cells, age=40 + patient)
    return cohort


@given(st.integers(0, 2**32))
def test_moments_are_those_of_pandas_on_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.normal(1e4, 1, (30, 3)), rng.integers(1, 4, 30)
    values[rng.random(values.shape) < 0.3] = np.nan
    groups = rng.permutation(np.arange(30) % 7)
    grouped = pd.DataFrame(values.repeat(weights, axis=0)).groupby(groups.repeat(weights))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pooling, "RUN_VALUES", 20)
        means, sds = pooling.moments(values, weights, groups)

    np.testing.assert_allclose(means, grouped.mean())
    np.testing.assert_allclose(sds, grouped.std(ddof=0), atol=1e-3)


def test_one_label_a_case_is_scored_by_case(pictures):
    cases, rows = pictures.extract(), pictures.extract(per="row")

    grouped = pd.Series(rows.features[:, 0]).groupby(rows.case_index)
    assert cases.feature_names == ("mean_of_image_intensity", "sd_of_image_intensity")
    np.testing.assert_allclose(cases.features.T, [grouped.mean(), grouped.std(ddof=0)], atol=1e-5)
    assert cases.sites.tolist() == [*"XXXXXXYYYYYY"]
    assert cases.labels.tolist() == [0, 0, 1, 1] * 3
    assert cases.weights.tolist() == [1] * 12


def test_a_patients_cases_count_equally_by_every_route(pictures, tmp_path):
    rows = pictures.extract(per="row", covariates="age", output=tmp_path / "rows.h5")
    direct = pictures.extract(per="patient", covariates="age", output=tmp_path / "patients.h5")

    values, weights = rows.features[:, 0], 1 / np.bincount(rows.case_index)[rows.case_index]
    own = rows.patient_index == 4
    variance = np.cov(values[own], aweights=weights[own], ddof=0)
    expected = [np.average(values[own], weights=weights[own]), variance**0.5, 44]
    np.testing.assert_allclose(direct.features[4], expected, atol=1e-5)
    for source in (tmp_path / "rows.h5", pictures.extract(covariates="age")):
        later = as_read(source, per="patient")
        assert later.feature_names == direct.feature_names
        np.testing.assert_allclose(later.features, direct.features, atol=1e-5)
        assert later.sites.tolist() == direct.sites.tolist() == [*"XXXYYY"]
    pictures.extract(per="patient", covariates="age", output=tmp_path / "patients.h5")  # again


@pytest.mark.parametrize(("per", "noun"), [(None, "case"), ("patient",) * 2, ("row", "pixel")])
def test_the_answer_says_what_was_classified(pictures, per, noun, tmp_path):
    gpucurve.run(pictures.extract(per=per), output=tmp_path / "study", **QUICK)

    report = (tmp_path / "study" / "report.html").read_text()
    assert f"balanced error over {noun}s" in report
    assert (f"Each {noun} was classified as a whole" in report) == (noun != "pixel")


def test_the_tiles_of_a_table_are_pooled_by_its_cases_or_patients(tmp_path):
    patients, cases = np.arange(80) // 10, np.arange(80) // 5 % 2
    x = np.random.default_rng(0).normal(size=80)
    frame = pd.DataFrame({"patient": patients, "case": cases, "label": patients % 2, "x": x})
    frame.to_csv(tmp_path / "tiles.csv", index=False)

    for source in (frame, tmp_path / "tiles.csv"):
        by_case = as_read(source, per="case")
        np.testing.assert_allclose(column(by_case, "sd_of_x"), x.reshape(16, 5).std(axis=1))
    by_patient = as_read(x[:, None], patients % 2, patients=patients, per="patient")
    np.testing.assert_allclose(by_patient.features[:, 0], x.reshape(8, 10).mean(axis=1))
    with pytest.raises(InputError, match="Add a column named 'case'"):
        as_read(frame.drop(columns="case"), per="case")
    with pytest.raises(InputError, match=r"several in 8 patients.*`per='case'`"):
        as_read(frame.assign(label=cases), per="patient")


def test_what_cannot_be_pooled_is_refused(pictures):
    with pytest.raises(InputError, match="already pooled by case"):
        as_read(pictures.extract(), per="row")
    pictures.rows[0]["label"] = "b"
    assert "several in 1 patient, such as 'P0'" in pictures.refusal(per="patient")
    for row in pictures.rows:
        row["mask"] = "none"
    assert "come from its masks" in pictures.refusal(per="case")
    assert "needs a mask and a label" in pictures.refusal(lesion_names="1")


def test_a_lesion_is_pooled_inside_its_mask_and_normalised_by_the_whole_image(cohort):
    for label, shift in (("dark", -50), ("bright", 50)):
        mask = left_part((40, 60), 6)
        image = (noise(40, 60) + shift * mask.astype(int)).astype(np.uint8)
        cohort.add(image, mask=mask, label=label, pixel_mm=0.5)

    lesions = cohort.extract(label="label")
    whole, rows = cohort.extract(masks="none", per="row"), cohort.extract(label="label", per="row")

    inside = whole.features[whole.coordinates[:, 1] < 6].reshape(2, -1)
    np.testing.assert_allclose(lesions.features[:, 0], inside.mean(axis=1), atol=1e-5)
    assert lesions.features[0, 0] < -0.5 < 0.5 < lesions.features[1, 0]
    np.testing.assert_allclose(column(lesions, "lesion_area_mm2"), (240 - 0.5) / 4)
    np.testing.assert_array_equal(rows.features.reshape(2, -1), inside)
    assert Origin.of(lesions.settings).row_noun == "lesion"


def test_a_volume_is_measured_in_millimetres_even_after_resampling(cohort, monkeypatch):
    for number, spacing in enumerate([(1.0, 1.0, 3.0), (0.5, 0.5, 3.0)]):
        mask = np.zeros((8, 64, 64), np.uint8)
        mask[2:6, 8:48, 8:40] = 1
        image = cohort.volume(noise(8, 64, 64, seed=number), spacing=spacing)
        cohort.add(image, mask=cohort.volume(mask, spacing=spacing), label=number)
    expected = np.array([1, 0.25]) * 3 * 4 * 40 * 32

    found = [cohort.extract(label="label"), cohort.extract("region", label="label", step_mm=1)]
    monkeypatch.setattr(lesion, "MOST_SHAPE_PIXELS", 2000)
    found.append(cohort.extract(label="label"))

    for dataset in found:
        np.testing.assert_allclose(column(dataset, "lesion_volume_mm3"), expected, rtol=0.03)


def test_a_lesion_smaller_than_a_region_is_kept_and_an_empty_mask_is_named(cohort):
    for number, width in enumerate([2, 50, 0]):
        cohort.add(noise(60, 60, seed=number), mask=left_part((60, 60), width), label=number % 2)

    dataset = cohort.extract("region", label="label")

    assert column(dataset, "lesion_area_px2").tolist() == [119.5, 2999.5]
    assert any("because their masks mark no lesion" in note for note in dataset.notes)


def test_a_lesion_is_chosen_by_name_and_soft_edges_are_cut_at_half(cohort):
    outlines = polygon("Tumour", square(0, 0, 10, 10)), polygon("Fat", square(20, 20, 40, 40))
    for number in range(2):
        cohort.add(noise(40, 40, seed=number), mask=cohort.geojson(*outlines), label=number)

    chosen = cohort.extract(label="label", lesion_names="tumour")

    assert column(chosen, "lesion_area_px2").tolist() == [99.5, 99.5]
    assert "none of the `lesion_names`" in cohort.refusal(label="label", lesion_names="cyst")
    ramp = np.tile(np.clip(255 - 40 * (np.arange(40) - 6.3), 0, 255), (40, 1)).astype(np.uint8)
    cohort.rows[0]["mask"] = cohort.tiff(ramp).name
    assert column(cohort.extract(label="label"), "lesion_area_px2")[0] == 399.5


def test_lesions_in_different_units_are_refused(cohort):
    for number, size in enumerate([0.1, ""]):
        mask = left_part((20, 20), 5)
        cohort.add(noise(20, 20, seed=number), mask=mask, label=number, pixel_mm=size)

    assert "in 2-D and in pixels, and that of" in cohort.refusal(label="label")


def test_a_dataframe_is_a_manifest(pictures, monkeypatch):
    frame = pd.read_csv(pictures.manifest).assign(roi=pd.Series([None] * 12, dtype="str"))
    monkeypatch.chdir(pictures.folder)
    stages = []

    found = gpucurve.extract(frame, progress=lambda stage, done, total: stages.append(stage))

    np.testing.assert_array_equal(found.features, gpucurve.extract(pictures.manifest).features)
    assert set(stages) == {"Measuring images"}
    with pytest.raises(InputError, match=r"The DataFrame, row 11: .*gone\.png does not exist"):
        gpucurve.extract(frame.replace(frame.image[11], "gone.png"))
