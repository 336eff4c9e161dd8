"""A study's answers in plain sentences."""

from gpucurve.curves.backtested_range import PILOTS_AHEAD
from gpucurve.curves.forecast import Forecast
from gpucurve.curves.planning import CANNOT_TELL, CLEAR
from gpucurve.curves.power import FEWEST_TEST_PATIENTS
from gpucurve.metrics import METRICS
from gpucurve.report.summary import Summary, VerificationSummary


def percent(share: float) -> str:
    return f"{share:.1%}"


def probability(share: float) -> str:
    """Write a probability without claiming certainty.

    Examples
    --------
    >>> [probability(share) for share in (0.001, 0.5, 0.999)]
    ['<1%', '50%', '>99%']
    """
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{share:.0%}"


def metric_name(summary: Summary | VerificationSummary) -> str:
    name = summary.settings.metric if isinstance(summary, Summary) else summary.metric
    return METRICS[name].label


def with_interval(forecast: Forecast) -> str:
    low, high = percent(forecast.low), percent(forecast.high)
    return f"{percent(forecast.error)} (90% interval {low} to {high})"


def measure_name(measure: str) -> str:
    return "AUC" if measure == "auc" else measure.capitalize()


def rows_each(summary: Summary) -> str:
    rows = summary.mean_rows_per_patient
    return "" if rows < 1.05 else f" of {round(rows, 1):g} training rows each"


def headline(summary: Summary) -> str:
    cautions = summary.cautions if summary.best else []
    sentences = [_doubt(summary), _forecast(summary), *cautions, recruitment_sentence(summary)]
    return " ".join(sentence for sentence in sentences if sentence)


def advice(summary: Summary) -> list[str]:
    """Return the answers that are not in the headline. With no signal there is none to give."""
    if summary.best is None or summary.signal is False:
        return []
    sentences = [_choice(summary), *_crossovers(summary), _validation(summary), _rows(summary)]
    return [sentence for sentence in sentences if sentence]


def verification_headline(summary: VerificationSummary) -> str:
    classifiers = summary.classifiers.values()
    misses = [
        abs(forecast.error - own.measured[-1])
        for own in classifiers
        for forecast in own.forecasts
        if forecast
    ]
    if not misses:
        return "No pilot beat random labels at three sizes, so there is no forecast to verify."
    sentence = (
        f"The forecasts missed by {100 * sum(misses) / len(misses):.1f} points on average, and "
        f"{sum(own.n_covered for own in classifiers)} of {len(misses)} intervals held the "
        f"measured {metric_name(summary)}. The best at {summary.at:,} patients is "
        f"{summary.best}, and the pilots' choices were "
        f"{100 * (summary.mean_loss_from_choice or 0):.1f} points worse on average."
    )
    return " ".join([sentence, *summary.cautions])


def _doubt(summary: Summary) -> str:
    if summary.signal is None:
        return "Signal was not tested, which takes at least 19 permutations."
    if summary.signal:
        return ""
    return (
        "This pilot shows no evidence of signal: its labels were not learned clearly better than "
        f"random ones, and chance is {percent(summary.chance)}."
    )


def _forecast(summary: Summary) -> str:
    if (forecast := summary.leader.forecast) is None:
        return "No classifier beat random labels at three sizes, so there is no forecast."
    best, each = summary.best, rows_each(summary)
    return (
        f"With {summary.at:,} patients{each}, the lowest forecast {metric_name(summary)} is "
        f"{with_interval(forecast)}, by {best}."
    )


def recruitment_sentence(summary: Summary) -> str:
    if (plan := summary.recruitment) is None:
        return ""
    target, horizon = percent(plan.target_error), f"{plan.horizon:,}"
    if plan.low is None:
        return f"{target} is not reachable with these features, even with {horizon} patients."
    best = summary.best
    chance = probability(summary.leader.chance_of_target or 0)
    odds = f"The chance that {best} is there with {summary.at:,} is {chance}."
    if plan.patients is None:
        return f"Reaching {target} is less likely than not, even with {horizon} patients. {odds}"
    if plan.patients == summary.sizes[0]:
        return (
            f"{plan.classifier} reaches {target} already with {plan.patients:,} patients, "
            f"the fewest that were measured: smaller `sizes` would tell how few would do. {odds}"
        )
    high = f"{plan.high:,}" if plan.high else f"over {horizon}, or never"
    far = plan.patients > PILOTS_AHEAD[1] * summary.n_patients
    return (
        f"{plan.classifier} reaches {target} at about {plan.patients:,} patients (90% range "
        f"{plan.low:,} to {high}){', beyond the backtested range' * far}. {odds}"
    )


def _choice(summary: Summary) -> str:
    best, forecast = (
        summary.best or "",
        (it for it in summary.classifiers.items() if it[1].forecast),
    )
    chances = {name: own.probability_best or 0.0 for name, own in forecast}
    rivals = [name for name in chances if name != best]
    if not rivals:
        return ""
    rival = max(rivals, key=chances.__getitem__)
    odds = f"{best} is best at {summary.at:,} with a probability of {probability(chances[best])}"
    if chances[best] >= CLEAR:
        return f"{odds}."
    return f"{odds}, and {rival} with {probability(chances[rival])}: the pilot {CANNOT_TELL} yet."


def _crossovers(summary: Summary) -> list[str]:
    """Tell of the clear crossings, and of any others in which the best classifier has a part."""
    return [
        f"{cross.better} overtakes {cross.worse} at about {cross.size:,} patients "
        + (
            f"(between {cross.low:,} and {cross.high:,})."
            if cross.verdict == "clear"
            else f"on the fitted curves, but the pilot {CANNOT_TELL} whether they really cross."
        )
        for cross in summary.crossovers
        if cross.verdict == "clear" or summary.best in (cross.better, cross.worse)
    ]


def _validation(summary: Summary) -> str:
    if (test := summary.validation) is None:
        return ""
    claim = f"the {metric_name(summary)} of {test.classifier} is below {percent(test.bound)}"
    if test.patients is None:
        return f"No test set is expected to show that {claim}: its forecast is not."
    spread = f"{test.low:,} to {test.high or 0:,}, across the forecast's interval"
    if test.high is None:
        spread = f"{test.low:,} at the interval's best end; at its worst, none would do"
    elif test.high == FEWEST_TEST_PATIENTS:
        spread = "the fewest for which the test holds"
    return (
        f"Showing that {claim}, with {test.power:.0%} power, takes {test.patients:,} new "
        f"test patients ({spread})."
    )


def _rows(summary: Summary) -> str:
    if (rows := summary.more_rows) is None:
        return ""
    verdict = rows.verdict.replace(CANNOT_TELL, f"the pilot {CANNOT_TELL} whether more rows help")
    gain, low, high, other = (
        f"{100 * it:z.1f}" for it in (rows.gain, rows.low, rows.high, rows.gain_from_patients)
    )
    return (
        f"Going from {round(rows.fewer_rows, 1):g} to {round(rows.rows, 1):g} rows a patient "
        f"gained {gain} points ({low} to {high}), and doubling the patients to {rows.size:,} "
        f"gained {other}: {verdict}."
    )
