"""What a study records beside the test error, against scikit-learn on the same subsets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, recall_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gpucurve
from gpucurve_kernels.fits import Predictions
from gpucurve_kernels.tallies import Rows, examined
from gpucurve_kernels.target import CPU
from tests.pilots import masks, protocol_of, table


@given(st.integers(0, 10**6), st.integers(2, 4), st.integers(1, 6))
def test_ranked_pairs_give_the_weighted_auc_with_ties_and_padding(seed, n_classes, n_levels):
    rng = np.random.default_rng(seed)
    labels, weights = (np.arange(30) % n_classes).astype(np.uint8), rng.uniform(0.1, 9, 30)
    scores = rng.integers(n_levels, size=(1, 30, n_classes)).astype(np.float32)
    scores[0, 25:] = np.nan
    rows = rng.permutation(30).astype(np.uint32)
    answers = Predictions(np.zeros((1, 1, 30), np.uint8), scores)
    everyone = Rows(labels, np.arange(30), weights, 30)

    ranked, _ = examined(CPU, answers, everyone, rows[None], np.array([25], np.int32))

    for label, (in_order, pairs) in enumerate(ranked[0]):
        truth, weight = labels[rows[:25]] == label, weights[rows[:25]]
        expected = roc_auc_score(truth, scores[0, :25, label], sample_weight=weight)
        assert in_order / pairs == pytest.approx(expected)


def test_measures_are_those_of_a_plain_pipeline_at_the_real_prevalence():
    data = masks(8, 1000, prevalence=0.05)
    options = {"repeats": 3, "permutations": 0, "rows_per_patient": 20, "sizes": (2, 4, 6)}
    protocol = protocol_of(*data, **options)
    pilot, stack = protocol.pilot, protocol.stack(6, range(3))
    X, y, weights = pilot.features, pilot.labels, pilot.test_weights
    answers, aucs, recalled = [], [], []
    for train, test in zip(stack.train_rows, stack.test_rows, strict=True):
        model = make_pipeline(StandardScaler(), SVC()).fit(X[train], y[train])
        answers += [*model.predict(X[test])]
        aucs.append(roc_auc_score(y[test], model.decision_function(X[test])))
        recalled.append(model.score(X[train], y[train]))
    test = stack.test_rows.ravel()

    study = gpucurve.run(*data, classifiers="svm-rbf", **options)

    point = study.to_frame().iloc[-1]
    expected = {
        "sensitivity": recall_score(y[test], answers),
        "specificity": recall_score(y[test], answers, pos_label=0),
        "dice": f1_score(y[test], answers, sample_weight=weights[test]),
        "auc": np.mean(aucs),
        "training_error": 1 - np.mean(recalled),
    }
    assert point[[*expected]].to_dict() == pytest.approx(expected, abs=0.005)
    assert point.dice < f1_score(y[test], answers) - 0.2  # the sample is a quarter lesion
    assert study.summary()["prevalence"] == pytest.approx([0.95, 0.05])


def test_without_signal_each_measure_is_at_its_chance_level():
    study = gpucurve.run(
        *masks(30, 400, shift=0, between=0), repeats=10, permutations=0, sizes=(2, 3, 4)
    )

    for curve in study.summary()["classifiers"].values():
        for measure in curve["measures"]["1"].values():
            assert measure["value"] == pytest.approx(measure["chance"], abs=0.03)


def test_a_table_has_each_class_of_three_and_no_dice():
    summary = gpucurve.run(*table(n_classes=3), repeats=5, permutations=0).summary()

    measures = summary["classifiers"]["knn"]["measures"]
    assert {name: [*own] for name, own in measures.items()} == {
        name: ["sensitivity", "specificity", "auc"] for name in "012"
    }


def test_as_many_rows_of_each_of_a_patients_classes_count_for_significance():
    patients = np.repeat(np.arange(6), 20)
    y = np.tile(np.arange(20), 6) < np.repeat([0, 1, 3, 10, 18, 20], 20)
    protocol = protocol_of(np.zeros((120, 1)), y, patients)
    pilot, counts = protocol.pilot, np.zeros((6, 2), int)

    np.add.at(counts, (pilot.patients, pilot.labels), protocol.counted)

    assert counts.tolist() == [[20, 0], [1, 1], [3, 3], [10, 10], [2, 2], [0, 20]]
