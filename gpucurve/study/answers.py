"""The questions that a study's counts can answer."""

import contextlib
import functools
from dataclasses import replace

from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.curves import planning
from gpucurve.curves.backtested_range import HORIZON, PILOTS_AHEAD, cautions
from gpucurve.curves.forecast import Curve, Forecast, fit_curves
from gpucurve.curves.planning import Crossover, Recruitment
from gpucurve.curves.power import RowGain, Validation, row_gain, rows_worth, validation
from gpucurve.curves.record import Record
from gpucurve.errors import InputError, suggest
from gpucurve.options.checks import high_probability, proportion
from gpucurve.sampling.significance import Significance


class Answers:
    """The part of a `Study` that answers questions. No method trains anything."""

    def __init__(self, record: Record) -> None:
        self.record, self.settings = record, record.settings

    @functools.cached_property
    def significance(self) -> Significance:
        return self.settings.procedure.test(self.record.counts, self.settings.scored_by)

    @property
    def signal(self) -> bool | None:
        return self.significance.signal

    @functools.cached_property
    def curves(self) -> dict[str, Curve]:
        fitted = fit_curves(self.record, self.significance)
        return dict(zip(self.record.names, fitted, strict=True))

    def forecast(self, classifier: str | None = None, at: int | None = None) -> Forecast | None:
        """Return the error expected after training on `at` patients, with a 90% interval.

        It is None where the paper protocol found fewer than three significant sizes.
        """
        name = self._name(classifier, at)
        forecast = self.curves[name].forecast(self._size(at)) if name else None
        return forecast and replace(forecast, backtested=not self.cautions(at))

    def cautions(self, at: int | None = None) -> list[str]:
        """Return a sentence for each way in which a forecast is outside the backtested range."""
        return cautions(self.record, self._size(at))

    def best(self, at: int | None = None) -> str | None:
        """Return the classifier with the lowest forecast, or None if none has a forecast."""
        size = self._size(at)
        errors = {n: c.power_law.error_at(size) for n, c in self.curves.items() if c.power_law}
        return min(errors, key=errors.__getitem__, default=None)

    def probability_best(self, at: int | None = None) -> dict[str, float]:
        """Return each classifier's probability of having the lowest true error."""
        size, curves = self._size(at), self._with_forecasts()
        return planning.probability_best(curves, size) if curves else {}

    def crossovers(self, at: int | None = None) -> list[Crossover]:
        """Return where one curve drops below another, up to ten pilots or `at` if that is more."""
        horizon = max(PILOTS_AHEAD[1] * self.record.n_patients, self._size(at))
        return planning.crossovers(curves, horizon) if (curves := self._with_forecasts()) else []

    def patients_for(
        self, target_error: float, classifier: str | None = None
    ) -> Recruitment | None:
        """Return the training patients with which a classifier, by default any, reaches an error.

        It is None if there is no forecast, or if the pilot shows no evidence of signal.
        """
        target, curves = proportion("target_error", target_error), self._with_forecasts(classifier)
        if not curves or self.signal is False:
            return None
        return planning.recruitment(curves, target, HORIZON * self.record.n_patients)

    def chance_of_reaching(
        self, target_error: float, at: int | None = None, classifier: str | None = None
    ) -> float | None:
        """Return the probability that the error after training on `at` patients is that low."""
        target, name = proportion("target_error", target_error), self._name(classifier, at)
        curve = self._with_forecasts().get(name or "")
        return curve.chance_of(target, self._size(at)) if curve else None

    def patients_to_show(
        self,
        bound: float,
        power: float = 0.8,
        at: int | None = None,
        classifier: str | None = None,
    ) -> Validation | None:
        """Return the test patients who show that a model trained on `at` errs less than `bound`.

        It is None if there is no forecast, or if the pilot shows no evidence of signal.
        """
        bound, power = proportion("bound", bound), high_probability("power", power)
        name, forecast = self._name(classifier, at), self.forecast(classifier, at)
        if name is None or forecast is None or self.signal is False:
            return None
        worth = rows_worth(self.record.counts, [*self.curves].index(name), self.settings.scored_by)
        return validation(name, forecast, worth, bound, power)

    def more_rows(self, classifier: str | None = None) -> RowGain | None:
        """Return whether more rows from each patient would help; None if each has just one."""
        name = self._name(classifier, None)
        return row_gain(self.record, name) if name else None

    def _size(self, at: int | None) -> int:
        return self.record.question.amended(at=at).at

    def _name(self, given: str | None, at: int | None) -> str | None:
        if given is None:
            return self.best(at)
        if given in self.curves:
            return given
        with contextlib.suppress(InputError):
            if (name := parse_classifier(given).name) in self.curves:
                return name
        raise InputError(
            f"This study has no classifier {given!r}. {suggest(str(given), self.curves)}"
        )

    def _with_forecasts(self, only: str | None = None) -> dict[str, Curve]:
        names = self.curves if only is None else [self._name(only, None)]
        return {n: curve for n, curve in self.curves.items() if n in names and curve.power_law}
