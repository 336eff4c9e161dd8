import json
import re

import numpy as np
import pandas as pd
import PIL.Image
import pytest

import gpucurve
from gpucurve.cli import main
from tests.pilots import table


@pytest.fixture
def pilot(tmp_path):
    X, y = table()
    frame = pd.DataFrame(X, columns=list("abcd")).assign(grade=np.array(["[red]", "=high"])[y])
    frame.to_csv(tmp_path / "pilot.csv", index=False)
    return tmp_path / "pilot.csv"


def test_run_prints_a_table_and_saves_the_study(pilot, tmp_path, capsys):
    out = tmp_path / "new" / "study"

    assert main(["run", str(pilot), "--label", "grade", "--at", "90", "-o", str(out)]) == 0

    summary = json.loads((out / "summary.json").read_text())
    forecast = summary["classifiers"]["lasso"]["forecast"]["error"]
    assert re.search(rf"lasso .* {forecast:.1%}", capsys.readouterr().out)
    assert summary == gpucurve.run(pilot, label="grade", at=90).summary()
    assert {"study.h5", "curves.csv", "curves.png", "curves.svg"} <= {
        it.name for it in out.iterdir()
    }


def test_json_is_alone_on_standard_output(pilot, capsys):
    options = "--label grade --json --classifiers knn:k=5,tree --sizes 5,9,20 --protocol paper"

    assert main(["run", str(pilot), *options.split()]) == 0

    summary = json.loads(capsys.readouterr().out)
    assert list(summary["classifiers"]) == ["knn:k=5", "tree"]
    assert (summary["protocol"], summary["sizes"]) == ("paper", [5, 9, 20])


@pytest.mark.parametrize(
    ("options", "message"),
    [("--label grad", "grade"), ("--label grade --classifiers svm", "svm-rbf"), ("", "--label")],
)
def test_bad_input_exits_with_2_and_one_message(pilot, capsys, options, message):
    assert main(["run", str(pilot), *options.split()]) == 2

    out, err = capsys.readouterr()
    assert out == ""
    assert message in err
    assert err.count("gpucurve:") == 1


@pytest.mark.parametrize(
    ("unit", "suffix"), [("pixel", "tif"), ("region", "jpg"), ("region", "png")]
)
def test_from_image_files_to_a_forecast(tmp_path, unit, suffix):
    rng, lines = np.random.default_rng(0), ["patient,image,mask"]
    for case in range(8):
        lesion = np.indices((90, 90))[case % 2] < 30
        image = rng.normal(90 + 50 * lesion, 10 + 15 * lesion).clip(20, 250).astype(np.uint8)
        PIL.Image.fromarray(image).save(tmp_path / f"{case}.{suffix}")
        PIL.Image.fromarray(lesion).save(tmp_path / f"{case}_mask.png")
        lines.append(f"P{case},{case}.{suffix},{case}_mask.png")
    (manifest := tmp_path / "cases.csv").write_text("\n".join(lines))
    out = tmp_path / "study"

    assert main(["run", str(manifest), "--unit", unit, "--repeats", "4", "-o", str(out)]) == 0

    study = gpucurve.load(out)
    assert study.signal
    assert study.curves["svm-rbf"].mean_error[-1] < 0.1
    assert f"{unit}s each" in study.summary()["headline"]
    again = gpucurve.run(out / "cohort.h5", repeats=4)
    np.testing.assert_array_equal(again.record.counts.confusion, study.record.counts.confusion)


def test_the_demo_shows_the_forecast_beside_the_truth(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    assert main(["demo"]) == 0

    out = capsys.readouterr().out
    row = next(line for line in out.splitlines() if line.split()[:1] == ["svm-rbf"])
    assert "40 patients" in out
    assert (tmp_path / "gpucurve-demo-table" / "report.html").exists()
    assert 2 < float(row.split()[-1].rstrip("%")) < 6  # the known error at 200 patients


def test_a_mistyped_option_gets_the_nearest(pilot, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["run", str(pilot), "--clasifiers", "knn"])

    assert "Did you mean '--classifiers'" in capsys.readouterr().err
