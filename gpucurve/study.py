"""A finished study, and the questions that it answers."""

import contextlib
import functools
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpucurve.classifiers import parse_classifier
from gpucurve.curves import planning
from gpucurve.curves.forecast import Curve, Forecast, fit_curves
from gpucurve.curves.limits import HORIZON, PILOTS_AHEAD, cautions
from gpucurve.curves.planning import Crossover, Recruitment
from gpucurve.curves.power import RowGain, Validation, row_gain, rows_worth, validation
from gpucurve.curves.significance import Significance, significance
from gpucurve.dataset import Dataset
from gpucurve.errors import InputError, suggest
from gpucurve.record import Record
from gpucurve.report.answer import answer
from gpucurve.settings import error_rate, patient_count, statistical_power
from gpucurve.summary import outlook, points, summarise

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from gpucurve.io.folders import StudyFolder
    from gpucurve.report.display import CurveDisplay


class Study:
    """The result of `gpucurve.run` or `gpucurve.load`. No method here trains anything.

    Where a method takes a `classifier` and a size `at`, they default to the best classifier and the
    study's own `at`.

    Attributes
    ----------
    curves : dict of str to Curve
        Each classifier's measured errors and power law.
    signal : bool or None
        Whether the true labels beat random ones; None with fewer than 19 permutations.
    settings : Settings
    record : Record
        The counts that all else is worked out from.

    Examples
    --------
    >>> import gpucurve
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> study = gpucurve.run(X[::14], y[::14])
    >>> forecast = study.forecast("svm-rbf", 200)
    >>> forecast.low < forecast.error < forecast.high < 0.2
    True
    >>> study.patients_for(0.2).verdict
    'reachable'
    """

    def __init__(self, record: Record, shown: Dataset | dict[str, Any]) -> None:
        """`shown` is the data for the report to show, or the exhibits that were made of it."""
        self.record, self.settings, self._shown = record, record.settings, shown

    @functools.cached_property
    def significance(self) -> Significance:
        return significance(self.record.counts, self.settings.protocol, self.settings.metric)

    @property
    def signal(self) -> bool | None:
        return self.significance.signal

    @functools.cached_property
    def curves(self) -> dict[str, Curve]:
        fitted = fit_curves(self.record, self.significance)
        return dict(zip(self.record.engines, fitted, strict=True))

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
        target, curves = error_rate(target_error), self._with_forecasts(classifier)
        if not curves or self.signal is False:
            return None
        return planning.recruitment(curves, target, HORIZON * self.record.n_patients)

    def chance_of_reaching(
        self, target_error: float, at: int | None = None, classifier: str | None = None
    ) -> float | None:
        """Return the probability that the error after training on `at` patients is that low."""
        target, name = error_rate(target_error), self._name(classifier, at)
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
        bound, power = error_rate(bound, "bound"), statistical_power(power)
        name, forecast = self._name(classifier, at), self.forecast(classifier, at)
        if name is None or forecast is None or self.signal is False:
            return None
        worth = rows_worth(self.record.counts, [*self.curves].index(name), self.settings.metric)
        return validation(name, forecast, worth, bound, power)

    def more_rows(self, classifier: str | None = None) -> RowGain | None:
        """Return whether more rows from each patient would help; None if each has just one."""
        name = self._name(classifier, None)
        return row_gain(self.record, name) if name else None

    def summary(
        self,
        at: int | None = None,
        target_error: float | None = None,
        bound: float | None = None,
        power: float = 0.8,
    ) -> dict[str, Any]:
        """Return the study as JSON values: with no arguments, the content of summary.json.

        `bound` and `power` are those of `patients_to_show`. The bound is by default the target.
        """
        target = self.settings.target_error if target_error is None else error_rate(target_error)
        bound = target if bound is None else bound
        return summarise(self, self._size(at), target, bound, statistical_power(power))

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each classifier and measured size: the content of curves.csv."""
        import pandas as pd

        return pd.DataFrame(points(self))

    def plot(self, ax: "Axes | None" = None, **line_options: Any) -> "CurveDisplay":
        """Draw the measured points and extrapolated curves, on new axes unless some are given."""
        from gpucurve.report.display import CurveDisplay

        return CurveDisplay(self.curves, self.summary()).plot(ax, **line_options)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write study.h5, summary.json, curves.csv, report.html and its figures.

        A folder that holds another study is refused, unless `overwrite`.
        """
        from gpucurve.io.folders import study_folder

        with study_folder(Path(folder), overwrite) as held:
            held.claim(self.record.fingerprint)
            self.write(held)
            held.tidy()

    def write(self, folder: "StudyFolder") -> None:
        """Do as `save` does, in a folder that has been claimed."""
        from gpucurve.io.csv_writer import write_csv
        from gpucurve.io.folders import CURVES_FILE, STUDY_FILE, SUMMARY_FILE
        from gpucurve.io.study_file import write_json, write_study
        from gpucurve.report.exhibits import exhibits_of
        from gpucurve.report.files import write_report

        if isinstance(self._shown, Dataset):
            self._shown = exhibits_of(self._shown, self.settings.seed)
        summary, rows, path = self.summary(), points(self), folder.path
        folder.check_held()
        write_study(self.record, self._shown, path / STUDY_FILE)
        write_json(summary, path / SUMMARY_FILE)
        write_csv(path / CURVES_FILE, rows[0], (row.values() for row in rows))
        write_report(path, self.curves, summary, self._answer(summary), outlook(self), self._shown)

    def _repr_html_(self) -> str:
        from gpucurve.report.page import notebook_html

        summary = self.summary()
        return notebook_html(summary, self._answer(summary))

    def _answer(self, summary: dict[str, Any]) -> list[str]:
        law = self.curves[summary["best"]].power_law if summary["best"] else None
        return answer(summary, law.error_at(2 * summary["at"]) if law else None)

    def __repr__(self) -> str:
        return f"<Study: {self.summary()['headline']}>"

    def _size(self, at: int | None) -> int:
        return self.settings.at if at is None else patient_count("at", at)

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
