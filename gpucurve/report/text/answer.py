"""The answer, which the terminal and the report both open with.

It has three paragraphs: what to expect, how many patients to recruit, and how far to trust that.
"""

from gpucurve.curves.choice import CLEAR
from gpucurve.curves.planning import Plan
from gpucurve.data.notes import NoteKind
from gpucurve.features.origin import Origin
from gpucurve.report.summary import Summary, VerificationSummary
from gpucurve.report.text.phrases import (
    at_sites,
    better_than,
    difference,
    level,
    no_test_set,
    p_value,
    percent,
    probability,
    training_patients,
    with_interval,
    within_sites,
)
from gpucurve.report.text.sites import scope
from gpucurve.sampling.significance import MIN_PERMUTATIONS


def answer(summary: Summary) -> list[str]:
    if summary.best is None:
        return _no_forecast(summary)
    return [_expectation(summary), _recruiting(summary), _trust(summary)]


def headline(summary: Summary) -> str:
    return " ".join(answer(summary))


def signal_sentence(summary: Summary) -> str:
    settings = summary.settings
    if summary.signal is None:
        return (
            f"This was not tested: the study had {settings.permutations:,} random labellings, and "
            f"the test needs {MIN_PERMUTATIONS}."
        )
    return settings.procedure.describe_result(
        summary.signal, settings.permutations, p_value(summary)
    )


def verification_headline(summary: VerificationSummary) -> str:
    classifiers, metric = summary.classifiers.values(), summary.scored_by
    misses = [
        abs(forecast.value - own.measured[-1])
        for own in classifiers
        for forecast in own.forecasts
        if forecast
    ]
    if not misses:
        return "No pilot beat random labels at three sizes, so there is no forecast to verify."
    sentences = (
        f"The forecasts missed by {difference(metric, sum(misses) / len(misses))} on average, and "
        f"{sum(own.n_covered for own in classifiers)} of {len(misses)} intervals held the measured "
        f"{metric.label}. The best classifier with {summary.at:,} patients is {summary.best}, and "
        "the pilots' choices were worse by "
        f"{difference(metric, summary.mean_loss_from_choice or 0)} on average."
    )
    return " ".join([sentences, *summary.cautions])


def _expectation(summary: Summary) -> str:
    metric, own = summary.scored_by, summary.leader
    assert own.forecast
    scored = f"{metric.label} over {Origin.of(summary.source).row_noun}s"
    is_plain = not summary.source and summary.n_rows == summary.n_patients
    scored = metric.label if metric.chooses_threshold or is_plain else scored
    scored += at_sites(summary)
    size, expected = training_patients(summary, summary.at), with_interval(own.forecast)
    if summary.signal is False:
        return (
            f"This pilot shows no evidence of signal{within_sites(summary)}: its labels were not "
            f"learned clearly better than random ones ({p_value(summary)}). With {size}, the best "
            f"forecast {scored} is {expected}, for {summary.best}, where chance is "
            f"{metric.written(summary.chance)}."
        )
    sentence = (
        f"With {size}, the recommended classifier is {summary.best}. Its {scored} is forecast to "
        f"be {expected}."
    )
    last = own.measured[-1]
    if last is None or summary.at < summary.sizes[-1] or summary.new_site:
        return sentence
    was_better = metric.value(last) < metric.value(own.forecast.value)
    if was_better and metric.written(last) != metric.written(own.forecast.value):
        sentence += (
            f" The pilot measured {metric.written(last)}, but the best result of a small pilot is "
            "often a lucky one, and the forecast allows for that."
        )
    return sentence


def _recruiting(summary: Summary) -> str:
    metric, plan = summary.scored_by, summary.plan
    if plan and plan.training:
        return _sample_size(summary, plan, plan.training)
    sentences = []
    if plan:
        sentences.append(
            f"No sample size is offered for {level(metric, plan.target)}. {plan.reason}"
        )
    elif summary.doubt and summary.signal is not False:
        sentences.append(summary.doubt)
    if summary.assured is not None:
        is_useful = metric.value(summary.assured) < metric.value(summary.chance)
        assured = f"{level(metric, summary.assured)} or better"
        sentences.append(
            f"With {percent(summary.question.assurance)} assurance, {summary.at:,} patients would "
            f"give {assured if is_useful else 'nothing better than chance'}."
        )
    if (plan or summary.doubt) and summary.widths and summary.widths[1] < summary.widths[0]:
        now, then = (difference(metric, width) for width in summary.widths)
        sentences.append(
            f"A pilot of {2 * summary.n_patients:,} patients would narrow the interval from {now} "
            f"to about {then}."
        )
    return " ".join(sentences)


def _sample_size(summary: Summary, plan: Plan, training: int) -> str:
    metric = summary.scored_by
    fewest = ", the fewest that were measured" if training == summary.sizes[0] else ""
    sentences = [
        f"To reach {level(metric, plan.target)}{at_sites(summary)} with "
        f"{percent(plan.assurance)} assurance, train {plan.classifier} on {training:,} "
        f"patients{fewest}."
    ]
    claim = f"the {metric.label} is {better_than(metric)} {metric.written(plan.bound)}"
    if plan.test is None or plan.total is None:
        assert plan.forecast
        sentences.append(no_test_set(metric, plan.forecast.value, plan.bound))
    else:
        lost = f", allowing for {percent(plan.dropout)} dropout" if plan.dropout else ""
        sentences.append(
            f"Showing that {claim}, with {percent(plan.power)} power, takes {plan.test:,} further "
            f"test patients. Recruit {plan.total:,} in all{lost}."
        )
    return " ".join(sentences)


def _trust(summary: Summary) -> str:
    sentences = []
    if summary.signal is None:
        sentences.append(f"Signal was not tested, which takes {MIN_PERMUTATIONS} permutations.")
    elif summary.signal:
        sentences.append(f"The signal is significant ({p_value(summary)}).")
    else:
        sentences.append("A weak signal can hide in a small pilot: try other features too.")
        if within_sites(summary):
            sentences.append("Whatever beats chance here may only be telling the sites apart.")
    sentences += summary.cautions
    if (
        (plan := summary.plan)
        and plan.forecast
        and not (summary.cautions or plan.forecast.backtested)
    ):
        sentences.append(
            "The planned size is outside the range in which forecasts were backtested."
        )
    if summary.signal is not False and (chance := summary.leader.probability_best or 0) < CLEAR:
        sentences.append(
            f"The chance that another classifier proves better is {probability(1 - chance)}."
        )
    if NoteKind.LEAK in summary.note_kinds:
        sentences.append("A feature may leak the label: see the notes on the data.")
    sentences += [note for note in summary.notes if note.kind is NoteKind.PATIENTS_LEFT_OUT]
    return " ".join([*sentences, scope(summary)])


def _no_forecast(summary: Summary) -> list[str]:
    n_sizes = max(sum(own.fitted) for own in summary.classifiers.values())
    return [
        "There is no forecast, because too few training sizes were significant.",
        "The paper's procedure fits a curve only to three or more sizes that beat random labels, "
        f"and no classifier had more than {n_sizes}.",
        "Its test often misses a real signal in a small pilot: run the default protocol, or add "
        "patients.",
    ]
