"""Gather a study's answers in a `Summary`, and write that as JSON values or as rows of a table."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

import gpucurve
from gpucurve.curves.class_measures import class_measures
from gpucurve.curves.question import MAX_PATIENTS, Question
from gpucurve.curves.record import Record
from gpucurve.features.origin import Origin
from gpucurve.report.summary import (
    AgainstRandom,
    ClassifierSummary,
    Measure,
    Outlook,
    Prospect,
    Summary,
)
from gpucurve.report.text.headline import headline
from gpucurve.sampling.significance import Significance
from gpucurve.study.answers import Answers

SUMMARY_VERSION = 1
ROUND_STEPS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)


def summarise(study: Answers, question: Question | None = None) -> Summary:
    """Answer a question, which by default is the study's own."""
    record, settings, question = study.record, study.settings, question or study.record.question
    at, target, bound = question.at, question.target_error, question.bound or question.target_error
    confusion, outlook = record.counts.confusion[0].sum(axis=(0, 1)), _outlook(study, at, target)

    def describe(place: int) -> ClassifierSummary:
        classifier = record.classifiers[place]
        curve = study.curves[classifier.name]
        return ClassifierSummary(
            kind=classifier.kind,
            settings=classifier.settings,
            sizes=curve.sizes.tolist(),
            mean_error=curve.mean_error.tolist(),
            training_error=curve.training_error.tolist(),
            p_value=_listed(curve.p_value),
            fitted=curve.fitted.tolist(),
            power_law=curve.power_law,
            against_random=_against_random(study.significance, place),
            measures=_measures(record, place),
            engines=classifier.engines,
            **vars(outlook.classifiers[classifier.name]),
        )

    return Summary(
        settings=settings,
        question=question,
        sizes=list(settings.sizes or ()),
        engine=record.engine,
        n_patients=record.n_patients,
        n_rows=record.n_rows,
        n_features=record.n_features,
        n_fits=math.prod(record.counts.missed.shape[:-1]),
        classes=record.class_names,
        prevalence=(confusion.sum(axis=1) / confusion.sum()).tolist(),
        mean_rows_per_patient=record.rows_per_patient,
        chance=settings.scored_by.chance(confusion),
        signal=study.signal,
        p_value=study.significance.p_value,
        best=outlook.best,
        recruitment=study.patients_for(target) if target else None,
        validation=study.patients_to_show(bound, question.power, at) if bound else None,
        more_rows=study.more_rows(outlook.best),
        crossovers=study.crossovers(at),
        classifiers={name: describe(place) for place, name in enumerate(record.names)},
        cautions=outlook.cautions,
        balance=record.balance,
        source=record.source,
        versions=record.versions,
        notes=record.notes,
    )


def as_json(summary: Summary) -> dict[str, Any]:
    """Return the content of summary.json, in which the options stand beside the answers."""
    values = asdict(summary)
    return {
        "headline": headline(summary),
        "format_version": SUMMARY_VERSION,
        "gpucurve_version": gpucurve.__version__,
        **values.pop("settings"),
        **values.pop("question"),
        "patients_for_target": summary.recruitment and summary.recruitment.patients,
        **values,
    }


def outlooks(study: Answers) -> list[Outlook]:
    """Return the forecasts at round sizes from the pilot's to twenty times that, and at `at`."""
    n_patients, question = study.record.n_patients, study.record.question
    least, most = min(n_patients, question.at), max(20 * n_patients, 2 * question.at)
    sizes = {round(step * 10**power) for step in ROUND_STEPS for power in range(9)}
    sizes = {question.at, *(size for size in sizes if least <= size <= min(most, MAX_PATIENTS))}
    return [_outlook(study, size, question.target_error) for size in sorted(sizes)]


def _outlook(study: Answers, at: int, target: float | None) -> Outlook:
    probabilities = study.probability_best(at)
    prospects = {
        name: Prospect(
            forecast=study.forecast(name, at),
            probability_best=probabilities.get(name),
            chance_of_target=target and study.chance_of_reaching(target, at, name),
        )
        for name in study.curves
    }
    return Outlook(at=at, best=study.best(at), classifiers=prospects, cautions=study.cautions(at))


def _against_random(test: Significance, place: int) -> AgainstRandom | None:
    if not test.random_errors.size:
        return None
    low, median, high = np.quantile(test.random_errors[place], [0.05, 0.5, 0.95], axis=1).tolist()
    return AgainstRandom(true=test.true_errors[place].tolist(), low=low, median=median, high=high)


def points(summary: Summary) -> list[dict[str, Any]]:
    """Return a row for each classifier and size. Its measures are means over the classes shown."""
    rows = []
    for name, own in summary.classifiers.items():
        sizes, by_class = np.array(own.sizes), [*own.measures.values()]
        columns = {
            "size": sizes,
            "mean_error": np.array(own.mean_error),
            "p_value": np.array(own.p_value, float),
            "curve_error": own.power_law.error_at(sizes) if own.power_law else sizes * np.nan,
            "training_error": np.array(own.training_error),
        } | {
            measure: np.array([it[measure].value for it in by_class], float).mean(axis=0)
            for measure in by_class[0]
        }
        rows += [
            {"classifier": name} | dict(zip(columns, cells, strict=True))
            for cells in zip(*(column.tolist() for column in columns.values()), strict=True)
        ]
    return rows


def _measures(record: Record, place: int) -> dict[str, dict[str, Measure]]:
    """Return each class's measured curves. Of two classes only the second, the positive, is given.

    Dice is given where patients have rows of several classes, as they do in masks.
    """
    confusion = record.counts.confusion[place]
    measures = class_measures(confusion.sum(axis=1), record.counts.ranked[place])
    are_mixed = np.count_nonzero(confusion.sum(axis=(0, 3)), axis=1).max() > 1
    if not are_mixed or Origin.of(record.source).has_case_labels:
        del measures["dice"]
    return {
        class_name: {
            measure: Measure(value=_listed(values[:, label]), chance=_listed(chance[:, label]))
            for measure, (values, chance) in measures.items()
        }
        for label, class_name in enumerate(record.class_names)
        if label > 0 or len(record.class_names) > 2
    }


def _listed(values: np.ndarray) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]
