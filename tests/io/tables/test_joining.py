"""Labels from a second table."""

import numpy as np
import pandas as pd
import pytest

import gpucurve
from gpucurve.api.inputs import read_input
from gpucurve.api.options import INPUT
from gpucurve.cli import main
from gpucurve.data.notes import NoteKind
from gpucurve.demos.phantoms import PHANTOMS, write_cohort_files
from gpucurve.options.fields import Keywords
from tests.image_files import left_part, noise

GRADES = pd.DataFrame(
    {"PatientID": [f"p{it:02}" for it in range(14)], "Grade": ["low", "high"] * 7}
)


@pytest.fixture
def join(pilot, save):
    def join(grades, features=None, **options):
        features = pilot.drop(columns="label") if features is None else features
        options = {"labels": save(grades, "grades.csv"), "label": "grade"} | options
        return read_input(save(features), None, None, Keywords(options, INPUT), None, 0).dataset

    return join


def test_labels_are_matched_by_patient_and_nothing_else_comes_along(join):
    dataset = join(GRADES.assign(age=range(14)).sample(frac=1, random_state=0))

    assert (
        np.take(dataset.class_names, dataset.labels).tolist() == ["low", "low", "high", "high"] * 6
    )
    assert dataset.feature_names == ("volume", "größe")


def test_patients_with_no_label_are_left_out_and_named(join):
    dataset = join(GRADES[1:].assign(Grade=[*"ababababab", "NA", *"ab"]))

    assert len(dataset.patient_names) == 10
    (note,) = (it for it in dataset.notes if it.kind is NoteKind.PATIENTS_LEFT_OUT)
    assert "2 of 12 patients ('P00', 'P11')" in note
    assert note.shareable == (
        "2 of 12 patients were left out, because they have no 'Grade' in the table of labels."
    )
    assert all(it.shareable and "grades.csv" not in it.shareable for it in dataset.notes)


def test_a_pattern_cuts_the_ids_that_it_fits(join, pilot):
    lesions = pilot.drop(columns="label").assign(patient=pilot.patient + ["_left", "_right"] * 12)

    assert len(join(GRADES, lesions, patient_pattern="(.*)_").patient_names) == 12


def test_cases_are_never_matched_with_patients(join):
    features = pd.DataFrame({"patient": np.arange(12) // 2 + 1, "case": range(1, 13), "x": 0.5})
    grades = pd.DataFrame({"case": range(1, 13), "grade": ["a"] * 6 + ["b"] * 6})

    assert join(grades, features).labels.tolist() == [0] * 6 + [1] * 6
    with pytest.raises(gpucurve.InputError, match="may number different things"):
        join(grades, features.drop(columns="case"))


def test_a_blank_column_of_labels_is_filled(join, pilot):
    assert join(GRADES, pilot.drop(columns="label").assign(grade="")).class_names == ("high", "low")


def test_row_numbers_are_never_the_key(join, pilot):
    with pytest.raises(gpucurve.InputError, match="no single column of patients"):
        join(GRADES[["Grade"]].to_csv(), pilot.drop(columns=["label", "patient"]).to_csv())


@pytest.mark.parametrize(
    ("grades", "message"),
    [
        (pd.concat([GRADES, GRADES[:1].assign(Grade="high")]), "line 16.*'low' on line 2"),
        (GRADES.replace("p07", "P-7"), "'P07', and .* 'P-7'"),
        (GRADES.assign(PatientID=range(14)), "No patient of .* `patient_pattern`"),
        (GRADES.rename(columns={"Grade": "Grades"}), "Did you mean 'Grades'"),
    ],
)
def test_doubtful_joins_are_refused(join, grades, message):
    with pytest.raises(gpucurve.InputError, match=message):
        join(grades)


def test_a_manifest_takes_its_labels_from_a_table(save, tmp_path):
    manifest = write_cohort_files(PHANTOMS["histology"], tmp_path, seed=0)
    grades = pd.read_csv(manifest)[["patient"]][::-1].assign(label=["b"] * 15 + ["a"] * 5)

    dataset = gpucurve.extract(manifest, "region", labels=save(grades), features="red_mean")

    np.testing.assert_array_equal(dataset.labels, dataset.patient_index >= 5)


def test_covariates_and_sites_come_from_the_second_table(join):
    grades = GRADES.assign(age=np.arange(14) * 3.5, stage=["I", "II"] * 7, centre=[1] * 5 + [2] * 9)

    dataset = join(grades[::-1], covariates="age,stage", columns="vol*")

    assert dataset.feature_names == ("volume", "age", "stage=I", "stage=II")
    assert dataset.features[[0, 2, 23], 1:].tolist() == [[0, 1, 0], [3.5, 0, 1], [38.5, 0, 1]]
    assert dataset.sites.tolist() == ["1"] * 10 + ["2"] * 14
    assert join(grades, site="none").sites is None
    for name in ("grade", "centre", "PatientID"):
        with pytest.raises(gpucurve.InputError, match="cannot also be a feature"):
            join(grades, covariates=name)


def test_a_manifest_with_masks_takes_covariates_and_sites_alone(cohort, save):
    for seed in range(3):
        cohort.add(noise(20, 30, seed=seed), mask=left_part((20, 30), 10), patient=f"K{seed}")
    clinical = save("patient,age,hospital\nK2,70,B\nK1,,A\nK0,50,A\n", "clinical.csv")

    dataset = cohort.extract(labels=clinical, covariates="age", rows_per_class=1)

    assert dataset.class_names == ("negative", "positive")
    assert dataset.feature_names == ("image_intensity", "age")
    np.testing.assert_array_equal(dataset.features[::2, 1], [50, np.nan, 70])
    assert dataset.sites[::2].tolist() == ["A", "A", "B"]


@pytest.mark.parametrize("column", ["patient", "id", "slide_id"])
@pytest.mark.parametrize("options", [{}, {"patient": "none"}])
def test_patients_have_the_same_names_in_all_three_kinds_of_table(
    column, options, cohort, save, load
):
    ids = [f"K-{number:03}" for number in (7, 30, 2, 11, 5, 90)]
    clinical = pd.DataFrame({column: ids, "age": [50, 61, 47, 70, 58, 66], "label": [0, 1] * 3})
    labels = save(clinical, "clinical.csv")
    for seed, name in enumerate(ids):
        cohort.add(noise(20, 30, seed=seed), **{column: name})
    features = pd.DataFrame({column: [it.lower() for it in ids[::-1]], "x": np.arange(6) / 7})

    datasets = (
        load(clinical, **options),
        load(features, labels=labels, **options),
        cohort.extract(labels=labels, rows_per_class=1, **options),
    )

    assert {it.patient_names for it in datasets} == {tuple(sorted(ids))}
    assert all(it.has_patient_ids for it in datasets)
    assert not load(clinical.drop(columns=column).to_csv()).has_patient_ids


def test_lung1_needs_no_editing(real_data, capsys):
    folder = real_data / "tables" / "pmtool_lung1"
    options = r"--label 2yearsurvival --patient-pattern LUNG1-\d+ --repeats 2 --permutations 0"
    files = (
        folder / "extracted_features_full.xlsx",
        "--labels",
        folder / "extended_clinical_df.xlsx",
    )

    assert main(["run", *map(str, files), *options.split()]) == 0

    assert capsys.readouterr().out.startswith("145 patients, 149 rows, 1,218 features")
