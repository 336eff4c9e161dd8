import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpucurve
from gpucurve import PowerLaw
from gpucurve.curves import planning
from gpucurve.curves.evidence import to_arcsine
from gpucurve.curves.forecast import GRID, Curve
from tests.pilots import table


def curve(a, alpha, b, scale=0.02):
    sizes, scales = np.array([10, 20, 40]), np.full(len(GRID), scale)
    law = PowerLaw(a=a, alpha=alpha, b=b)
    errors = law.error_at(sizes)
    return Curve(
        sizes=sizes, mean_error=errors, training_error=errors, p_value=sizes * np.nan,
        fitted=sizes > 0, power_law=law, below=scales, above=scales, contrast=scales,
    )  # fmt: skip


@given(st.floats(0.1, 1), st.floats(0.2, 1), st.floats(0, 0.3), st.floats(0.02, 0.4))
def test_the_range_of_patients_is_where_the_chance_passes_5_50_and_95_percent(a, alpha, b, target):
    one = curve(a, alpha, b)

    plan = planning.recruitment({"one": one}, target, horizon=2000)

    for size, level in ((plan.low, 0.05), (plan.patients, 0.5), (plan.high, 0.95)):
        if size:
            assert one.chance_of(target, size) >= level - 0.005
        if size != 10:
            assert one.chance_of(target, size - 1 if size else 2000) <= level + 0.005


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
    plan = planning.recruitment(
        {"poor": curve(1, 0.5, 0.3), "good": curve(1, 0.5, 0.1)}, target, 2000
    )

    assert (plan.classifier, plan.patients, plan.verdict) == ("good", patients, verdict)


def test_the_probability_of_being_best_is_that_of_a_simulation():
    curves = {str(b): curve(1, 0.5, b) for b in (0.1, 0.11, 0.14)}
    centres = to_arcsine(np.array([0.2, 0.21, 0.24]))
    draws = np.random.default_rng(0).logistic(centres, 0.02, (100_000, 3))

    found = planning.probability_best(curves, 100)

    assert [*found.values()] == pytest.approx(np.bincount(draws.argmin(axis=1)) / 1e5, abs=0.006)


@pytest.mark.parametrize(("scale", "verdict"), [(0.005, "clear"), (0.1, "cannot tell")])
@pytest.mark.parametrize("order", [1, -1])
def test_a_crossover_is_clear_only_if_each_curve_clearly_leads_on_its_side(scale, verdict, order):
    pairs = [("late", curve(1, 0.5, 0.05, scale)), ("early", curve(0.2, 0.5, 0.151, scale))]

    [cross] = planning.crossovers(dict(pairs[::order]), horizon=400)

    assert (cross.size, cross.better, cross.worse, cross.verdict) == (63, "late", "early", verdict)
    assert verdict != "clear" or 10 < cross.low < 63 < cross.high < 400


def test_without_signal_no_sample_size_is_offered():
    study = gpucurve.run(*table(shift=0), target_error=0.45, repeats=10)

    summary = study.summary()
    assert study.signal is False
    assert study.patients_for(0.45) is study.patients_to_show(0.6) is None
    assert summary["patients_for_target"] is summary["recruitment"] is None
    assert "no evidence of signal" in summary["headline"]
    assert "45.0%" not in summary["headline"]


def test_a_weak_signal_does_not_reach_a_tiny_error():
    summary = gpucurve.run(*table(100, 2, shift=0.6), target_error=0.01, repeats=10).summary()

    assert "1.0% is not reachable with these features" in summary["headline"]


def test_where_the_paper_has_no_curve_there_is_no_plan():
    study = gpucurve.run(*table(shift=0), protocol="paper", repeats=10, target_error=0.2)

    assert study.patients_for(0.2) is study.chance_of_reaching(0.2) is None
    assert (study.probability_best(), study.crossovers()) == ({}, [])
    assert "no forecast" in study.summary()["headline"]


def test_nothing_is_promised_below_the_smallest_measured_size():
    study = gpucurve.run(*table(300, shift=3), permutations=0, repeats=5, target_error=0.2)

    assert study.patients_for(0.2).patients == study.patients_for(0.2).low == 60
    assert "already with 60 patients, the fewest that were measured" in study.summary()["headline"]
    assert study.forecast(at=4).high >= 0.5 > study.forecast(at=60).high
    assert "No size below 60 was measured" in " ".join(study.cautions(4))
