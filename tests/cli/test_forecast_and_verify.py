import json

import pandas as pd
import pytest

import gpucurve
from gpucurve.cli import main
from gpucurve.engines.batch_runner import BatchRunner
from tests.pilots import masks, table


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    options = {"classifiers": "knn,svm-linear", "repeats": 8, "permutations": 19}
    return gpucurve.run(*masks(16, 10, shift=3), output=folder, **options), str(folder)


@pytest.fixture
def cohort(tmp_path):
    X, y = table(150)
    pd.DataFrame(X, columns=list("abcd")).assign(label=y).to_csv(tmp_path / "all.csv", index=False)
    return str(tmp_path / "all.csv")


def test_forecast_answers_new_questions_without_training(saved, capsys, monkeypatch):
    study, folder = saved
    monkeypatch.delattr(BatchRunner, "run")
    options = "--at 90 --target-error 0.2 --power 0.9 --json"

    assert main(["forecast", folder, *options.split()]) == 0

    summary = json.loads(capsys.readouterr().out)
    assert summary == study.summary(at=90, target_error=0.2, power=0.9)
    assert summary["classifiers"]["knn"]["forecast"] == vars(study.forecast("knn", 90))
    assert summary["recruitment"] == vars(study.patients_for(0.2))
    assert summary["validation"] == vars(study.patients_to_show(0.2, 0.9, at=90))
    assert summary["more_rows"] == vars(study.more_rows(study.best(90)))


def test_forecast_says_each_answer_in_words(saved, capsys):
    assert main(["forecast", saved[1], "--at", "90", "--target-error", "0.2"]) == 0

    out = " ".join(capsys.readouterr().out.split())
    for words in (
        "balanced error of 20.0% with 80% assurance",
        "80% power",
        "5 to 10 rows",
        "Dice",
    ):
        assert words in out


@pytest.mark.parametrize(
    ("options", "message"),
    [("--at 0", "at must be"), ("--bound 20", "0.1 for 10%"), ("--power 80", "such as 0.8")],
)
def test_forecast_names_a_bad_option(saved, capsys, options, message):
    assert main(["forecast", saved[1], *options.split()]) == 2

    assert message in capsys.readouterr().err


def test_verify_measures_what_a_study_of_the_whole_cohort_does(cohort, tmp_path, capsys):
    command = ["verify", cohort, "--pilot=20", "--at=100", "--pilots=3", "--repeats=10", "-o"]

    assert main([*command, str(tmp_path)]) == 0

    summary = json.loads((tmp_path / "verification.json").read_text())
    whole = gpucurve.run(cohort, sizes=summary["sizes"], repeats=10, permutations=0)
    lasso = summary["classifiers"]["lasso"]
    assert summary["sizes"][-1] == 100
    assert lasso["measured"] == whole.curves["lasso"].mean_error.tolist()
    assert len({forecast["error"] for forecast in lasso["forecasts"]}) == 3
    assert f"{lasso['measured'][-1]:.1%}" in capsys.readouterr().out
    assert (tmp_path / "verification.png").exists()
    assert main([*command, str(tmp_path)]) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_verify_draws_whole_patients_and_survives_the_papers_refusals():
    data = masks(30, 6, shift=0, between=0, prevalence=0.5)

    check = gpucurve.verify(*data, pilot=8, at=20, pilots=2, protocol="paper", repeats=5)

    assert [(it.record.n_patients, it.record.n_rows) for it in check.studies] == [(8, 48)] * 2
    assert "no forecast to verify" in check.summary()["headline"]
    assert len(check.plot().axes) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pilot": 20, "at": 149}, "`at` up to 145"),
        ({"pilot": 20, "at": 20}, "larger than the pilot"),
        ({"pilot": 3, "at": 20}, "at least 6"),
        ({"pilot": 8, "at": 50}, "larger pilots"),
        ({"pilot": 20, "at": 50, "repeat": 3}, "no option 'repeat'"),
    ],
)
def test_verify_names_bad_input(options, message):
    with pytest.raises(gpucurve.InputError, match=message):
        gpucurve.verify(*table(150, n_classes=3), **options)
