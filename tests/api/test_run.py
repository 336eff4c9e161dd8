import json

import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import gpucurve
from tests.pilots import batches_of, design_of, look_alikes, table

QUICK = {"repeats": 6, "permutations": 3}


def errors_of(study):
    return study.to_frame().mean_error.to_numpy()


def test_the_default_study_of_40():
    summary = json.loads(
        json.dumps(gpucurve.run(*table(40, 30, shift=3)).summary(), allow_nan=False)
    )

    expected = {
        "protocol": "resampled", "metric": "balanced_error", "engine": "cpu", "n_patients": 40,
        "n_rows": 40, "n_features": 30, "at": 200, "signal": True,
    }  # fmt: skip
    assert {key: summary[key] for key in expected} == expected
    assert list(summary["classifiers"]) == ["svm-rbf", "logistic", "lasso"]
    forecasts = {name: curve["forecast"] for name, curve in summary["classifiers"].items()}
    assert summary["best"] == min(forecasts, key=lambda name: forecasts[name]["error"])
    assert all(0 <= it["low"] <= it["error"] <= it["high"] <= 1 for it in forecasts.values())


def test_a_measured_point_is_what_a_plain_pipeline_gives():
    X, y = table(31, n_classes=3)
    X[:, 0] = X[:, 0] * 1e3 + 1e9
    design = design_of(X, y, repeats=6)
    rows, labels = design.pilot.features, design.pilot.labels
    model = make_pipeline(StandardScaler(), SVC(class_weight="balanced"))
    is_wrong = {}
    for train, test, *_ in batches_of(design, 25):
        for row, predicted in zip(
            test, model.fit(rows[train], labels[train]).predict(rows[test]), strict=True
        ):
            is_wrong.setdefault(row, []).append(predicted != labels[row])

    curve = gpucurve.run(X, y, classifiers="svm-rbf", **QUICK).curves["svm-rbf"]

    by_patient = pd.Series({row: np.mean(own) for row, own in is_wrong.items()})
    expected = by_patient.groupby(labels[by_patient.index]).mean().mean()
    assert curve.mean_error[curve.sizes == 25] == pytest.approx(expected)


@pytest.mark.parametrize("protocol", ["resampled", "paper"])
def test_the_same_seed_gives_the_same_study_with_1_or_2_workers(protocol):
    X, y = table(300)
    options = {
        "patients": np.arange(300) // 20,
        "classifiers": "all",
        "protocol": protocol,
        **QUICK,
    }

    one, two, other = (
        gpucurve.run(X, y, workers=workers, seed=seed, **options)
        for workers, seed in [(1, 0), (2, 0), (2, 1)]
    )

    np.testing.assert_array_equal(one.record.mistakes.missed, two.record.mistakes.missed)
    assert one.summary() == two.summary() != other.summary()


@pytest.mark.parametrize("protocol", ["resampled", "paper"])
def test_look_alike_rows_do_not_leak_coin_toss_labels(protocol):
    options = {"protocol": protocol, "repeats": 10, "permutations": 0}
    options["classifiers"] = "svm-rbf,logistic,lasso,knn,c45"
    pilots = [look_alikes(32, 8, seed) for seed in range(8)]

    by_patient = np.mean([errors_of(gpucurve.run(*pilot, **options)) for pilot in pilots])
    by_row = gpucurve.run(*pilots[0][:2], patient="none", **options).curves["knn"].mean_error[-1]

    assert by_patient == pytest.approx(0.5, abs=0.05)
    assert by_row < 0.05


@pytest.mark.parametrize("metric", ["balanced_error", "error"])
@pytest.mark.parametrize("protocol", ["resampled", "paper"])
def test_the_sklearn_engine_runs_the_same_batches(metric, protocol):
    X, y = table(200, n_classes=3)
    patients = np.random.default_rng(0).integers(14, size=200)
    options = {"protocol": protocol, "metric": metric, "rows_per_patient": 7, **QUICK}
    options["classifiers"] = "svm-linear,svm-rbf,knn,c45"

    ours, theirs = (gpucurve.run(X, y, patients, engine=e, **options) for e in ("cpu", "sklearn"))

    np.testing.assert_allclose(errors_of(ours), errors_of(theirs), atol=0.005)
    ran = {name: it["engines"][0]["engine"] for name, it in theirs.summary()["classifiers"].items()}
    assert ran == {"svm-linear": "sklearn", "svm-rbf": "sklearn", "knn": "sklearn", "c45": "cpu"}


def test_users_estimators_are_copied_and_named():
    own = SVC(kernel="linear")
    classifiers = ["svm-linear", own, SVC(), {"logistic": make_pipeline(LogisticRegression())}]

    study = gpucurve.run(*table(), classifiers=classifiers, **QUICK)

    assert list(study.curves) == ["svm-linear", "SVC", "SVC-2", "logistic"]
    np.testing.assert_allclose(*(study.curves[name].mean_error for name in ("svm-linear", "SVC")))
    assert study.forecast("logistic", 200).error < 0.4
    assert not hasattr(own, "support_")


def test_the_error_describes_all_the_rows_not_the_sample():
    y = np.tile(np.arange(1000) < 50, 8)
    X = np.random.default_rng(0).normal(size=(8000, 1))

    study = gpucurve.run(
        X, y, np.arange(8000) // 1000, classifiers="svm-linear", metric="error", **QUICK
    )

    np.testing.assert_allclose(errors_of(study), 0.05)  # it learns to say "no lesion"


def test_a_table_sorted_by_label_gives_the_shuffled_ones_curves():
    X, y = table(60, 2)
    X, order = X.round(), np.argsort(y)

    shuffled, ordered = (
        gpucurve.run(X[at], y[at], repeats=400, permutations=0) for at in (slice(None), order)
    )

    np.testing.assert_allclose(errors_of(shuffled), errors_of(ordered), atol=0.025)


def test_gaps_constants_huge_values_and_one_class_subsets():
    X, y = table(12, 3, shift=4)
    X = np.column_stack([X * 1e9, np.ones(12), np.full(12, np.nan)])
    X[0, 2], X[1, 2] = np.nan, np.inf

    study = gpucurve.run(X, y, classifiers="all", sizes=[1, 2, 10], repeats=10, permutations=3)

    assert np.isfinite(errors_of(study)).all()
    assert all(curve.mean_error[-1] < 0.25 for curve in study.curves.values())


@pytest.mark.parametrize(("permutations", "signal"), [(0, None), (18, None), (19, True)])
def test_signal_takes_19_permutations(permutations, signal):
    assert gpucurve.run(*table(shift=3), permutations=permutations).summary()["signal"] is signal


def test_no_signal_still_has_a_forecast_under_a_warning_headline():
    summary = gpucurve.run(*table(shift=0)).summary()

    assert summary["signal"] is False
    assert "no evidence of signal" in summary["headline"]
    assert summary["classifiers"][summary["best"]]["forecast"]["high"] >= 0.5


def test_arrays_a_frame_and_a_file_give_one_study(tmp_path):
    X, y = table()
    patients = [f"P{row // 2:02}" for row in range(30)]
    frame = pd.DataFrame(X, columns=list("abcd")).assign(label=y, PatientID=patients)
    frame.to_csv(tmp_path / "pilot.csv", index=False)

    expected = errors_of(gpucurve.run(X, y, patients, **QUICK))

    for source in (frame, tmp_path / "pilot.csv"):
        np.testing.assert_array_equal(errors_of(gpucurve.run(source, **QUICK)), expected)


def test_a_saved_study_opens_whole_and_is_not_replaced_by_another(tmp_path):
    study = gpucurve.run(*table(), output=tmp_path, **QUICK)

    assert gpucurve.load(tmp_path).summary() == study.summary()
    assert json.loads((tmp_path / "summary.json").read_text()) == study.summary()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "curves.csv"), study.to_frame())
    with pytest.raises(gpucurve.InputError, match="overwrite"):
        gpucurve.run(*table(seed=1), output=tmp_path, **QUICK)
    assert gpucurve.load(tmp_path / "study.h5").summary() == study.summary()


def test_the_figure_has_the_measured_points_and_reaches_the_target():
    from matplotlib.figure import Figure

    study = gpucurve.run(*table(), classifiers="knn", **QUICK)

    ax, curve = study.plot(Figure().subplots()).ax_, study.curves["knn"]

    points = np.column_stack([curve.sizes, curve.mean_error])
    assert any(np.array_equal(it.get_offsets(), points) for it in ax.collections)
    ends = [tuple(line.get_xydata()[-1]) for line in ax.lines[:2]]
    assert pytest.approx((200, study.forecast("knn", 200).error)) in ends


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (table(5), {}, "5 patients.*at least 6"),
        ((table(9)[0], [0] * 7 + [1] * 2), {}, "'1' is found in only 2"),
        ((table(9)[0], [0] * 9), {}, "2 to 64 classes"),
        (table(), {"sizes": [5, 10, 30]}, "up to 29"),
        (table(), {"sizes": [5, 10, 25], "protocol": "paper"}, "up to 22"),
        (table(), {"sizes": "5,10"}, "at least 3"),
        (table(), {"sizes": "5,10,many"}, "'many'"),
        (table(), {"repeats": 0}, "repeats"),
        (table(), {"repeats": 10_000, "permutations": 10_000}, "Lower `repeats`"),
        (table(), {"target_error": 10}, "0.1 for 10%"),
        (table(), {"metric": "balanced"}, "Did you mean 'balanced_error'"),
        (table(), {"unit": "pixel"}, "`unit` does not apply to arrays"),
        (table(), {"repeat": 3}, "no option 'repeat'. Did you mean 'repeats'"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(gpucurve.InputError, match=message):
        gpucurve.run(*data, **options)


def test_estimators_run_on_one_thread_and_the_limits_are_put_back():
    def threads():
        return {it["num_threads"] for it in threadpoolctl.threadpool_info()}

    seen = set()
    spy = make_pipeline(FunctionTransformer(lambda X: (seen.update(threads()), X)[1]), SVC())
    with threadpoolctl.threadpool_limits(2):
        gpucurve.run(*table(), classifiers=spy, repeats=1, permutations=0, workers=2)
        assert 2 in threads()

    assert seen == {1}
