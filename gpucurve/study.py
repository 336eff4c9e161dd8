"""A finished study, and the questions that it answers."""

import contextlib
import json
import math
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gpucurve
from gpucurve.classifiers import parse_classifier
from gpucurve.curves.forecast import Curve, Forecast, fit_curves
from gpucurve.curves.metrics import chance_level
from gpucurve.curves.planning import Crossover, crossovers, patients_for
from gpucurve.curves.significance import significance
from gpucurve.errors import InputError, suggest
from gpucurve.record import Record
from gpucurve.report.headline import headline
from gpucurve.settings import error_rate, patient_count

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Study:
    """The result of `gpucurve.run` or `gpucurve.load`. No method here trains anything.

    Attributes
    ----------
    curves : dict of str to Curve
        Each classifier's measured errors and power law.
    signal : bool or None
        Whether the true labels beat random ones; None with fewer than 19 permutations.
    settings : Settings
    record : Record
        The counts that all else is worked out from.
    """

    def __init__(self, record: Record) -> None:
        self.record, self.settings = record, record.settings
        self._test = significance(record.counts, self.settings.protocol, self.settings.metric)
        self.signal = self._test.signal
        fitted = fit_curves(record.counts, self._test, self.settings)
        self.curves = dict(zip(record.engines, fitted, strict=True))

    def forecast(self, classifier: str | None = None, at: int | None = None) -> Forecast | None:
        """Return the error expected after training on `at` patients, with a 90% interval.

        By default, that of the best classifier at the study's own `at`. It is None where the paper
        protocol found fewer than three significant sizes.
        """
        name = classifier or self.best(at)
        return None if name is None else self._curve(name).forecast(self._size(at))

    def best(self, at: int | None = None) -> str | None:
        """Return the classifier with the lowest forecast, or None if none has a forecast."""
        forecasts = {name: curve.forecast(self._size(at)) for name, curve in self.curves.items()}
        errors = {name: forecast.error for name, forecast in forecasts.items() if forecast}
        return min(errors, key=errors.__getitem__, default=None)

    def patients_for(self, target_error: float, classifier: str | None = None) -> int | None:
        """Return the training patients with which a classifier, by default any, reaches an error.

        It is None if no curve comes down so far, or if the pilot shows no evidence of signal.
        """
        target = error_rate(target_error)
        curves = [self._curve(classifier)] if classifier else self.curves.values()
        return None if self.signal is False else patients_for(curves, target)

    def crossovers(self) -> list[Crossover]:
        """Return the sizes at which one classifier's curve drops below another's."""
        return crossovers(self.curves)

    def summary(self) -> dict[str, Any]:
        """Return the study as JSON values: the content of summary.json."""
        record, settings, target = self.record, self.settings, self.settings.target_error
        summary = {
            "gpucurve_version": gpucurve.__version__,
            **asdict(settings),
            "sizes": list(settings.sizes or ()),
            "engine": record.engine,
            "n_patients": record.n_patients,
            "n_rows": record.n_rows,
            "n_features": record.n_features,
            "n_fits": math.prod(record.counts.missed.shape[:-1]),
            "classes": record.class_names,
            "mean_rows_per_patient": record.rows_per_patient,
            "chance": chance_level(record.counts.confusion[0].sum(axis=(0, 1)), settings.metric),
            "signal": self.signal,
            "p_value": self._test.p_value,
            "best": self.best(),
            "patients_for_target": None if target is None else self.patients_for(target),
            "crossovers": [asdict(crossover) for crossover in self.crossovers()],
            "classifiers": {name: self._describe(name) for name in self.curves},
            "notes": record.notes,
        }
        return {"headline": headline(summary)} | summary

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each classifier and measured size: the content of curves.csv."""
        import pandas as pd

        return pd.DataFrame(self._points())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the measured points and extrapolated curves, on new axes unless some are given."""
        from gpucurve.report.figure import draw_curves

        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(layout="constrained")[1]
        draw_curves(ax, self.curves, self.summary())
        return ax

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write study.h5, summary.json, curves.csv and the figure, as curves.png and curves.svg.

        A folder where these would replace another study's files is refused, unless `overwrite`.
        """
        from gpucurve.io import study_file
        from gpucurve.io.atomic import replacing
        from gpucurve.io.csv_writer import write_csv
        from gpucurve.report.figure import save_curves

        folder, summary, points = Path(folder), self.summary(), self._points()
        study_file.claim_folder(folder, self.record.fingerprint, overwrite)
        study_file.write_study(self.record, folder / study_file.STUDY_FILE)
        with replacing(folder / study_file.SUMMARY_FILE) as draft:
            draft.write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n")
        write_csv(folder / study_file.CURVES_FILE, points[0], (row.values() for row in points))
        save_curves([folder / name for name in study_file.FIGURE_FILES], self.curves, summary)

    def __repr__(self) -> str:
        return f"<Study: {self.summary()['headline']}>"

    def _size(self, at: int | None) -> int:
        return self.settings.at if at is None else patient_count("at", at)

    def _curve(self, name: str) -> Curve:
        if name not in self.curves:
            with contextlib.suppress(InputError):
                name = parse_classifier(name).name
        if name not in self.curves:
            raise InputError(f"This study has no classifier {name!r}. {suggest(name, self.curves)}")
        return self.curves[name]

    def _describe(self, name: str) -> dict[str, Any]:
        curve, forecast = self.curves[name], self.forecast(name)
        return {
            "sizes": curve.sizes.tolist(),
            "mean_error": curve.mean_error.tolist(),
            "p_value": [None if math.isnan(p) else p for p in curve.p_value.tolist()],
            "fitted": curve.fitted.tolist(),
            "power_law": curve.power_law and asdict(curve.power_law),
            "forecast": forecast and asdict(forecast),
            "engines": self.record.engines[name],
        }

    def _points(self) -> list[dict[str, Any]]:
        return [
            {
                "classifier": name,
                "size": int(size),
                "mean_error": float(error),
                "p_value": float(p_value),
                "curve_error": curve.power_law.error_at(size) if curve.power_law else math.nan,
            }
            for name, curve in self.curves.items()
            for size, error, p_value in zip(
                curve.sizes, curve.mean_error, curve.p_value, strict=True
            )
        ]
