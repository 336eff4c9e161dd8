"""A study's answers as plain values: summary.json and curves.csv."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

import gpucurve
from gpucurve.curves.metrics import chance_level, class_measures
from gpucurve.curves.significance import Significance
from gpucurve.record import Record
from gpucurve.report.headline import headline
from gpucurve.settings import MAX_PATIENTS

if TYPE_CHECKING:
    from gpucurve.study import Study

SUMMARY_VERSION = 1
ROUND_STEPS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)


def summarise(
    study: "Study", at: int, target: float | None, bound: float | None, power: float
) -> dict[str, Any]:
    record, settings, best = study.record, study.settings, study.best(at)
    confusion = record.counts.confusion[0].sum(axis=(0, 1))
    recruitment = None if target is None else study.patients_for(target)
    validation = None if bound is None else study.patients_to_show(bound, power, at)
    more_rows, forecasts = study.more_rows(best), _forecasts(study, at, target)

    def describe(name: str) -> dict[str, Any]:
        curve, place = study.curves[name], [*study.curves].index(name)
        return {
            **record.definitions[place],
            "sizes": curve.sizes.tolist(),
            "mean_error": curve.mean_error.tolist(),
            "training_error": curve.training_error.tolist(),
            "p_value": _listed(curve.p_value),
            "fitted": curve.fitted.tolist(),
            "power_law": curve.power_law and asdict(curve.power_law),
            **forecasts[name],
            "against_random": _against_random(study.significance, place),
            "measures": _measures(record, name),
            "engines": record.engines[name],
        }

    summary = {
        "format_version": SUMMARY_VERSION,
        "gpucurve_version": gpucurve.__version__,
        **asdict(settings),
        "sizes": list(settings.sizes or ()),
        "at": at,
        "target_error": target,
        "engine": record.engine,
        "n_patients": record.n_patients,
        "n_rows": record.n_rows,
        "n_features": record.n_features,
        "n_fits": math.prod(record.counts.missed.shape[:-1]),
        "classes": record.class_names,
        "prevalence": (confusion.sum(axis=1) / confusion.sum()).tolist(),
        "mean_rows_per_patient": record.rows_per_patient,
        "chance": chance_level(confusion, settings.metric),
        "signal": study.signal,
        "p_value": study.significance.p_value,
        "best": best,
        "patients_for_target": recruitment and recruitment.patients,
        "recruitment": recruitment and asdict(recruitment),
        "validation": validation and asdict(validation),
        "more_rows": more_rows and asdict(more_rows),
        "crossovers": [asdict(crossover) for crossover in study.crossovers(at)],
        "classifiers": {name: describe(name) for name in study.curves},
        "cautions": study.cautions(at),
        "balance": record.balance,
        "source": record.source,
        "versions": record.versions,
        "notes": record.notes,
    }
    return {"headline": headline(summary)} | summary


def outlook(study: "Study") -> list[dict[str, Any]]:
    """Return the forecasts at round sizes from the pilot's to twenty times that, and at `at`."""
    n_patients, at = study.record.n_patients, study.settings.at
    sizes = {round(step * 10**power) for step in ROUND_STEPS for power in range(9)}
    sizes = {at, *(it for it in sizes if min(n_patients, at) <= it <= max(20 * n_patients, 2 * at))}
    return [
        {
            "at": size,
            "best": study.best(size),
            "classifiers": _forecasts(study, size, study.settings.target_error),
            "cautions": study.cautions(size),
        }
        for size in sorted(size for size in sizes if size <= MAX_PATIENTS)
    ]


def _forecasts(study: "Study", at: int, target: float | None) -> dict[str, dict[str, Any]]:
    probabilities = study.probability_best(at)
    return {
        name: {
            "forecast": (forecast := study.forecast(name, at)) and asdict(forecast),
            "probability_best": probabilities.get(name),
            "chance_of_target": target and study.chance_of_reaching(target, at, name),
        }
        for name in study.curves
    }


def _against_random(test: Significance, place: int) -> dict[str, list[float]] | None:
    if not test.random_errors.size:
        return None
    low, median, high = np.quantile(test.random_errors[place], [0.05, 0.5, 0.95], axis=1).tolist()
    return {"true": test.true_errors[place].tolist(), "low": low, "median": median, "high": high}


def points(study: "Study") -> list[dict[str, Any]]:
    """Return a row for each classifier and size. Its measures are means over the classes shown."""
    rows = []
    for name, curve in study.curves.items():
        by_class = [*_measures(study.record, name).values()]
        columns = {
            "size": curve.sizes,
            "mean_error": curve.mean_error,
            "p_value": curve.p_value,
            "curve_error": (
                curve.power_law.error_at(curve.sizes) if curve.power_law else curve.sizes * np.nan
            ),
            "training_error": curve.training_error,
        } | {
            measure: np.array([own[measure]["value"] for own in by_class], float).mean(axis=0)
            for measure in by_class[0]
        }
        rows += [
            {"classifier": name} | dict(zip(columns, cells, strict=True))
            for cells in zip(*(column.tolist() for column in columns.values()), strict=True)
        ]
    return rows


def _measures(record: Record, name: str) -> dict[str, dict[str, dict[str, list[float | None]]]]:
    """Return each class's measured curves. Of two classes only the second, the positive, is given.

    Dice is given where patients have rows of several classes, as they do in masks.
    """
    place = [*record.engines].index(name)
    confusion = record.counts.confusion[place]
    measures = class_measures(confusion.sum(axis=1), record.counts.ranked[place])
    are_mixed = np.count_nonzero(confusion.sum(axis=(0, 3)), axis=1).max() > 1
    if not (are_mixed and record.source.get("masks", True)):
        del measures["dice"]
    return {
        class_name: {
            measure: {"value": _listed(values[:, label]), "chance": _listed(chance[:, label])}
            for measure, (values, chance) in measures.items()
        }
        for label, class_name in enumerate(record.class_names)
        if label > 0 or len(record.class_names) > 2
    }


def _listed(values: np.ndarray) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]
