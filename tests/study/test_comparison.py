import json

import numpy as np
import pandas as pd
import pytest

import gpucurve
from gpucurve.cli import main
from tests.formats.test_stored import V1
from tests.pilots import table

PLAIN = {"classifiers": "logistic:C=1", "repeats": 30, "permutations": 0, "workers": 1}


def frame_of(X, y, ids="Smith{:03}"):
    columns = [f"feature {it}" for it in range(X.shape[1])]
    return pd.DataFrame(X, columns=columns).assign(
        label=y, patient=[*map(ids.format, range(len(y)))]
    )


@pytest.fixture(scope="module")
def pair():
    X, y = table(60, shift=2)
    noise = np.random.default_rng(1).normal(size=X.shape)
    return frame_of(X, y), frame_of(X + 3.5 * noise, y)


@pytest.fixture(scope="module")
def studies(pair):
    return [gpucurve.run(frame, **PLAIN) for frame in pair]


@pytest.mark.parametrize(("metric", "sign"), [("auc", 1), ("balanced_error", -1)])
def test_the_difference_is_the_firsts_less_the_seconds(studies, metric, sign):
    found, swapped = (
        gpucurve.compare(*it, at=150, metric=metric) for it in (studies, studies[::-1])
    )

    a, b = (study.forecast(at=150, metric=metric).value for study in studies)
    assert found.difference == pytest.approx(a - b)
    assert min(sign * found.low, sign * found.high, sign * found.measured.difference) > 0
    assert (swapped.low, swapped.high) == pytest.approx((-found.high, -found.low))
    assert found.summary()["headline"].startswith("A is expected to be better")
    assert swapped.summary()["headline"].startswith("B is expected to be better")
    assert found.patients_to_match < 150 < (swapped.patients_to_match or np.inf)
    assert found.patients_to_match == 12
    assert "only 12 patients, the fewest that were measured" in found.summary()["headline"]


def test_a_study_matches_itself_with_as_many_patients(studies):
    found = gpucurve.compare(studies[1], studies[1], at=100)

    assert vars(found.measured) == {"difference": 0, "low": 0, "high": 0}
    assert found.low < found.difference == 0 < found.high
    assert found.found.match.low <= found.patients_to_match <= 100
    matching = studies[1].forecast(at=found.patients_to_match)
    assert matching.value == pytest.approx(studies[1].forecast(at=100).value)


def test_patients_are_paired_whatever_their_order_and_spelling(pair, studies):
    ids = [f"smith-{it}" for it in range(60)]
    shuffled = pair[1].assign(patient=ids).sample(frac=1, random_state=0)

    found = gpucurve.compare(studies[1], gpucurve.run(shuffled, **PLAIN | {"repeats": 300}))

    apart = gpucurve.compare(*studies).measured
    assert found.measured.high - found.measured.low < 0.4 * (apart.high - apart.low)


def test_it_is_said_if_the_studies_score_different_rows(pair, studies):
    twice = gpucurve.run(pd.concat([pair[1]] * 2), **PLAIN | {"repeats": 3})

    assert "60 rows and B on 120" in gpucurve.compare(studies[0], twice).summary()["headline"]


def test_equally_good_features_seldom_differ_and_pairing_narrows_the_interval():
    excluded, narrower = [], []
    for seed in range(40):
        X, y = table(30, shift=0.9, seed=seed)
        noises = np.random.default_rng(seed + 100).normal(size=(2, *X.shape))
        a, b = (gpucurve.run(frame_of(X + it / 2, y), **PLAIN | {"repeats": 10}) for it in noises)
        found = gpucurve.compare(a, b)
        excluded.append([not it.low <= 0 <= it.high for it in (found, found.measured)])
        widths = [it.forecast().high - it.forecast().low for it in (a, b)]
        narrower.append(found.high - found.low < np.hypot(*widths))

    assert np.mean(excluded, axis=0).max() <= 0.12
    assert np.mean(narrower) > 0.9


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda it: it[:-1], "the first has 60 and the second 59"),
        (lambda it: it.assign(patient="B" + it["patient"]), "their IDs differ"),
        (
            lambda it: it.assign(label=it["label"][::-1].to_numpy()),
            "60 of the 60 have another class",
        ),
        (lambda it: it.assign(label=it["label"] + 1), "different classes"),
    ],
)
def test_studies_of_other_patients_are_refused(pair, studies, change, words):
    with pytest.raises(gpucurve.InputError, match=words):
        gpucurve.compare(studies[0], gpucurve.run(change(pair[1]), **PLAIN))


def test_rows_without_ids_must_be_in_the_same_order():
    X, y = table(30)
    order = np.random.default_rng(0).permutation(30)
    a, b = gpucurve.run(X, y, **PLAIN), gpucurve.run(X[order], y[order], **PLAIN)

    assert "in the order of the rows" in gpucurve.compare(a, a).summary()["headline"]
    with pytest.raises(gpucurve.InputError, match="column of patient IDs"):
        gpucurve.compare(a, b)


def test_what_cannot_be_compared_gets_a_reason(pair, studies):
    for other, words in (
        (V1 / "study.h5", "0.1"),
        (V1 / "knn.h5", "not a study"),
        (gpucurve.run(pair[1], sizes=[5, 6, 7], **PLAIN), "no training size in common"),
    ):
        with pytest.raises(gpucurve.InputError, match=words):
            gpucurve.compare(studies[0], other)


def test_the_command_writes_files_that_name_nobody(studies, tmp_path, capsys):
    for name, study in zip("ab", studies, strict=True):
        study.save(tmp_path / name)
    command = ["compare", *(str(tmp_path / it) for it in "ab"), "--metric=auc", "-o", str(tmp_path)]

    assert main(command) == 0

    expected = gpucurve.compare(*studies, metric="auc")
    assert json.loads((tmp_path / "comparison.json").read_text()) == expected.summary()
    assert f"{expected.difference:.3f}" in capsys.readouterr().out
    assert "paired by patient" in (tmp_path / "comparison.html").read_text("utf-8")
    for path in (*tmp_path.glob("comparison.*"), tmp_path / "a" / "study.h5"):
        assert b"smith" not in path.read_bytes().lower()
        assert str(tmp_path).encode() not in path.read_bytes()
    assert main(command) == 2
