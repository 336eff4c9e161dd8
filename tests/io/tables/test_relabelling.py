import numpy as np
import pandas as pd
import pytest

import gpucurve
from gpucurve import InputError
from gpucurve.api.inputs import read_input
from gpucurve.api.options import INPUT
from gpucurve.options.fields import Keywords
from tests.image_files import left_part, noise


def read(source, **options):
    return read_input(source, None, None, Keywords(options, INPUT), None, 0).dataset


@pytest.fixture
def stored(cohort):
    for number in range(8):
        cells = {"case": f"slide{number}", "patient": f"P{number // 2}", "site": "XY"[number // 4]}
        cohort.add(noise(12, 12, seed=number), label=number % 2, **cells)
    cohort.extract(features="intensity,gradient_1", output=(path := cohort.folder / "cohort.h5"))
    return path


def test_a_cohort_file_takes_columns(stored):
    chosen = read(stored, columns="mean_of_*,sd_of_image_intensity", exclude="*gradient*")

    assert chosen.feature_names == ("mean_of_image_intensity", "sd_of_image_intensity")
    np.testing.assert_array_equal(chosen.features, gpucurve.load(stored).features[:, [0, 2]])
    with pytest.raises(InputError, match="matches no column"):
        read(stored, columns="entropy")


def test_a_cohort_file_takes_new_labels_and_covariates_by_patient(stored, tmp_path):
    outcomes = {"patient": ["P3", "P0", "P1"], "grade": ["III", "I", "II"], "age": [73, 70, 71]}
    pd.DataFrame(outcomes).to_csv(table := tmp_path / "outcomes.csv", index=False)
    options = {"labels": table, "label": "grade"}

    dataset = read(stored, positive="II,III", covariates="age", **options)

    assert dataset.patients.tolist() == ["P0", "P0", "P1", "P1", "P3", "P3"]
    assert dataset.labels.tolist() == [0, 0, 1, 1, 1, 1]
    assert dataset.features[:, -1].tolist() == [70, 70, 71, 71, 73, 73]
    assert dataset.sites.tolist() == [*"XXXXYY"]
    assert any("1 of 4 patients" in note for note in dataset.notes)
    patients = read(stored, per="patient", **options)
    assert [patients.class_names[code] for code in patients.labels] == ["I", "II", "III"]


def test_new_labels_can_be_by_case_but_cannot_replace_masks(stored, cohort, tmp_path):
    by_case = {"case": [f"slide{it}" for it in range(8)], "label": [*"aaabbbbb"]}
    pd.DataFrame(by_case).to_csv(table := tmp_path / "outcomes.csv", index=False)

    assert read(stored, labels=table).labels.tolist() == [0] * 3 + [1] * 5
    for row in cohort.rows:
        row["mask"] = cohort.tiff(left_part((12, 12), 4))
    with pytest.raises(InputError, match="come from masks"):
        read(cohort.extract(), labels=table)
