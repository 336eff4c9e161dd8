"""From a forecast to a number of patients."""

import json
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpucurve
from gpucurve import PowerLaw
from gpucurve.curves import choice, planning
from gpucurve.curves.curve import Outline
from gpucurve.curves.evidence import to_arcsine
from gpucurve.curves.forecast import GRID
from tests.pilots import masks, table

PLAIN = {"repeats": 20, "permutations": 0, "workers": 1}
SIZES = range(10, 2001)


def outline(a, alpha, b, reach=0.06, contrast=0.02):
    reaches = np.full(len(GRID), reach)
    return Outline(
        grid=GRID, centre=to_arcsine(PowerLaw(a=a, alpha=alpha, b=b).error_at(GRID)), below=reaches,
        above=reaches, tails=(1, 0.8), contrast=np.full(len(GRID), contrast), farthest=400, worst=1,
    )  # fmt: skip


def normals(bayes_error, seed, n_patients=30, n_features=5):
    labels, X = (
        np.arange(n_patients) % 2,
        np.random.default_rng(seed).normal(size=(n_patients, n_features)),
    )
    return X - labels[:, None] * 2 * NormalDist().inv_cdf(bayes_error) / n_features**0.5, labels


@given(
    st.floats(0.1, 1),
    st.floats(0.2, 1),
    st.floats(0, 0.3),
    st.floats(0.02, 0.4),
    st.floats(0.05, 0.95),
)
def test_the_planned_size_is_where_the_chance_passes_the_assurance(a, alpha, b, target, assurance):
    one = outline(a, alpha, b)

    size = planning.first_size(one, target, assurance, SIZES)

    if size:
        assert one.chance_of(target, size) >= assurance - 1e-6
    if size != SIZES[0]:
        assert one.chance_of(target, size - 1 if size else SIZES[-1]) <= assurance + 1e-6


@pytest.mark.parametrize(
    ("target", "patients", "verdict"),
    [
        (0.201, 99, "reachable"),
        (0.1399, 629, "likely"),
        (0.11, None, "unlikely"),
        (0.03, None, "not reachable with these features"),
    ],
)
def test_the_verdict_on_a_target(target, patients, verdict):
    found = planning.recruitment("good", outline(1, 0.5, 0.1), target, SIZES)

    assert (found.patients, found.verdict) == (patients, verdict)


def test_the_probability_of_being_best_is_that_of_a_simulation():
    outlines = {str(b): outline(1, 0.5, b) for b in (0.1, 0.11, 0.14)}
    draws = to_arcsine(np.array([0.2, 0.21, 0.24])) - np.random.default_rng(0).gumbel(
        0, 0.02, (100_000, 3)
    )

    found = choice.probability_best(outlines, 100)

    expected = (1 - choice.SURPRISE) * np.bincount(draws.argmin(axis=1)) / 1e5 + choice.SURPRISE / 3
    assert [*found.values()] == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize(("scale", "has_range"), [(0.005, True), (0.1, False)])
@pytest.mark.parametrize("order", [1, -1])
def test_a_crossover_has_a_range_only_if_each_curve_clearly_leads(scale, has_range, order):
    pairs = [
        ("late", outline(1, 0.5, 0.05, contrast=scale)),
        ("early", outline(0.2, 0.5, 0.151, contrast=scale)),
    ]

    [cross] = choice.crossovers(dict(pairs[::order]), range(10, 40), horizon=400)

    assert (cross.size, cross.better, cross.worse, cross.verdict) == (
        63,
        "late",
        "early",
        "cannot tell",
    )
    assert bool(cross.low and cross.high and 10 < cross.low < 63 < cross.high < 400) == has_range


@pytest.fixture(scope="module")
def clear():
    X, y = table(60, 12, shift=1.6)
    return gpucurve.run(X[y.argsort()][15:], np.sort(y)[15:], metric="auc", **PLAIN)


def test_a_plan_adds_up(clear):
    target = clear.assured(at=100)

    plan = clear.plan(target - 1e-9, dropout=0.2)

    assert (plan.classifier, plan.metric, plan.training) == (clear.best(), "auc", 100)
    assert clear.chance_of_reaching(target, 100, plan.classifier, metric="auc") == pytest.approx(
        0.8
    )
    assert (
        plan.test
        == clear.patients_to_show(plan.target, at=100, classifier=plan.classifier).patients
    )
    assert (plan.total - 1) * 0.8 < plan.training + plan.test <= plan.total * 0.8 + 1e-9
    assert [it.training for it in plan.classes.values()] == [33, 67]
    assert sum(it.total for it in plan.classes.values()) == plan.total


def test_more_assurance_never_takes_fewer_patients(clear):
    sizes = [clear.plan(clear.assured(at=100), assurance=it).training for it in (0.5, 0.7, 0.8)]

    assert sizes == sorted(sizes)
    assert sizes[0] < sizes[-1]


def test_a_bound_may_be_chance_but_no_worse(clear):
    assert "97.5% assurance" in clear.summary(target=0.7, bound=0.5, assurance=0.975)["headline"]
    with pytest.raises(gpucurve.InputError, match="worse than ignoring the features"):
        clear.plan(0.7, bound=0.2)


def test_the_plan_is_in_the_summary_the_headline_and_the_methods(clear):
    from gpucurve.report.text.methods import methods
    from gpucurve.study.summarise import summarise

    plan, summary = clear.plan(0.8, dropout=0.1), clear.summary(target=0.8, dropout=0.1)

    json.dumps(summary, allow_nan=False)
    assert summary["patients_for_target"] == summary["plan"]["training"] == plan.training
    for text in (summary["headline"], methods(summarise(clear, target=0.8, dropout=0.1))):
        for words in (
            "AUC of 0.800",
            "80%",
            f"{plan.training} patients",
            f"{plan.total:,}",
            "10% dropout",
        ):
            assert words in text


def test_with_no_number_it_says_what_is_assured_and_what_a_larger_pilot_would_give(clear):
    plan = clear.plan(0.9999)

    assert plan.training is plan.test is plan.total is None
    assert "No number of patients up to 900" in plan.reason
    assert clear.forecast().low < plan.assured < clear.forecast().value
    assert 0.5 * plan.width < plan.width_with_double_pilot < plan.width


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": 0.8}, "no better than ignoring the features.*metric='auc'.*target=0.2"),
        ({"target": 0.1, "metric": "auc"}, "If you mean an error"),
        ({"target": 80, "metric": "auc"}, "between 0 and 1"),
        ({"target_error": 0.1, "metric": "auc"}, "with `target`"),
        ({"target": 0.1, "target_error": 0.1}, "not both"),
        ({"bound": 0.8}, "balanced error of 80.0%, which is worse than ignoring"),
        ({"bound": 0.2, "metric": "auc"}, "AUC of 0.200, which is worse than ignoring"),
        ({"assurance": 0.9999}, "at most 0.999"),
        ({"metric": "dice"}, "Dice needs masks"),
    ],
)
def test_a_target_on_the_wrong_scale_is_questioned_before_training(options, message):
    with pytest.raises(gpucurve.InputError, match=message):
        gpucurve.run(*table(), progress=pytest.fail, **options)


def test_any_study_answers_in_every_metric_that_applies():
    data, options = masks(16, 40, shift=3), {"rows_per_patient": 10, **PLAIN}
    by_error, by_dice = (
        gpucurve.run(*data, **options),
        gpucurve.run(*data, metric="dice", **options),
    )

    assert by_error.metrics == ["balanced_error", "error", "auc", "dice"]
    assert by_error.forecast(metric="dice") == by_dice.forecast()
    assert by_error.plan(0.5, metric="dice") == by_dice.plan(0.5)
    assert by_dice.forecast().error is None
    assert by_dice.summary(target_error=0.2)["metric"] == "balanced_error"


@pytest.mark.parametrize(
    ("bayes_error", "target", "least", "most"),
    [(0.38, 0.3, 0, 3), (0.3, 0.25, 0, 6), (0.08, 0.25, 54, 60)],
)
def test_only_a_clear_signal_gets_a_number(bayes_error, target, least, most):
    studies = (gpucurve.run(*normals(bayes_error, seed), **PLAIN) for seed in range(60))

    assert least <= sum(bool(study.plan(target).training) for study in studies) <= most


def test_without_signal_no_sample_size_is_offered():
    study = gpucurve.run(*table(shift=0), target_error=0.45, repeats=10)

    summary = study.summary()
    assert study.signal is False
    assert study.patients_for(0.45) is study.patients_to_show(0.6) is None
    assert summary["patients_for_target"] is summary["recruitment"] is None
    assert "no evidence of signal" in summary["headline"]
    assert "No sample size is offered" in summary["headline"]


def test_where_the_paper_has_no_curve_there_is_no_plan():
    study = gpucurve.run(*table(shift=0), protocol="paper", repeats=10, target_error=0.2)

    assert study.patients_for(0.2) is study.chance_of_reaching(0.2) is study.plan().training is None
    assert (study.probability_best(), study.crossovers()) == ({}, [])
    assert "no forecast" in study.summary()["headline"]


def test_nothing_is_promised_below_the_smallest_measured_size():
    study = gpucurve.run(*table(300, shift=3), permutations=0, repeats=5, target_error=0.2)

    assert study.plan().training == study.patients_for(0.2).low == 60
    assert "on 60 patients, the fewest that were measured" in study.summary()["headline"]
    assert study.forecast(at=4).high >= 0.5 > study.forecast(at=60).high
    assert study.forecast(at=10).error < 0.2
    assert "No size below 60 was measured" in " ".join(study.cautions(4))
