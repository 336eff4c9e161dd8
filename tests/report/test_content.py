import html
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure

import gpucurve
from gpucurve.cli import COMMANDS, main
from gpucurve.io.tables.sources import dataset_from_arrays
from tests.pilots import table
from tests.report.conftest import MARKUP


def part(folder, name):
    page = (folder / "report.html").read_text("utf-8")
    inside = re.search(rf'<(\w+) id="{name}".*?>(.*?)</\1>', page, re.DOTALL)[2]
    return html.unescape(re.sub("<.*?>", "", inside)).strip()


def test_it_opens_with_the_answer_in_three_paragraphs(saved):
    study = gpucurve.load(saved)
    forecast, plan = study.forecast(), study.plan()

    first, second, third = part(saved, "answer").splitlines()

    assert f"With 200 training patients, the recommended classifier is {study.best()}." in first
    assert f"{forecast.error:.1%} (90% interval {forecast.low:.1%} to {forecast.high:.1%})" in first
    assert f"No sample size is offered for a balanced error of 3.0%. {plan.reason}" in second
    assert f"200 patients would give a balanced error of {plan.assured:.1%} or better" in second
    assert "(p ≤ 0.01)" in third
    assert "new site or scanner" in third


def test_the_methods_give_the_settings_versions_and_citation(saved):
    text = part(saved, "methods")

    for words in (
        "seed 0",
        "values of C",
        "8, 14, 20, 26, 32 and 36 patients",
        "numpy 2.",
        "ISBI 2010",
    ):
        assert words in text


@pytest.mark.parametrize("name", ["curves", "significance", "measures", "embedding"])
def test_figures_are_saved_both_ways(saved, name):
    assert (saved / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert not ElementTree.parse(saved / f"{name}.svg").findall(".//{*}script")


@pytest.mark.parametrize(
    ("protocol", "words"),
    [("resampled", "no evidence of signal"), ("paper", "too few training sizes were significant")],
)
def test_finding_nothing_has_a_report_of_its_own(tmp_path, protocol, words):
    gpucurve.run(*table(shift=0), protocol=protocol, target_error=0.1, output=tmp_path)

    assert words in part(tmp_path, "answer").splitlines()[0]
    assert "recruit" not in part(tmp_path, "answer")
    assert (tmp_path / "significance.svg").exists()


def test_a_loaded_study_saves_the_same_report(saved, tmp_path):
    gpucurve.load(saved).save(tmp_path)

    pages = ((it / "report.html").read_text("utf-8") for it in (saved, tmp_path))
    first, second = (re.sub(r"svg\+xml;base64,[^\"]*", "", page) for page in pages)
    assert first == second


def test_random_labels_are_drawn_around_chance_and_true_ones_below(saved):
    errors = gpucurve.load(saved).summary()["classifiers"]["svm-rbf"]["against_random"]

    assert errors["true"][-1] < errors["low"][-1] < 0.5 < errors["high"][-1]


def test_a_plot_is_a_display_as_in_scikit_learn(saved):
    first, second = Figure().subplots(2)

    display = gpucurve.load(saved).plot(ax=first, linewidth=3)

    assert (display.ax_, display.figure_) == (first, first.figure)
    assert display.lines_["lasso"][0].get_linewidth() == 3
    assert display.plot(second).ax_ is second


def test_studies_and_datasets_show_in_a_notebook(saved):
    dataset = dataset_from_arrays([[1], [2], [3]], ["a", "a", MARKUP])

    assert "90% interval" in gpucurve.load(saved)._repr_html_()
    assert "66.7%" in dataset._repr_html_()
    assert "<img" not in dataset._repr_html_()


def test_the_library_is_silent_and_changes_no_global_state(tmp_path):
    code = f"""
import logging, os, random, signal, sys, matplotlib, numpy as np, scipy.linalg, sklearn.manifold
import threadpoolctl, gpucurve
def state():
    return repr([
        dict(os.environ), dict.copy(matplotlib.rcParams), np.geterr(), np.random.get_state()[1:3],
        random.getstate(), logging.root.handlers, signal.getsignal(signal.SIGINT),
        sorted(map(str, threadpoolctl.threadpool_info())), sklearn.get_config(),
        "matplotlib.pyplot" in sys.modules,
    ])
before = state()
gpucurve.run(np.arange(24).reshape(12, 2) % 7, ["病", "b"] * 6, output={str(tmp_path)!r})
assert state() == before
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)

    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_every_help_has_an_example(command, capsys):
    with pytest.raises(SystemExit):
        main([*command, "--help"])

    assert " ".join(["Example: gpucurve", *command]) in capsys.readouterr().out


@pytest.mark.parametrize("kind", ["mri", "histology"])
def test_an_image_demo_leaves_a_report_and_a_manifest_that_works(
    kind, tmp_path, capsys, few_repeats
):
    assert main(["demo", kind, "-o", str(tmp_path)]) == 0

    page, manifest = (tmp_path / "report.html").read_text("utf-8"), tmp_path / "manifest.csv"
    assert "synthetic" in capsys.readouterr().out
    assert "20 synthetic patients" in page
    assert (tmp_path / "private/audit.html").read_text("utf-8").count("data:image/jpeg") == 20
    assert gpucurve.load(tmp_path).signal
    manifest.write_text(edited := "".join(manifest.read_text().splitlines(keepends=True)[:3]))
    assert len(gpucurve.extract(manifest).case_names) == 2
    assert main(["demo", kind, "-o", str(tmp_path), "--overwrite"]) == 2
    assert manifest.read_text() == edited
