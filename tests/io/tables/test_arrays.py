import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpucurve import InputError
from gpucurve.io.tables.options import RoleOptions
from gpucurve.io.tables.sources import dataset_from_arrays

FEATURES = ["volume", "größe"]
CALLS = {
    "frame": lambda f: (f,),
    "names": lambda f: (f.rename(columns={"label": "y", "patient": "who"}), "y", "who"),
    "index": lambda f: (f.set_index("patient"),),
    "unnamed index": lambda f: (f.set_index("patient").rename_axis(None),),
    "two-level index": lambda f: (f.set_index(["patient", f.index]),),
    "index and column": lambda f: (f.set_index("patient", drop=False),),
    "nullable": lambda f: (f.convert_dtypes(),),
    "objects": lambda f: (f.astype(object),),
    "series": lambda f: (f[FEATURES], f.label, f.patient),
    "arrays": lambda f: (f[FEATURES].to_numpy(), f[["label"]].to_numpy(), f.patient.to_numpy("S")),
    "lists": lambda f: (f[FEATURES].to_numpy().tolist(), list(f.label), tuple(f.patient)),
}


@pytest.mark.parametrize("call", CALLS)
def test_every_container_gives_the_files_dataset(call, pilot, load):
    dataset, expected = dataset_from_arrays(*CALLS[call](pilot)), load(pilot)

    for field in ("features", "labels", "class_names", "patient_index", "patient_names"):
        np.testing.assert_array_equal(getattr(dataset, field), getattr(expected, field))


def test_a_series_taken_from_the_frame_is_not_also_a_feature(pilot):
    frame = pilot[FEATURES].assign(outcome=[0, 1] * 12, who=[5, 3, 9, 4] * 6)

    dataset = dataset_from_arrays(frame, frame.outcome, frame.who)

    assert dataset.feature_names == tuple(FEATURES)


def test_booleans_are_features_and_dates_are_not(pilot):
    frame = pilot.assign(smoker=[True, False] * 12, seen=pd.date_range("2024", periods=24))

    dataset = dataset_from_arrays(frame)

    assert dataset.feature_names == (*FEATURES, "smoker")
    assert dataset.features[:2, 2].tolist() == [1, 0]


def test_the_index_of_stacked_frames_is_asked_about(pilot):
    half = pilot.drop(columns="patient")[:12]

    with pytest.raises(InputError, match=r"patient='index'.*patient='none'"):
        dataset_from_arrays(pd.concat([half, half]))


def test_a_series_in_another_order_is_refused(pilot):
    with pytest.raises(InputError, match="same index in different orders"):
        dataset_from_arrays(pilot[FEATURES][::-1], pilot.label)


@pytest.mark.parametrize(
    "X",
    [
        np.array([[1.0, np.inf], [3, 4]], dtype=np.float32),
        [[1, None], [3, 4]],
        np.ma.masked_equal([[1, 2], [3, 4]], 2),
        pd.DataFrame({"a": [1, 3], "b": pd.array([None, 4], dtype="Int64")}),
    ],
)
def test_missing_values_become_nan(X):
    features = dataset_from_arrays(X, [0, 1]).features

    assert features.dtype == np.float64
    np.testing.assert_array_equal(features, [[1, np.nan], [3, 4]])


def test_the_callers_array_is_left_alone():
    X = np.array([[np.inf], [1.0]])

    dataset_from_arrays(X, [0, 1])

    assert X[0, 0] == np.inf


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [1, 2, 3]}, r"shape \(3,\)"),
        ({"X": np.empty((0, 2))}, r"shape \(0, 2\)"),
        ({"X": [[1, 2], [3], [4]]}, "rows of equal length"),
        ({"X": [[1], ["n.d."], [2]]}, "X, row 1, column 'x0': 'n.d.'"),
        ({"y": None}, "y is missing"),
        ({"y": [0, 1]}, r"y has the shape \(2,\), but X has 3 rows"),
        ({"y": [0, np.nan, 1]}, "y, row 1: the label is missing"),
        ({"patients": ["a", "b", None]}, "patients, row 2: the patient is missing"),
        ({"roles": RoleOptions(label="x0")}, "Both y and `label='x0'`"),
    ],
)
def test_bad_arrays_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        dataset_from_arrays(**{"X": [[1], [2], [3]], "y": [0, 1, 1]} | arguments)


@given(st.lists(st.integers(-(2**62), 2**62) | st.integers(0, 3), min_size=2, max_size=20))
def test_rows_share_a_patient_exactly_when_they_share_an_id(ids):
    index = dataset_from_arrays(np.ones((len(ids), 1)), [0] * len(ids), ids).patient_index

    np.testing.assert_array_equal(np.equal.outer(index, index), np.equal.outer(ids, ids))


def test_plain_arrays_import_neither_pandas_nor_arrow():
    script = (
        "import sys; from gpucurve.io.tables.sources import dataset_from_arrays as make;"
        "make([[1], [2]], ['a', 'b'], ['p', 'q']); print({'pandas', 'pyarrow'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
