"""A paragraph on what was done, to go into a grant or a paper unchanged.

It states the sample size calculation as TRIPOD+AI (item 10) and CLAIM 2024 (items 19 to 21) ask.
"""

from gpucurve.classifiers import SPECS
from gpucurve.curves.planning import Plan
from gpucurve.errors import counted
from gpucurve.features.origin import Origin
from gpucurve.report.summary import ClassifierSummary, Summary
from gpucurve.report.text.phrases import (
    at_sites,
    better_than,
    level,
    p_value,
    percent,
    with_and,
    with_interval,
)
from gpucurve.report.text.sites import site_methods

CITATION = (
    "Basavanhally A, Doyle S, Madabhushi A. Predicting classifier performance with a small "
    "training set: applications to computer-aided diagnosis and prognosis. IEEE ISBI 2010. "
    "doi:10.1109/ISBI.2010.5490373"
)


def methods(summary: Summary) -> str:
    sentences = [
        *_data(summary),
        *_experiment(summary),
        *_forecast(summary),
        *site_methods(summary),
        *_sample_size(summary),
        f"[1] {CITATION}",
    ]
    return " ".join(sentences)


def _data(summary: Summary) -> list[str]:
    versions = dict(summary.versions)
    own_version = versions.pop("gpucurve")
    libraries = ", ".join(f"{name} {version}" for name, version in versions.items())
    classes = with_and(f"{it.patients:,} had class {it.name}" for it in summary.balance)
    return [
        f"The sample size was estimated from learning curves with gpucurve {own_version} "
        f"({libraries}; {summary.engine} engine; random seed {summary.settings.seed}), which "
        "builds on the method of Basavanhally et al. [1].",
        f"The pilot had {summary.n_patients:,} patients, of whom {classes}.",
        Origin.of(summary.source).describe_features(
            n_rows=summary.n_rows, n_features=summary.n_features
        ),
    ]


def _experiment(summary: Summary) -> list[str]:
    settings, metric = summary.settings, summary.scored_by
    classifiers = with_and(_classifier(name, own) for name, own in summary.classifiers.items())
    weighted = ", with the classes weighted equally" if settings.scored_by.balances_classes else ""
    rows = counted(settings.rows_per_patient, Origin.of(summary.source).row_noun)
    each = f", with up to {rows} from each patient" if summary.mean_rows_per_patient > 1 else ""
    sentences = [
        f"We trained {classifiers}{weighted}.",
        f"We drew {settings.repeats:,} random training sets of each of "
        f"{with_and(f'{size:,}' for size in summary.sizes)} patients{each}, and tested each model "
        f"on {settings.procedure.test_patients}.",
        f"The outcome was the {metric.label}, defined as {metric.definition}.",
        "No patient was in both a training set and its test set, and features were imputed and "
        "standardised from the training set alone.",
    ]
    if summary.signal is not None:
        sentences.append(settings.procedure.describe_test(settings.permutations, p_value(summary)))
    return sentences


def _classifier(name: str, own: ClassifierSummary) -> str:
    return f"{name} ({SPECS[own.kind].describe(own.settings)})" if own.kind in SPECS else name


def _forecast(summary: Summary) -> list[str]:
    if not (forecast := summary.leader.forecast):
        return ["No classifier had the three significant sizes that a curve needs."]
    return [
        "Performance beyond the pilot was forecast with an inverse power law, a·n^(-alpha) + b, "
        f"fitted {summary.settings.procedure.curve_fitting}. Its uncertainty was calibrated on "
        "forecasts for other data sets, each of which was held out in turn.",
        f"The best forecast for {summary.at:,} training patients was that of {summary.best}, with "
        f"{summary.scored_by.with_article} of {with_interval(forecast)}{at_sites(summary)}.",
    ]


def _sample_size(summary: Summary) -> list[str]:
    metric, plan = summary.scored_by, summary.plan
    if plan is None or summary.best is None:
        return []
    if not (plan.training and plan.forecast):
        return [
            f"The pilot did not justify a sample size for {level(metric, plan.target)}. "
            f"{plan.reason}"
        ]
    return [
        f"The training set was sized by assurance: {plan.training:,} patients"
        f"{_by_class(plan, 'training')} is the smallest number with which {plan.classifier} "
        f"reaches {level(metric, plan.target)}{at_sites(summary)} with a probability of "
        f"{percent(plan.assurance)}. Its forecast at that size is "
        f"{with_interval(plan.forecast)}.",
        *_test_set(summary, plan),
    ]


def _test_set(summary: Summary, plan: Plan) -> list[str]:
    if not (plan.test and plan.total):
        return []
    metric = summary.scored_by
    lost = f"Allowing for {percent(plan.dropout)} dropout" if plan.dropout else "With no dropout"
    whence = ", from the same population as the pilot"
    if summary.new_site:
        whence = ": the training patients at the pilot's sites, and the test patients at others"
    return [
        f"If that forecast is right, a separate test set of {plan.test:,} patients"
        f"{_by_class(plan, 'test')} has {percent(plan.power)} power to show that the "
        f"{metric.label} is {better_than(metric)} {metric.written(plan.bound)}, by a one-sided "
        f"{plan.test_name} at the 5% level.",
        f"{lost}, {plan.total:,} patients are to be recruited{whence}.",
    ]


def _by_class(plan: Plan, part: str) -> str:
    counts = {name: getattr(own, part) for name, own in plan.classes.items()}
    if set(counts.values()) == {getattr(plan, part)}:
        return ""
    return f" (about {with_and(f'{count:,} in class {name}' for name, count in counts.items())})"
