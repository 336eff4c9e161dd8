"""What a study measures, against scikit-learn on the same subsets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gpucurve
from gpucurve.engines.batch_runner import BatchRunner, Stack
from gpucurve.metrics import METRICS, dice
from gpucurve_kernels.ranking import ranked_pairs
from gpucurve_kernels.tallies import margin_bin, margin_edges
from gpucurve_kernels.target import CPU
from tests.pilots import batches_of, design_of, masks, table


@given(st.integers(0, 10**6), st.integers(2, 4), st.integers(1, 6))
def test_ranked_pairs_give_the_auc_with_ties_from_either_side(seed, n_classes, n_levels):
    design = design_of(*table(40, n_classes=n_classes), repeats=1, seed=seed)
    runner = BatchRunner(design, CPU)
    drawn, _ = runner.prepare(Stack(False, range(1), range(1)))
    scores = np.random.default_rng(seed).integers(n_levels, size=(1, 40, n_classes)).astype("f4")
    splits, n_test = runner._sent[False][1], drawn.n_test[0]

    [pairs] = ranked_pairs(CPU, runner._groups, splits, drawn, scores, np.full(n_classes, 1e-12), 1)

    labels = design.pilot.labels[drawn.scored[0, :n_test]]
    for label, sides in enumerate(pairs.sum(axis=0)):
        expected = roc_auc_score(labels == label, scores[0, :n_test, label])
        np.testing.assert_allclose(sides[:, 0] / sides[:, 1], expected)


def test_measures_are_those_of_a_plain_pipeline_at_the_real_prevalence():
    data = masks(8, 1000, prevalence=0.05)
    options = {"repeats": 4, "permutations": 0, "rows_per_patient": 20, "sizes": (2, 4, 6)}
    design = design_of(*data, **options)
    X, y = design.pilot.features, design.pilot.labels
    truth, predicted, aucs, recalled = [], [], [], []
    for train, test, *_ in batches_of(design, 6):
        model = make_pipeline(StandardScaler(), SVC()).fit(X[train], y[train])
        truth += [*y[test]]
        predicted += [*model.predict(X[test])]
        aucs.append(roc_auc_score(y[test], model.decision_function(X[test])))
        recalled.append(model.score(X[train], y[train]))

    study = gpucurve.run(*data, classifiers="svm-rbf", **options)

    expected = {
        "sensitivity": recall_score(truth, predicted),
        "specificity": recall_score(truth, predicted, pos_label=0),
        "auc": np.mean(aucs),
        "training_error": 1 - np.mean(recalled),
    }
    assert study.to_frame().iloc[-1][[*expected]].to_dict() == pytest.approx(expected, abs=0.005)
    assert study.summary()["prevalence"] == pytest.approx([0.95, 0.05])


@given(st.floats(-50, 50, width=32))
def test_the_kernel_and_the_model_put_a_margin_in_the_same_bin(margin):
    edges = margin_edges()

    assert margin_bin(margin) == np.searchsorted(edges, margin) or abs(edges - margin).min() < 1e-9


@pytest.mark.parametrize("n_classes", [2, 3])
def test_each_patients_threshold_is_the_best_one_for_the_others(n_classes):
    rng = np.random.default_rng(0)
    patients, labels = np.repeat(np.arange(5), 300), rng.integers(n_classes, size=1500)
    labels *= (rng.random(1500) < 0.3) & (patients > 0)  # the first patient has no lesion
    scores = rng.normal(size=(1500, n_classes)) + 2 * np.eye(n_classes)[labels]

    def dice_of(patient, margin):
        truth, marked = (
            labels[patients == patient],
            dice.classify(scores[patients == patient], margin),
        )
        return np.mean(
            [2 * (truth == it)[marked == it].sum() / ((truth == it).sum() + (marked == it).sum())
             for it in range(1, n_classes)]
        )  # fmt: skip

    def middle_of_the_best(merits):
        weights = (merits / merits.max()) ** dice.SHARPNESS
        return next(at for at in range(len(edges)) if weights[: at + 1].sum() >= weights.sum() / 2)

    edges = [-np.inf, *margin_edges()]
    table_of_dice = np.array([[dice_of(it, edge) for edge in edges] for it in range(1, 5)])
    for_others = [*map(middle_of_the_best, table_of_dice.sum(axis=0) - table_of_dice)]

    margin, held_out = dice.choose_margin(scores, labels, patients, np.ones(1500))

    assert held_out == pytest.approx(table_of_dice[range(4), for_others].mean())
    assert margin == edges[middle_of_the_best(table_of_dice.sum(axis=0))]


@pytest.mark.parametrize("classifier", ["svm-rbf", "logistic", "forest:trees=20"])
def test_a_studys_dice_is_that_of_the_trained_model_on_new_patients(classifier):
    pilot, new = (
        masks(30, 600, between=0.2, prevalence=0.05),
        masks(40, 2000, between=0.2, prevalence=0.05, seed=1),
    )
    options = {"metric": "dice", "rows_per_patient": 20}

    study = gpucurve.run(*pilot, classifiers=classifier, repeats=20, permutations=0, **options)
    models = (gpucurve.train(*pilot, classifier=classifier, seed=it, **options) for it in range(4))

    marked = np.array([model.predict(new[0]) == "1" for model in models]).reshape(4, 40, -1)
    truth = new[1].reshape(40, -1) == 1
    found = np.mean(2 * (marked & truth).sum(axis=2) / (marked.sum(axis=2) + truth.sum(axis=1)))
    assert study.curves[classifier].measured[-1] == pytest.approx(found, abs=0.04)


@pytest.mark.parametrize("name", METRICS)
def test_patients_pulls_give_the_spread_between_cohorts(name):
    options = {"classifiers": "svm-linear", "repeats": 6, "permutations": 0, "sizes": (8, 9, 10)}
    metric, losses, errors = METRICS[name], [], []
    for seed in range(25):
        data = masks(30, 40, shift=2.5, between=1, n_features=1, seed=seed)
        counts = gpucurve.run(*data, rows_per_patient=40, workers=1, **options).record.counts
        losses.append(metric.loss(counts)[0, -1])
        errors.append(np.linalg.norm(metric.influence(counts)[0, -1]))

    assert 0.6 < np.mean(errors) / np.std(losses) < 1.5


def test_without_signal_each_measure_is_at_its_chance_level():
    study = gpucurve.run(
        *masks(30, 400, shift=0, between=0), repeats=10, permutations=0, sizes=(2, 3, 4)
    )

    for curve in study.summary()["classifiers"].values():
        for measure in curve["measures"]["1"].values():
            assert measure["value"] == pytest.approx(measure["chance"], abs=0.03)


def test_a_table_has_each_class_of_three_and_no_dice():
    study = gpucurve.run(*table(n_classes=3), classifiers="knn", repeats=5, permutations=0)

    measures = study.summary()["classifiers"]["knn"]["measures"]
    assert {name: [*own] for name, own in measures.items()} == {
        name: ["sensitivity", "specificity", "auc"] for name in "012"
    }
    with pytest.raises(gpucurve.InputError, match="Dice needs masks"):
        study.forecast(metric="dice")


def test_an_unknown_metric_is_never_taken_for_another():
    with pytest.raises(gpucurve.InputError, match="Did you mean 'auc'"):
        METRICS["auroc"]
