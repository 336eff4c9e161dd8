"""The three sentences that a report opens with: what to expect, with how many, and how surely."""

from gpucurve.curves.planning import CLEAR
from gpucurve.data.notes import NoteKind
from gpucurve.report.summary import (
    Summary,
)
from gpucurve.report.text.headline import (
    metric_name,
    percent,
    probability,
    recruitment_sentence,
    rows_each,
    with_interval,
)
from gpucurve.sampling.significance import MIN_PERMUTATIONS


def answer(summary: Summary) -> list[str]:
    own, at = summary.classifiers.get(summary.best or ""), summary.at
    if not (own and own.forecast and own.power_law):
        return _no_forecast(summary)
    expected, error_if_doubled = with_interval(own.forecast), own.power_law.error_at(2 * at)
    if summary.signal is False:
        return [
            "This pilot shows no evidence of signal: its labels were not learned clearly better "
            f"than random ones{_p_value(summary)}.",
            f"The lowest forecast {metric_name(summary)} with {at:,} patients is {expected}, where "
            f"chance is {percent(summary.chance)}, so no sample size is offered.",
            "A weak signal can hide in a pilot this small: try other features, or a larger pilot.",
        ]
    return [
        f"With {at:,} patients{rows_each(summary)}, {summary.best} is forecast to do best. Its "
        f"{metric_name(summary)} should be {expected}.",
        recruitment_sentence(summary)
        or f"It measured {percent(own.mean_error[-1])} with {own.sizes[-1]:,} patients, and "
        f"recruiting {2 * at:,} instead of {at:,} would give about {percent(error_if_doubled)}.",
        _trust(summary),
    ]


def signal_sentence(summary: Summary) -> str:
    n_labellings = f"{summary.settings.permutations:,} random labellings"
    if summary.signal is None:
        needed = f"the test takes {MIN_PERMUTATIONS}"
        return f"This was not tested: the study had {n_labellings}, and {needed}."
    settings, p_value = summary.settings, f"p = {summary.p_value or 0:.2g}"
    return settings.procedure.describe_result(summary.signal, settings.permutations, p_value)


def _no_forecast(summary: Summary) -> list[str]:
    n_sizes = max(sum(own.fitted) for own in summary.classifiers.values())
    return [
        "There is no forecast, because too few training sizes were significant.",
        f"The paper's procedure fits a curve only to three or more sizes that beat random labels, "
        f"and no classifier had more than {n_sizes}.",
        "Its test often misses a real signal in a small pilot: run the default protocol, or add "
        "patients.",
    ]


def _trust(summary: Summary) -> str:
    chance = summary.leader.probability_best or 0
    doubts = [caution[0].lower() + caution[1:-1] for caution in summary.cautions]
    if chance < CLEAR:
        doubts.append(f"another classifier may prove better ({probability(1 - chance)})")
    if any(note.kind is NoteKind.LEAK for note in summary.notes):
        doubts.append("a feature may leak the label")
    listed = "; ".join([*doubts, "and " * bool(doubts) + "a new site or scanner is not forecast."])
    if summary.signal is None:
        return f"Signal was not tested; {listed}"
    backtested = " and forecasts like this one were backtested" * (not summary.cautions)
    return f"The signal is significant{_p_value(summary)}{backtested}, but {listed}"


def _p_value(summary: Summary) -> str:
    return "" if summary.p_value is None else f" (p = {summary.p_value:.2g})"
