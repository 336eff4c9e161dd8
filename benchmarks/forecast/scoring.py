"""Forecast every pilot from a prior that never saw its family, and compare with the truth."""

import functools

import numpy as np
import pandas as pd

from benchmarks.forecast.fitting import fit_prior, fold_of
from gpucurve.curves.backtested_range import HORIZON, PILOTS_AHEAD
from gpucurve.curves.choice import crossovers, probability_best
from gpucurve.curves.curve import forecast_of
from gpucurve.curves.forecast import outlines
from gpucurve.curves.planning import LEAST_CLEARANCE, first_size

AT = 200  # the size at which a plan's classifier is chosen, as it is by default
TARGETS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6)  # as losses
GRID = np.geomspace(1, 5000, 60)


def held_out(training, scored):
    """Yield each scored case with its classifiers' outlines, from a prior without its fold."""
    prior = functools.cache(lambda fold: fit_prior([it for it in training if fold_of(it) != fold]))
    for case in scored:
        own = prior(fold_of(case))
        found = outlines(case.seen, case.laws(own), own, np.append(GRID, case.known[0]))
        yield case, dict(zip(case.names, found, strict=True))


def forecasts(pairs, compared):
    """Return a row for each pilot, size and classifier. A study is taken to have had `compared`."""
    rows = []
    for case, found in pairs:
        own, rivals = case.seen.own, {name: found[name] for name in compared if name in found}
        for size, truths in zip(case.known[0], case.known[1].T, strict=True):
            if size > PILOTS_AHEAD[1] * case.n_patients:
                continue
            chances = probability_best(rivals, size)
            for place, (name, outline) in enumerate(found.items()):
                forecast = forecast_of(outline, case.metric, size)
                low, high = sorted(map(case.metric.value, (forecast.low, forecast.high)))
                rows.append(
                    _place(case)
                    | {
                        "size": size,
                        "is_backtested": size >= PILOTS_AHEAD[0] * case.n_patients,
                        "classifier": name,
                        "is_compared": name in rivals,
                        "loss": case.metric.value(forecast.value),
                        "low": low,
                        "high": high,
                        "truth": truths[place],
                        "last": own.losses[place][np.isfinite(own.losses[place])][-1],
                        "probability_best": chances.get(name),
                    }
                )
    return pd.DataFrame(rows)


def plans(pairs, compared, assurance=0.8):
    """Plan for round targets as `Study.plan` does, and see whether they were reached."""
    rows = []
    for case, found in pairs:
        name = min(compared, key=lambda it: found[it].at(AT, found[it].centre))
        place, (sizes, truth), own = case.names.index(name), case.known, case.seen.own
        if case.seen.clearance[place] < LEAST_CLEARANCE:
            continue
        for target in (it for it in TARGETS if it < own.worst[place]):
            plannable = range(own.sizes[0], HORIZON * case.n_patients + 1)
            size = first_size(found[name], target, assurance, plannable)
            if size and sizes[0] <= size <= sizes[-1]:
                reached = np.interp(np.log(size), np.log(sizes), truth[place]) <= target
                rows.append(_place(case) | {"size": size, "target": target, "reached": reached})
    return pd.DataFrame(rows)


def crossings(pairs):
    """Return each crossover's kind, and whether the true curves change places as it says."""
    rows = []
    for case, found in pairs:
        (sizes, truth), measured = case.known, case.seen.own.sizes
        end, truth = min(sizes[-1], PILOTS_AHEAD[1] * case.n_patients), dict(zip(found, truth))  # noqa: B905
        for cross in crossovers(found, range(measured[0], measured[-1]), end):
            leads = truth[cross.worse] - truth[cross.better]
            before, after = np.interp([cross.low or measured[0], cross.high or end], sizes, leads)
            kind = "With `low` and `high`" if cross.low and cross.high else "Any other"
            rows.append({"kind": kind, "holds": before < 0 < after})
    return pd.DataFrame(rows)


def accuracy(rows, column="loss"):
    """Return the scores of one column of forecasts, in points. Each data set counts equally."""
    miss = rows[column] - rows["truth"]
    questions = rows.groupby(["task", "pilot", "size"])
    excess = rows["truth"] - questions["truth"].transform("min")
    chosen, fixed = questions[column].idxmin(), rows.groupby("classifier")
    scores = {
        "miss": by_task(rows, miss.abs()),
        "bias": by_task(rows, miss),
        "bias of choice": by_task(rows, miss[chosen]),
        "loss from choice": by_task(rows, excess[chosen]),
        "best fixed choice": min(by_task(rows, excess[own]) for own in fixed.groups.values()),
    }
    if column == "loss":
        scores["coverage"] = by_task(rows, rows["truth"].between(rows["low"], rows["high"]))
        scores["width"] = by_task(rows, rows["high"] - rows["low"])
    return {name: 100 * value for name, value in scores.items()}


def by_task(rows, values):
    return values.groupby(rows["task"][values.index]).mean().mean()


def _place(case):
    task = case.task
    return {
        "group": task.group,
        "task": task.name,
        "is_reserved": task.is_reserved,
        "pilot": case.number,
        "n_patients": case.n_patients,
        "n_classes": case.seen.own.n_classes,
    }
