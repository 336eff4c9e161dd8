"""A paragraph on what was done, for a paper or a grant."""

from gpucurve.classifiers import SPECS
from gpucurve.features.origin import Origin
from gpucurve.report.summary import (
    ClassifierSummary,
    Summary,
)
from gpucurve.report.text.headline import metric_name

CITATION = (
    "Basavanhally A, Doyle S, Madabhushi A. Predicting classifier performance with a small "
    "training set: applications to computer-aided diagnosis and prognosis. IEEE ISBI 2010. "
    "doi:10.1109/ISBI.2010.5490373"
)


def methods(summary: Summary) -> str:
    versions = dict(summary.versions)
    own_version = versions.pop("gpucurve")
    libraries = ", ".join(f"{name} {version}" for name, version in versions.items())
    classifiers = [_classifier(name, own) for name, own in summary.classifiers.items()]
    weighted = ", with classes weighted equally" * summary.settings.scored_by.balances_classes
    sentences = [
        f"Learning curves were estimated with gpucurve {own_version} ({libraries}; "
        f"{summary.engine} engine; random seed {summary.settings.seed}), which builds on the "
        "method of Basavanhally et al. [1].",
        f"The pilot had {summary.n_patients:,} patients and {len(summary.classes)} classes.",
        Origin.of(summary.source).describe_features(
            n_rows=summary.n_rows, n_features=summary.n_features
        ),
        f"We trained {_and(classifiers)}{weighted}.",
        _subsets(summary),
        "No patient was in both a training and a test set, and features were imputed and "
        "standardised from each training set alone.",
        _test(summary),
        _forecast(summary),
        f"[1] {CITATION}",
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def _and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _classifier(name: str, own: ClassifierSummary) -> str:
    return f"{name} ({SPECS[own.kind].describe(own.settings)})" if own.kind in SPECS else name


def _subsets(summary: Summary) -> str:
    sizes = _and([f"{size:,}" for size in summary.sizes])
    rows = f", with up to {summary.settings.rows_per_patient:,} rows from each"
    return (
        f"For training sets of {sizes} patients{rows * (summary.mean_rows_per_patient > 1)}, we "
        f"drew {summary.settings.repeats:,} random subsets each, and measured the "
        f"{metric_name(summary)} on {summary.settings.procedure.test_patients}."
    )


def _test(summary: Summary) -> str:
    if summary.signal is None:
        return ""
    settings, p_value = summary.settings, f"p = {summary.p_value or 0:.2g}"
    return settings.procedure.describe_test(settings.permutations, p_value)


def _forecast(summary: Summary) -> str:
    law = "an inverse power law, a·n^(-alpha) + b,"
    if summary.best is None:
        return "No classifier had the three significant sizes that a curve needs."
    fit = summary.settings.procedure.curve_fitting
    return (
        f"The error at {summary.at:,} patients was forecast from {law} fitted {fit}; its 90% "
        "interval was calibrated on forecasts for held-out data sets."
    )
