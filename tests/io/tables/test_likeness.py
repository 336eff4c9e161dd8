"""Rows that are too much alike to be different patients, in arrays, datasets and cohort files."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets

import gpucurve
from gpucurve import InputError
from gpucurve.io.store.cohort_file import write_cohort
from gpucurve.io.tables.sources import dataset_from_arrays
from tests.pilots import look_alikes, table


def n_patients(*data, **options):
    return gpucurve.train(*data, classifier="knn", **options).training["n_patients"]


def clustered(sizes, noise, n_features=6):
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(len(sizes), n_features))[patients]
    return X + noise * rng.normal(size=X.shape), rng.integers(2, size=len(sizes))[patients]


def shuffled(X, y):
    order = np.random.default_rng(0).permutation(len(y))
    return X[order], y[order]


COPIES = clustered([4] * 30, 0)


@pytest.mark.parametrize(
    ("data", "evidence"),
    [
        (shuffled(*COPIES), "90 of the 120 have exactly the features"),
        (shuffled((COPIES[0] * 5).round(), COPIES[1]), "90 of the 120"),
        (shuffled(*clustered([2] * 20 + [1] * 80, 0)), "20 of the 120"),
        ((COPIES[0] > 0, COPIES[1]), "exactly the features"),
        (shuffled(*clustered([4] * 30, 0.05)), "near-copies"),
        (shuffled(*clustered([40] * 100, 0.02)), "near-copies"),
        (clustered([3] * 40, 0.6), "runs of 3"),
        (clustered([2, 3, 5, 4, 2] * 8, 0.5, 10), "at most two places away"),
    ],
)
@pytest.mark.parametrize("scale", [1, 1e160, 1e-300])
def test_one_patient_taken_for_several_is_refused_with_the_evidence(data, evidence, scale):
    with pytest.raises(InputError, match=f"{evidence}.*patients=ids.*`patient='none'`"):
        dataset_from_arrays(data[0] * scale, data[1], check_rows=True)


def test_the_users_word_settles_it_for_arrays_datasets_and_cohort_files(tmp_path):
    X, y, patients = look_alikes(12, 4, seed=0)
    write_cohort(dataset := dataset_from_arrays(X, y), path := tmp_path / "cohort.h5")

    for data in ((X, y), (dataset,), (path,)):
        with pytest.raises(InputError, match="`patient='none'`"):
            n_patients(*data)
        assert n_patients(*data, patient="none") == 48
    assert n_patients(X, y, patients) == 12
    assert len(gpucurve.embed(X, y).rows) == 48


def test_a_datasets_patients_are_regrouped_by_a_pattern():
    names = tuple(f"K{row // 2}_{'LR'[row % 2]}" for row in range(24))
    dataset = replace(dataset_from_arrays(*table(24)), patient_names=names, has_patient_ids=True)

    with pytest.raises(InputError, match=r"'K0_L' and 'K0_R'.*give `patient_pattern="):
        n_patients(dataset)
    assert n_patients(dataset, patient_pattern=r"K\d+") == 12


def test_patients_of_one_site_may_be_alike():
    X, y = clustered([6] * 10, 0.1)

    dataset = dataset_from_arrays(X, y, sites=np.arange(60) // 6, check_rows=True)

    assert len(dataset.site_names) == 10


@given(st.integers(6, 150), st.integers(1, 30), st.sampled_from([0, 1, 9]), st.sampled_from([0, 5]))
def test_independent_rows_pass_however_they_are_rounded_and_sorted(
    n_rows, n_features, digits, shared
):
    X, y = table(n_rows, n_features, seed=n_rows)
    X = (X + shared * X[:, :1]).round(digits)

    for order in (np.arange(n_rows), X[:, 0].argsort(), np.lexsort((X[:, 0], y))):
        assert len(dataset_from_arrays(X[order], y[order], check_rows=True).patient_names) == n_rows


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
@pytest.mark.parametrize("step", [1, 4])
def test_the_bundled_data_sets_pass(name, step):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)

    assert not dataset_from_arrays(X[::step], y[::step], check_rows=True).has_patient_ids
