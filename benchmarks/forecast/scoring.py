"""Forecast every pilot from a prior that never saw its family, and compare with the truth."""

import functools

import numpy as np
import pandas as pd

from benchmarks.forecast.fitting import Trainer, cases_of
from gpucurve.curves.backtested_range import HORIZON, PILOTS_AHEAD
from gpucurve.curves.forecast import curves_from
from gpucurve.curves.planning import crossovers, probability_best, recruitment
from gpucurve.curves.power_law import fit_power_law
from gpucurve.curves.prior import PROBES

IMAGE_TARGET = 80


class HeldOut:
    """Forecasts tasks from priors that are fitted, and calibrated, without their families."""

    def __init__(self, training):
        trainer = functools.cache(lambda way: Trainer(cases_of(training, way)))
        self._prior = functools.cache(lambda way, family: trainer(way).prior(without=family))

    def pairs(self, tasks, way):
        """Return each pilot's case, with its curves by classifier."""
        return [
            (case, curves_of(case, self._prior(way, case.task.family)))
            for case in cases_of(tasks, way)
        ]


def curves_of(case, prior):
    curves = curves_from(case.own, case.probes, case.kinds, case.test, prior)
    return dict(zip(case.task.classifiers, curves, strict=False))


def targets(case):
    """Yield each size to score at, and the classifiers' true errors there."""
    is_image = case.task.scored and case.task.group == "images"
    sizes, truth = case.beyond(*PILOTS_AHEAD)
    for size, errors in zip(sizes, truth.T, strict=True):
        if size == IMAGE_TARGET or not is_image:
            yield size, dict(zip(case.task.classifiers, errors, strict=False))


def forecasts(pairs):
    """Return a row for each pilot, target and classifier."""
    rows = []
    for number, (case, curves) in enumerate(pairs):
        defaults = {probe.name: curves[probe.name] for probe in PROBES}
        n_tests = case.run.counts.times_tested.sum(axis=1)
        weighted = {
            name: fit_power_law(c.sizes, c.mean_error, weights=c.sizes * n_tests**0.5)
            for name, c in defaults.items()
            if case.way == "probed" and case.task.scored
        }
        for size, truth in targets(case):
            chances = probability_best(defaults, size)
            for name, curve in curves.items():
                forecast = curve.forecast(size)
                rows.append(
                    _place(case, number)
                    | vars(forecast)
                    | {
                        "size": size,
                        "classifier": name,
                        "is_default": name in defaults,
                        "truth": truth[name],
                        "chance": case.own.chance,
                        "last": curve.mean_error[-1],
                        "weighted": weighted[name].error_at(size) if name in weighted else np.nan,
                        "probability_best": chances.get(name),
                        "misfit": abs(
                            curve.power_law.error_at(curve.sizes) - curve.mean_error
                        ).mean(),
                    }
                )
    return pd.DataFrame(rows)


def plans(pairs):
    """Ask for the patients that reach an error which is truly reached at a known size."""
    rows = []
    for number, (case, curves) in enumerate(pairs):
        horizon = HORIZON * case.n_patients
        for size, truth in targets(case):
            for place, name in enumerate(probe.name for probe in PROBES):
                curve, true_curve = curves[name], case.task.truth[place]
                # On a flat curve, the size at which an error is reached is not defined.
                before = np.interp(np.log(size / 2), np.log(case.task.sizes), true_curve)
                if before - truth[name] >= 0.01:
                    plan = recruitment({name: curve}, truth[name], horizon)
                    rows.append(_place(case, number) | vars(plan) | {"size": size})
    return pd.DataFrame(rows)


def verdicts(pairs, goals=(0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4)):
    """Return the chance given to each round target at each size, and whether it was reached."""
    return pd.DataFrame(
        _place(case, number)
        | {
            "given": curves[probe.name].chance_of(goal, size),
            "at_horizon": curves[probe.name].chance_of(goal, HORIZON * case.n_patients),
            "happened": truth[probe.name] <= goal,
            "ever": case.task.truth[place].min() <= goal,
        }
        for number, (case, curves) in enumerate(pairs)
        for size, truth in targets(case)
        for place, probe in enumerate(PROBES)
        for goal in goals
    )


def crossings(pairs):
    """Return each crossover's verdict, and whether the true curves do change places."""
    rows = []
    for case, curves in pairs:
        sizes, truth = case.task.sizes, dict(zip(curves, case.task.truth, strict=False))
        end = min(sizes[-1], PILOTS_AHEAD[1] * case.n_patients)
        for cross in crossovers({probe.name: curves[probe.name] for probe in PROBES}, end):
            # A clear crossing names the size from which the winner leads.
            lead = np.interp(cross.high or end, sizes, truth[cross.worse] - truth[cross.better])
            rows.append({"verdict": cross.verdict, "leads_after": lead > 0})
    return pd.DataFrame(rows)


def _place(case, number):
    task = case.task
    return {"group": task.group, "task": task.name, "pilot": number, "n_patients": case.n_patients}


def accuracy(rows, column="error"):
    """Return the scores of one column of forecasts, in points. Each data set counts equally."""
    miss = rows[column] - rows["truth"]
    questions = rows.assign(miss=miss).groupby(["task", "pilot", "size"])
    chosen = rows.loc[questions[column].idxmin()]
    scores = {
        "miss": _by_task(rows, miss.abs()),
        "bias": _by_task(rows, miss),
        "loss from choice": _by_task(chosen, chosen["truth"] - questions["truth"].min().to_numpy()),
        "bias of choice": _by_task(chosen, miss[chosen.index]),
    }
    if column == "error":
        scores["coverage"] = _by_task(rows, rows["truth"].between(rows["low"], rows["high"]))
        scores["width"] = _by_task(rows, rows["high"] - rows["low"])
    return {name: 100 * value for name, value in scores.items()}


def _by_task(rows, values):
    return values.groupby(rows["task"]).mean().mean()
