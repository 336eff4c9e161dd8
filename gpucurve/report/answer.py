"""The three sentences that a report opens with: what to expect, with how many, and how surely."""

from gpucurve.curves.planning import CLEAR
from gpucurve.curves.significance import MIN_PERMUTATIONS
from gpucurve.report.headline import (
    Summary,
    metric_name,
    percent,
    probability,
    recruitment_sentence,
    rows_each,
)


def answer(summary: Summary, error_if_doubled: float | None) -> list[str]:
    """`error_if_doubled` is the best classifier's forecast with twice the patients."""
    if summary["best"] is None or error_if_doubled is None:
        return _no_forecast(summary)
    own, at = summary["classifiers"][summary["best"]], summary["at"]
    forecast = own["forecast"]
    expected = (
        f"{percent(forecast['error'])} (90% interval {percent(forecast['low'])} to "
        f"{percent(forecast['high'])})"
    )
    if summary["signal"] is False:
        return [
            "This pilot shows no evidence of signal: its labels were not learned clearly better "
            f"than random ones{_p_value(summary)}.",
            f"The lowest forecast {metric_name(summary)} with {at:,} patients is {expected}, where "
            f"chance is {percent(summary['chance'])}, so no sample size is offered.",
            "A weak signal can hide in a pilot this small: try other features, or a larger pilot.",
        ]
    return [
        f"With {at:,} patients{rows_each(summary)}, {summary['best']} is forecast to do best, with "
        f"{'a' if summary['metric'] != 'error' else 'an'} {metric_name(summary)} of {expected}.",
        recruitment_sentence(summary)
        or f"It measured {percent(own['mean_error'][-1])} with {own['sizes'][-1]:,} patients, and "
        f"recruiting {2 * at:,} instead of {at:,} would give about {percent(error_if_doubled)}.",
        _trust(summary),
    ]


def signal_sentence(summary: Summary) -> str:
    n_labellings = f"{summary['permutations']:,} random labellings"
    if summary["signal"] is None:
        needed = f"the test takes {MIN_PERMUTATIONS}"
        return f"This was not tested: the study had {n_labellings}, and {needed}."
    if summary["protocol"] == "paper":
        found = "At least one" if summary["signal"] else "No"
        return f"{found} classifier beat {n_labellings} (p < 0.05) at three sizes or more."
    found = "Yes. The true labels were" if summary["signal"] else "The true labels were not"
    return (
        f"{found} learned clearly better than {n_labellings}{_p_value(summary)}. The test takes "
        "the best classifier under each labelling, so it allows for having tried several."
    )


def _no_forecast(summary: Summary) -> list[str]:
    n_sizes = max(sum(own["fitted"]) for own in summary["classifiers"].values())
    return [
        "There is no forecast, because too few training sizes were significant.",
        f"The paper's procedure fits a curve only to three or more sizes that beat random labels, "
        f"and no classifier had more than {n_sizes}.",
        "Its test often misses a real signal in a small pilot: run the default protocol, or add "
        "patients.",
    ]


def _trust(summary: Summary) -> str:
    chance = summary["classifiers"][summary["best"]]["probability_best"]
    doubts = [caution[0].lower() + caution[1:-1] for caution in summary["cautions"]]
    if chance < CLEAR:
        doubts.append(f"another classifier may prove better ({probability(1 - chance)})")
    if any(note.startswith("Possible leak") for note in summary["notes"]):
        doubts.append("a feature may leak the label")
    listed = "; ".join([*doubts, "and " * bool(doubts) + "a new site or scanner is not forecast."])
    if summary["signal"] is None:
        return f"Signal was not tested; {listed}"
    backtested = " and forecasts like this one were backtested" * (not summary["cautions"])
    return f"The signal is significant{_p_value(summary)}{backtested}, but {listed}"


def _p_value(summary: Summary) -> str:
    return "" if summary["p_value"] is None else f" (p = {summary['p_value']:.2g})"
