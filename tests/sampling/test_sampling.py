import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpucurve_kernels.subsets import balance, standardised
from gpucurve_kernels.target import CPU
from tests.pilots import batches_of, design_of, table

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
@pytest.mark.parametrize("for_signal", [False, True])
@given(cohorts())
def test_no_patient_is_in_both_train_and_test(name, for_signal, cohort):
    design = design_of(*cohort, protocol=name, rows_per_patient=4)
    owner = design.pilot.features[:, 0]

    for size in design.sizes:
        for batch in batches_of(design, size, for_signal):
            train, test = owner[batch.train], set(owner[batch.test])
            assert len(set(train)) == size
            assert len(set(batch.train)) == len(batch.train)
            assert np.unique(train, return_counts=True)[1].max() <= 4
            assert test.isdisjoint(train)
            assert name == "paper" or size + len(test) == len(set(owner))


@protocols
@given(cohorts())
def test_a_batch_depends_on_its_seed_size_and_repeat_alone(name, cohort):
    options = {"protocol": name, "rows_per_patient": 3}
    first = batches_of(design_of(*cohort, sizes=[2, 3, 5], repeats=9, **options), 3, True)[1]
    second = batches_of(design_of(*cohort, sizes=[3, 4, 6], repeats=5, **options), 3, True)[1]

    np.testing.assert_equal(tuple(first), tuple(second))


def test_every_repeat_draws_fresh_rows_until_all_have_been_used():
    design = design_of(*table(6 * 60), np.arange(6 * 60) // 60, rows_per_patient=10, repeats=60)

    times_used = np.bincount(np.concatenate([it.train for it in batches_of(design, 5)]))

    assert len(times_used) == 6 * 60
    assert times_used.min() > 0.5 * times_used.max()


def test_patients_take_turns_to_be_tested():
    times = design_of(*table(40), repeats=20).curve.times_tested

    assert times[-2:].tolist() == [[4] * 40, [2] * 40]


def test_the_order_of_a_tables_rows_does_not_change_its_subsets():
    (X, y), names = table(20), np.array([f"P{it}" for it in range(20)])

    designs = design_of(X, y, names), design_of(X[::-1], y[::-1], names[::-1])

    np.testing.assert_array_equal(
        *(it.pilot.features[batches_of(it, 4)[0].train] for it in designs)
    )


@given(cohorts())
def test_random_labellings_keep_each_patients_rows_grouped(cohort):
    design = design_of(*cohort, permutations=6)
    pilot, batch = design.pilot, batches_of(design, design.sizes[-1], for_signal=True)[0]
    patients, (true, *shuffles) = pilot.patients[batch.train], batch.labels

    groups = set(zip(patients, true, strict=True))
    np.testing.assert_array_equal(true, pilot.labels[batch.train])
    for labels in shuffles:
        assert len(set(zip(patients, true, labels, strict=True))) == len(groups)
        assert len(set(zip(patients, labels, strict=True))) == len(groups)
    assert (shuffles != true).any()


def test_as_many_rows_of_each_of_a_patients_classes_count_for_significance():
    y = np.tile(np.arange(20), 6) < np.repeat([0, 1, 3, 10, 18, 20], 20)

    design = design_of(*table(120)[:1], y, np.repeat(np.arange(6), 20))

    expected = [[20, 0], [1, 1], [3, 3], [10, 10], [2, 2], [0, 20]]
    assert design.signal.test_quotas[-1].tolist() == expected


def test_the_paper_holds_out_one_quarter_and_shuffles_rows():
    design = design_of(*table(40), protocol="paper")

    small, large = (batches_of(design, size, for_signal=True) for size in (5, 30))

    assert design.sizes == (5, 10, 15, 20, 25, 30)
    assert np.bincount(design.pilot.labels[small[0].test]).tolist() == [5, 5]
    assert all((batch.test == small[0].test).all() for batch in small + large)
    labels = np.array([batch.labels for batch in large])
    assert (np.sort(labels) == np.sort(labels[:, :1])).all()
    assert len({own.tobytes() for own in labels.reshape(-1, 30)}) == 25


def test_the_papers_shuffles_are_uniform():
    design = design_of(*table(12), protocol="paper", sizes=[2, 3, 4], repeats=1, permutations=3000)

    [batch] = batches_of(design, 4, for_signal=True)

    np.testing.assert_allclose(batch.labels.mean(axis=0), batch.labels[0].mean(), atol=0.03)


@pytest.mark.parametrize(
    ("n_patients", "sizes"), [(40, (8, 14, 20, 26, 32, 36)), (6, (2, 3, 4, 5))]
)
def test_default_sizes(n_patients, sizes):
    assert design_of(*table(n_patients)).sizes == sizes


def test_a_patients_rows_are_shared_between_classes_and_weighted_back():
    n_lesion = [0, 3, 40, 500, 990, 1000]
    y = np.concatenate([np.arange(1000) < n for n in n_lesion])
    pilot = design_of(table(6000)[0], y, np.repeat(range(6), 1000)).pilot

    rows, weights = pilot.sample(50)

    patients, lesion = pilot.patients[rows], pilot.labels[rows] == 1
    assert np.bincount(patients).tolist() == [50] * 6
    assert np.bincount(patients, lesion).tolist() == [0, 3, 25, 25, 40, 50]
    np.testing.assert_allclose(np.bincount(patients, weights * lesion), n_lesion)
    np.testing.assert_allclose(np.bincount(patients, weights), 1000)


@given(cohorts(), st.integers(1, 12))
def test_quotas_are_full_and_as_even_as_the_classes_allow(cohort, n_rows):
    pilot = design_of(*cohort).pilot

    quotas = pilot.quotas(n_rows)

    assert (quotas <= pilot.counts).all()
    np.testing.assert_array_equal(quotas.sum(axis=1), np.minimum(pilot.counts.sum(axis=1), n_rows))
    assert ((quotas == pilot.counts) | (quotas >= quotas.max(axis=1, keepdims=True) - 1)).all()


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
