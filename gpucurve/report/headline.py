"""A study's answer in plain sentences."""

from collections.abc import Mapping
from typing import Any


def percent(share: float) -> str:
    return f"{share:.1%}"


def metric_name(summary: Mapping[str, Any]) -> str:
    return str(summary["metric"]).replace("_", " ")


def headline(summary: Mapping[str, Any]) -> str:
    sentences = [_doubt(summary), _forecast(summary), _recruitment(summary)]
    return " ".join(sentence for sentence in sentences if sentence)


def _doubt(summary: Mapping[str, Any]) -> str:
    if summary["signal"] is None:
        return "Signal was not tested, which takes at least 19 permutations."
    if summary["signal"]:
        return ""
    return (
        "This pilot shows no evidence of signal: its labels were not learned clearly better than "
        f"random ones, and chance is {percent(summary['chance'])}."
    )


def _forecast(summary: Mapping[str, Any]) -> str:
    if (best := summary["best"]) is None:
        return "No classifier beat random labels at three sizes, so there is no forecast."
    forecast, rows = summary["classifiers"][best]["forecast"], summary["mean_rows_per_patient"]
    each = "" if rows == 1 else f" of {round(rows, 1):g} training rows each"
    return (
        f"With {summary['at']:,} patients{each}, the lowest forecast {metric_name(summary)} is "
        f"{percent(forecast['error'])} (90% interval {percent(forecast['low'])} to "
        f"{percent(forecast['high'])}), by {best}."
    )


def _recruitment(summary: Mapping[str, Any]) -> str:
    target, needed = summary["target_error"], summary["patients_for_target"]
    if target is None or summary["signal"] is False or summary["best"] is None:
        return ""
    if needed is None:
        return f"No curve comes down to {percent(target)} with these features."
    return f"The first curve to reach {percent(target)} does so at {needed:,} patients."
