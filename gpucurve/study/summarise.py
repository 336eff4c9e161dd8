"""Gather a study's answers in a `Summary`, and write that as JSON values or as rows of a table."""

import json
import math
from dataclasses import asdict
from typing import Any

import numpy as np

import gpucurve
from gpucurve.curves.class_measures import class_measures
from gpucurve.curves.question import MAX_PATIENTS
from gpucurve.curves.record import Record
from gpucurve.data.notes import Note
from gpucurve.features.origin import Origin
from gpucurve.metrics.error import error_rate_for
from gpucurve.metrics.metric import class_weights
from gpucurve.report.summary import (
    AgainstRandom,
    ClassifierSummary,
    InMetric,
    Measure,
    Outlook,
    Prospect,
    Summary,
    mean_over_classes,
)
from gpucurve.report.text.answer import headline
from gpucurve.sampling.significance import Significance
from gpucurve.study.answers import Answers

SUMMARY_VERSION = 2
ROUND_STEPS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)


def summarise(
    study: Answers, metric: str | None = None, new_site: bool = False, **changes: Any
) -> Summary:
    """Answer the study's own question, or that question with some changes."""
    study = study.for_sites(bool(new_site))
    record, (scored_by, question) = study.record, study.question(metric, **changes)
    metric, at, target = scored_by.name, question.at, question.target
    outlook, bound = _outlook(study, metric, at, target), question.bound or target
    best, weights = outlook.best, class_weights(record.counts)
    error_rate = error_rate_for(record.settings.scored_by)

    def describe(place: int) -> ClassifierSummary:
        classifier = record.classifiers[place]
        name = classifier.name
        curve = study.in_metric(metric).curves[name]
        return ClassifierSummary(
            kind=classifier.kind,
            settings=classifier.settings,
            sizes=curve.sizes.tolist(),
            measured=_listed(curve.measured),
            mean_error=curve.mean_error.tolist(),
            training_error=curve.training_error.tolist(),
            p_value=_listed(curve.p_value),
            fitted=curve.fitted.tolist(),
            power_law=curve.power_law,
            against_random=_against_random(study.significance, place),
            measures=_measures(record, place),
            metrics={
                other: InMetric(
                    measured=_listed(study.in_metric(other).curves[name].measured),
                    forecast=study.forecast(name, at, metric=other),
                )
                for other in study.metrics
            },
            selected=classifier.selected,
            engines=classifier.engines,
            **vars(outlook.classifiers[name]),
        )

    return Summary(
        settings=record.settings,
        question=question,
        metric=metric,
        new_site=study.new_site,
        sizes=list(record.settings.sizes or ()),
        engine=record.engine,
        n_patients=record.n_patients,
        n_rows=record.n_rows,
        n_features=record.n_features,
        n_fits=record.n_fits,
        classes=record.class_names,
        prevalence=[it.share for it in record.balance],
        mean_rows_per_patient=record.rows_per_patient,
        chance=scored_by.value(scored_by.chance(weights)),
        signal=study.signal,
        p_value=study.significance.p_value,
        best=best,
        doubt=study.doubt(best, metric=metric),
        assured=study.assured(best, at, question.assurance, metric=metric),
        widths=[*study.in_metric(metric).widths(best, at)] if best else None,
        plan=study.plan_for(scored_by, question) if target else None,
        recruitment=study.patients_for(target, best)
        if target and scored_by is error_rate
        else None,
        validation=study.patients_to_show(bound, question.power, at, metric=metric)
        if bound
        else None,
        more_rows=study.more_rows(best, metric=metric),
        sites=study.sites(best, at, metric=metric),
        crossovers=study.crossovers(at, metric=metric),
        classifiers={name: describe(place) for place, name in enumerate(record.names)},
        cautions=outlook.cautions,
        balance=record.balance,
        source=record.source,
        versions=record.versions,
        notes=[Note.public(it.shareable, it.kind) for it in record.notes if it.shareable],
        note_kinds=[note.kind for note in record.notes],
    )


def as_json(summary: Summary) -> dict[str, Any]:
    """Return the content of summary.json, in which the options stand beside the answers."""
    values = asdict(summary)
    flattened = {
        "headline": headline(summary),
        "format_version": SUMMARY_VERSION,
        "gpucurve_version": gpucurve.__version__,
        **values.pop("settings"),
        **values.pop("question"),
        "target_error": None if summary.scored_by.higher_is_better else summary.question.target,
        "patients_for_target": summary.plan and summary.plan.training,
        **values,
    }
    return json.loads(json.dumps(flattened))  # so that tuples become lists, as in the file


def outlooks(study: Answers) -> list[Outlook]:
    """Return the forecasts at round sizes from the pilot's to twenty times that, and at `at`."""
    n_patients, question = study.record.n_patients, study.record.question
    least, most = min(n_patients, question.at), max(20 * n_patients, 2 * question.at)
    sizes = {round(step * 10**power) for step in ROUND_STEPS for power in range(9)}
    sizes = {question.at, *(size for size in sizes if least <= size <= min(most, MAX_PATIENTS))}
    return [_outlook(study, study.settings.metric, size, question.target) for size in sorted(sizes)]


def _outlook(study: Answers, metric: str, at: int, target: float | None) -> Outlook:
    probabilities = study.probability_best(at, metric=metric)
    prospects = {
        name: Prospect(
            forecast=study.forecast(name, at, metric=metric),
            probability_best=probabilities.get(name),
            chance_of_target=target and study.chance_of_reaching(target, at, name, metric=metric),
        )
        for name in study.record.names
    }
    best = study.best(at, metric=metric)
    return Outlook(at=at, best=best, classifiers=prospects, cautions=study.cautions(at))


def _against_random(test: Significance, place: int) -> AgainstRandom | None:
    if not test.random_errors.size:
        return None
    low, median, high = np.quantile(test.random_errors[place], [0.05, 0.5, 0.95], axis=1).tolist()
    return AgainstRandom(true=test.true_errors[place].tolist(), low=low, median=median, high=high)


def points(study: Answers, summary: Summary) -> list[dict[str, Any]]:
    """Return a row for each classifier and size. Its measures are means over the classes shown."""
    rows, errors = [], study.in_metric(error_rate_for(study.settings.scored_by).name).curves
    for name, own in summary.classifiers.items():
        sizes, by_class = np.array(own.sizes), [*own.measures.values()]
        columns = {
            "size": sizes,
            "mean_error": np.array(own.mean_error),
            "p_value": np.array(own.p_value, float),
            "curve_error": errors[name].values(sizes),
            "training_error": np.array(own.training_error),
        } | {measure: mean_over_classes(by_class, measure)[0] for measure in by_class[0]}
        rows += [
            {"classifier": name} | dict(zip(columns, cells, strict=True))
            for cells in zip(*(column.tolist() for column in columns.values()), strict=True)
        ]
    return rows


def _measures(record: Record, place: int) -> dict[str, dict[str, Measure]]:
    """Return each class's measured curves. Of two classes only the second is given."""
    measures = class_measures(record.counts, place, Origin.of(record.source).has_case_labels)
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
