import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpucurve_kernels.subsets import balance, standardised
from gpucurve_kernels.target import CPU
from tests.pilots import protocol_of, table

protocols = pytest.mark.parametrize("name", ["resampled", "paper"])


@st.composite
def cohorts(draw):
    """Patients with uneven numbers of rows, in scattered order. Feature 0 is the patient."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    n_patients, n_classes = draw(st.integers(9, 20)), draw(st.integers(2, 3))
    patients = rng.permutation(np.repeat(np.arange(n_patients), rng.integers(1, 12, n_patients)))
    y = patients % n_classes
    mixed = (patients >= 9) & (rng.random(len(y)) < 0.5)
    y[mixed] = rng.integers(n_classes, size=mixed.sum())
    return np.column_stack([patients + 0.5, rng.normal(size=len(y))]), y, patients


@protocols
@given(cohorts())
def test_no_patient_is_in_both_train_and_test(name, cohort):
    protocol = protocol_of(*cohort, protocol=name, rows_per_patient=4)
    owner = protocol.pilot.features[:, 0]

    for size in protocol.sizes:
        stack = protocol.stack(size, range(5))
        for repeat in range(5):
            train = owner[stack.train_rows[repeat, : stack.n_train[repeat]]]
            test = set(owner[stack.test_rows[repeat, : stack.n_test[repeat]]])
            assert len(set(train)) == size
            assert np.unique(train, return_counts=True)[1].max() <= 4
            assert test.isdisjoint(train)
            assert name == "paper" or size + len(test) == len(set(owner))


@protocols
@given(cohorts())
def test_a_batch_depends_on_its_seed_size_and_repeat_alone(name, cohort):
    whole = protocol_of(*cohort, protocol=name, sizes=[2, 3, 5], repeats=9).stack(3, range(9))
    alone = protocol_of(*cohort, protocol=name, sizes=[3, 4, 6], repeats=5).stack(3, range(4, 5))

    (n,) = alone.n_train
    np.testing.assert_array_equal(whole.train_rows[4, :n], alone.train_rows[0])
    np.testing.assert_array_equal(whole.labels[4, :, :n], alone.labels[0])
    np.testing.assert_array_equal(whole.seeds[4], alone.seeds[0])


@given(cohorts())
def test_random_labellings_keep_each_patients_rows_grouped(cohort):
    protocol = protocol_of(*cohort, permutations=6)
    pilot, (true, *shuffles) = protocol.pilot, protocol.truths

    groups = set(zip(pilot.patients, true, strict=True))
    for labels in shuffles:
        assert len(set(zip(pilot.patients, true, labels, strict=True))) == len(groups)
        assert len(set(zip(pilot.patients, labels, strict=True))) == len(groups)
    assert (shuffles != true).any()


def test_the_paper_holds_out_one_quarter_and_shuffles_rows():
    X, y = table(40)
    protocol = protocol_of(X, y, protocol="paper")

    small, large = (protocol.stack(size, range(5)) for size in (5, 30))

    assert protocol.sizes == (5, 10, 15, 20, 25, 30)
    assert np.bincount(protocol.pilot.labels[small.test_rows[0]]).tolist() == [5, 5]
    assert (np.vstack([small.test_rows, large.test_rows]) == small.test_rows[0]).all()
    assert (np.sort(large.labels) == np.sort(large.labels[:, :1])).all()
    assert len({labels.tobytes() for labels in large.labels.reshape(-1, 30)}) == 25


@pytest.mark.parametrize(
    ("n_patients", "sizes"), [(40, (8, 14, 20, 26, 32, 36)), (6, (2, 3, 4, 5))]
)
def test_default_sizes(n_patients, sizes):
    assert protocol_of(*table(n_patients)).sizes == sizes


def test_a_patients_rows_are_shared_between_classes_and_weighted_back():
    n_lesion = [0, 3, 40, 500, 990, 1000]
    y = np.concatenate([np.arange(1000) < n for n in n_lesion])
    X = np.random.default_rng(0).normal(size=(6000, 2))

    pilot = protocol_of(X, y, np.repeat(range(6), 1000)).pilot

    lesion, trains = pilot.labels == 1, pilot.train_weights > 0
    assert np.bincount(pilot.patients, trains).tolist() == [50] * 6
    assert np.bincount(pilot.patients, trains & lesion).tolist() == [0, 3, 25, 25, 40, 50]
    assert len(np.unique(pilot.features[:, 0])) == len(pilot.labels) == 1200
    for weights in (pilot.train_weights, pilot.test_weights):
        np.testing.assert_allclose(np.bincount(pilot.patients, weights * lesion), n_lesion)
        np.testing.assert_allclose(np.bincount(pilot.patients, weights), 1000)


def test_scaling_and_imputing_see_the_training_rows_alone():
    rows = np.array(
        [[1, 7, np.nan], [3, 7, np.nan], [np.inf, 7, np.nan], [1e3, 9, 5], [np.nan, 0, 0]]
    )
    first, second = np.uint32([[0, 1, 2]]), np.uint32([[3, 4]])

    train, test = standardised(CPU, rows, first, np.int32([3]), second, np.int32([2]))

    deviation = np.std([1, 3, 2])
    np.testing.assert_allclose(train[0], np.array([[-1, 0, 0], [1, 0, 0], [0, 0, 0]]) / deviation)
    np.testing.assert_allclose(test[0], np.array([[998, 0, 0], [0, 0, 0]]) / deviation)


@given(st.lists(st.integers(0, 4), min_size=1, max_size=40))
def test_class_weights_are_exactly_balanced_and_sum_to_the_rows(labels):
    padded, weights = np.uint8([[*labels, 0, 3]]), np.array([[1.0] * len(labels) + [0, 0]])

    balance(CPU, padded, weights, 5, by_class=True)

    totals = np.bincount(padded[0], weights[0])
    assert len(set(totals[totals > 0])) == 1
    assert weights.sum() == pytest.approx(len(labels))
    assert weights[0, -2:].tolist() == [0, 0]
