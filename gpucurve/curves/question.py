"""What a user asks of a study. None of it changes which fits are made."""

from dataclasses import dataclass, replace
from typing import Any, Self

from gpucurve.options.checks import high_probability, proportion
from gpucurve.options.fields import Options, option

MAX_PATIENTS = 10**9


@dataclass(frozen=True, kw_only=True)
class Question(Options):
    title = "question"

    at: int = option(
        200, "The number of training patients to forecast for.", metavar="N", most=MAX_PATIENTS
    )
    target_error: float | None = option(
        None, "An error to plan for, such as 0.1.", metavar="E", check=proportion
    )
    bound: float | None = option(
        None,
        "The error that a test set is to show the classifier is below. The default is the target.",
        metavar="E",
        check=proportion,
    )
    power: float = option(0.8, "The power of that test.", metavar="P", check=high_probability)

    def amended(self, **changes: Any) -> Self:
        """Return this question with those of the changes that are not None."""
        return replace(self, **{name: it for name, it in changes.items() if it is not None})
