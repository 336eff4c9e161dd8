"""What a user asks of a study. None of it changes which fits are made."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

from gpucurve.errors import InputError
from gpucurve.metrics import METRICS
from gpucurve.options.checks import high_probability, proportion
from gpucurve.options.fields import Options, option

if TYPE_CHECKING:
    from gpucurve.metrics.metric import Metric

MAX_PATIENTS = 10**9
MOST_ASSURANCE = 0.999  # a forecast's quantiles are tabulated no farther


def _assurance(name: str, value: object) -> float:
    if (assurance := high_probability(name, value)) > MOST_ASSURANCE:
        raise InputError(f"`{name}` must be at most {MOST_ASSURANCE}, not {value!r}.")
    return assurance


def _share_lost(name: str, value: object) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= 0.9):
        raise InputError(f"`{name}` must be from 0 to 0.9, such as 0.1 for 10%, not {value!r}.")
    return float(value)


@dataclass(frozen=True, kw_only=True)
class Question(Options):
    title = "question"

    at: int = option(
        200, "The number of training patients to forecast for.", metavar="N", most=MAX_PATIENTS
    )
    target: float | None = option(
        None,
        "The value of the metric to plan a sample size for, such as 0.8 for an AUC, or 0.1 for an "
        "error.",
        metavar="VALUE",
        check=proportion,
    )
    target_error: float | None = option(
        None, "The same as the target, for the error alone.", metavar="E", check=proportion
    )
    assurance: float = option(
        0.8,
        "The probability with which the planned number of patients should really reach the target.",
        metavar="P",
        check=_assurance,
    )
    dropout: float = option(
        0.0, "The share of recruited patients who will be lost.", metavar="SHARE", check=_share_lost
    )
    bound: float | None = option(
        None,
        "The value that a test set should show the classifier to beat. The default is the target.",
        metavar="VALUE",
        check=proportion,
    )
    power: float = option(0.8, "The power of that test.", metavar="P", check=high_probability)

    def in_terms_of(self, metric: "Metric") -> Self:
        """Return this question with any `target_error` as its `target`, if that makes sense."""
        if self.target_error is None:
            return self
        if self.target is not None:
            raise InputError("Give either `target` or `target_error`, and not both.")
        if metric.higher_is_better:
            raise InputError(
                f"`target_error` is an error, and the metric is the {metric.label}. Give the "
                f"{metric.label} that you want with `target`."
            )
        return replace(self, target=self.target_error, target_error=None)

    def amended(self, **changes: Any) -> Self:
        """Return this question with those of the changes that are not None."""
        return replace(self, **{name: it for name, it in changes.items() if it is not None})


@dataclass(frozen=True, kw_only=True)
class NewQuestion(Question):
    """A finished study can also be asked in another metric, or about new sites."""

    metric: str | None = option(None, "The metric to answer in.", choices=METRICS)
    new_site: bool = option(
        False, "Answer for sites that give no training patient. The pilot must have three sites."
    )
