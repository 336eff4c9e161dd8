import re
import tracemalloc

import h5py
import numpy as np
import pytest

import gpucurve
from gpucurve.engines import tasks
from gpucurve.engines.measurement import Measurement
from gpucurve.io.store.cohort_file import write_cohort
from gpucurve.report.text import announcement
from gpucurve.sampling import thinning
from tests.pilots import table
from tests.same import assert_same_study

QUICK = {"classifiers": "knn", "repeats": 3, "permutations": 0}


@pytest.fixture(scope="module")
def cohort():
    """Ten patients of 40,000 rows, of which one in fifty is a lesion."""
    rng = np.random.default_rng(0)
    labels = (rng.random(400_000) < 0.02).astype(np.int32)
    return gpucurve.Dataset(
        features=rng.standard_normal((400_000, 40), np.float32) + labels[:, None].astype("f4"),
        feature_names=tuple(map(str, range(40))),
        labels=labels,
        class_names=("no", "yes"),
        patient_index=rng.integers(10, size=400_000, dtype=np.int32),
        patient_names=tuple("abcdefghij"),
        weights=rng.uniform(1, 2, 400_000),
    )


def test_a_large_cohort_is_read_only_where_it_is_drawn(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr(thinning, "MOST_HELD_VALUES", 0)
    expected = gpucurve.run(cohort, **QUICK)
    write_cohort(cohort, path := tmp_path / "cohort.h5")
    monkeypatch.setattr(thinning, "RUN_ROWS", 30_000)

    tracemalloc.start()
    got = gpucurve.run(path, workers=1, **QUICK)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < cohort.features.nbytes / 3
    assert got.summary()["n_rows"] == 400_000
    np.testing.assert_allclose(got.to_frame().mean_error, expected.to_frame().mean_error)
    with h5py.File(path) as file:
        assert file["features"].chunks == (51, 40)


def test_drawn_rows_weigh_what_each_patients_class_does(cohort, monkeypatch):
    monkeypatch.setattr(thinning, "MOST_HELD_VALUES", 0)

    drawn = thinning.thinned(cohort, 200, seed=0)

    totals = [np.bincount(2 * it.patient_index + it.labels, it.weights) for it in (drawn, cohort)]
    np.testing.assert_allclose(*totals)
    assert ((drawn.class_counts() >= 200) & (drawn.class_counts() < 350)).all()
    assert drawn.features[drawn.labels == 1].mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("protocol", ["resampled", "paper"])
def test_cutting_long_batches_by_labelling_changes_nothing(protocol, monkeypatch):
    options = {"classifiers": "c45,tree,forest:trees=3", "protocol": protocol, "repeats": 3}
    expected = gpucurve.run(*table(), **options)
    monkeypatch.setattr(tasks, "LONGEST_SECONDS", 1e-9)
    monkeypatch.setattr(tasks.Classifier, "n_parts", lambda _, load, *__: min(4, load.n_labellings))

    assert_same_study(gpucurve.run(*table(), **options), expected)


def test_the_data_and_the_cost_are_announced_before_training(monkeypatch):
    monkeypatch.setattr(announcement, "slowness", lambda: 1)
    said = []

    gpucurve.run(*table(), announce=said.append, progress=lambda *it: said.append(it))

    assert said[0].startswith("30 patients, 30 rows, 4 features\n  0: 15 rows from 15 patients")
    assert re.search(r"\n[\d,]+ fits: a second or so", said[0])


def test_the_estimate_covers_the_later_stages_and_the_machines_speed(monkeypatch):
    X, y = table(72)
    planned, told, finish = [], [], Measurement.finish
    monkeypatch.setattr(announcement, "slowness", lambda: 3)
    monkeypatch.setattr(announcement, "duration", told.append)
    monkeypatch.setattr(
        Measurement, "finish", lambda it: planned.append(it.microseconds[1] / 1e6) or finish(it)
    )
    options = {"classifiers": "knn", "repeats": 20, "permutations": 0, "workers": 1}

    gpucurve.run(X, y, np.arange(72) // 4, sites=np.arange(72) // 24, announce=str, **options)

    assert planned[0] < sum(planned) / 4
    assert told == [pytest.approx(3 * sum(planned), rel=0.1)]


@pytest.mark.parametrize(
    ("n_rows", "options", "remedy"),
    [
        (30, {"repeats": 10_000, "permutations": 10_000}, "`repeats` or `permutations`"),
        (1_300_000, {}, "`rows_per_patient` or `sizes`"),
        (40_000, {"repeats": 1, "permutations": 10_000}, "`permutations`"),
        (40_000, {"repeats": 10_000, "permutations": 0}, "`repeats`"),
    ],
)
def test_past_a_limit_the_option_that_shrinks_the_job_is_named(n_rows, options, remedy):
    data = gpucurve.Dataset(
        features=np.arange(n_rows, dtype=float)[:, None],
        feature_names=("x",),
        labels=np.arange(n_rows) % 2,
        class_names=("a", "b"),
        patient_index=np.arange(n_rows),
        patient_names=("",) * n_rows,
        weights=np.ones(n_rows),
    )

    with pytest.raises(gpucurve.InputError, match=f"the limit is .* Lower {remedy}"):
        gpucurve.run(data, **options)
