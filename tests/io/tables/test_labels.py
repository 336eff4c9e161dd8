import numpy as np
import pandas as pd
import pytest

from gpucurve import InputError
from gpucurve.io.tables.sources import dataset_from_arrays


@pytest.mark.parametrize(
    ("spellings", "classes"),
    [
        (["high grade", "High  Grade", "high grade.", "high grade", "low"], ("high grade", "low")),
        (["l\u00e9sion", "le\u0301sion", "l\u00e9sion", "sain"], ("lésion", "sain")),
        (["1", "1.0", "10", "2"], ("1", "2", "10")),
        (["0", "0.5", "1"], ("0", "0.5", "1")),
        (["None", "mild"], ("mild", "None")),
        (["+", "-"], ("+", "-")),
    ],
)
def test_each_class_is_one_class_however_it_is_typed(spellings, classes, pilot, load):
    assert load(pilot.assign(label=np.resize(spellings, 24))).class_names == classes


@pytest.mark.parametrize("blank", ["", "NA", "#N/A"])
def test_a_missing_label_is_refused_with_its_line(blank, pilot, load):
    pilot.loc[4, "label"] = blank

    with pytest.raises(InputError, match="line 6, column 'label': the label is missing"):
        load(pilot)


def test_a_blank_column_is_no_class(pilot, load):
    with pytest.raises(InputError, match=r"the label is missing .* 23 more rows"):
        load(pilot.assign(label=""))


@pytest.mark.parametrize(
    ("n_rows", "labels"), [(24, np.arange(24)), (240, np.arange(12) / 13), (650, np.arange(65))]
)
def test_a_measurement_or_an_id_is_no_label(n_rows, labels):
    with pytest.raises(InputError, match=f"takes {len(labels)} values in {n_rows} rows"):
        dataset_from_arrays(np.ones((n_rows, 1)), np.resize(labels, n_rows))


def test_another_column_can_be_the_label(pilot, load):
    pilot = pilot.assign(label=[0, 1] * 12, Grade=[2, 3, 3] * 8)

    dataset = load(pilot, label="grade")

    assert (dataset.class_names, dataset.feature_names) == (("2", "3"), ("volume", "größe"))
    with pytest.raises(InputError, match=r"no column 'label'.*`label`"):
        load(pilot.drop(columns="label"))


def test_the_order_of_rows_changes_no_numbering(pilot, load):
    order = np.argsort(pilot.label.to_numpy(), kind="stable")[::-1]

    original, by_label = load(pilot), load(pilot.iloc[order])

    for field in ("features", "labels", "patient_index"):
        np.testing.assert_array_equal(getattr(by_label, field), getattr(original, field)[order])


def test_a_declared_class_with_no_rows_is_no_class(pilot):
    pilot["label"] = pd.Categorical(pilot.label, categories=["atypical", "benign", "malignant"])

    assert dataset_from_arrays(pilot).class_names == ("benign", "malignant")


def test_one_class_is_no_leak(pilot, load):
    dataset = load(pilot.assign(label="benign"))

    assert dataset.class_names == ("benign",)
    assert not any("leak" in note for note in dataset.notes)
