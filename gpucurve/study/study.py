"""A finished study: its answers, its summary and its files."""

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpucurve.curves.question import NewQuestion
from gpucurve.curves.record import Record
from gpucurve.data.dataset import Dataset
from gpucurve.data.exhibits import Exhibits
from gpucurve.io.store.atomic import write_json
from gpucurve.io.store.cohort_file import write_cohort
from gpucurve.io.store.csv_writer import write_csv
from gpucurve.options.fields import Keywords
from gpucurve.report.text.answer import headline
from gpucurve.study.answers import Answers
from gpucurve.study.file import STUDY_FILE, write_study
from gpucurve.study.folder import (
    COHORT_FILE,
    CURVES_FILE,
    SUMMARY_FILE,
    StudyFolder,
    study_files,
    study_folder,
)
from gpucurve.study.summarise import as_json, outlooks, points, summarise

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from gpucurve.report.figures.curves import CurveDisplay


class Study(Answers):
    """The result of `gpucurve.run` or `gpucurve.load`. No method here trains anything.

    Where a method takes a `classifier`, a size `at` or a `metric`, they default to the best
    classifier and to the study's own `at` and `metric`.

    Attributes
    ----------
    curves : dict of str to Curve
        Each classifier's measurements and forecast, in the study's own metric.
    metrics : list of str
        The metrics that it can answer in.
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
    >>> forecast.low < forecast.value < forecast.high < 0.2
    True
    >>> study.plan(0.9, metric="auc").training < 40
    True
    """

    def __init__(self, record: Record, shown: Dataset | Exhibits) -> None:
        """`shown` is the data for the report to show, or the exhibits that were made of it."""
        super().__init__(record)
        self._shown = shown

    @functools.cached_property
    def exhibits(self) -> Exhibits:
        """What the report shows of the data itself."""
        from gpucurve.models.exhibits import exhibits_of

        shown = self._shown
        return exhibits_of(shown, self.settings.seed) if isinstance(shown, Dataset) else shown

    def summary(
        self,
        at: int | None = None,
        target_error: float | None = None,
        bound: float | None = None,
        power: float | None = None,
        **question: Any,
    ) -> dict[str, Any]:
        """Return the study as JSON values: with no arguments, the content of summary.json.

        The parameters are the options of `gpucurve forecast`, such as `metric` and `target`.
        """
        question |= {"at": at, "target_error": target_error, "bound": bound, "power": power}
        Keywords(question, [NewQuestion])
        return as_json(summarise(self, **question))

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each classifier and measured size: the content of curves.csv."""
        import pandas as pd

        return pd.DataFrame(points(self, summarise(self)))

    def plot(
        self, ax: "Axes | None" = None, *, metric: str | None = None, **line_options: Any
    ) -> "CurveDisplay":
        """Draw the measured points and the forecasts, on new axes unless some are given."""
        from gpucurve.report.figures.curves import CurveDisplay

        display = CurveDisplay(self.in_metric(metric).curves, summarise(self, metric))
        return display.plot(ax, **line_options)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write study.h5, summary.json, curves.csv, report.html, its figures and the private audit.

        A folder that holds another study is refused, unless `overwrite`.
        """
        with study_folder(Path(folder), overwrite) as held:
            held.claim(self.record.fingerprint, study_files(self.record.mistakes is not None))
            write_folder(self, held)

    def _repr_html_(self) -> str:
        from gpucurve.report.page import notebook_html

        return notebook_html(summarise(self))

    def __repr__(self) -> str:
        return f"<Study: {headline(summarise(self))}>"


def write_folder(study: Study, folder: StudyFolder, cohort: Dataset | None = None) -> None:
    """Write a study's files, and any cohort that was extracted for it, into a claimed folder."""
    from gpucurve.report.files import begin_figures, write_audit, write_report

    figures = begin_figures(study.curves, summary := summarise(study))
    exhibits, rows = study.exhibits, points(study, summary)
    with folder.replacing() as path:
        write_study(study.record, exhibits, path / STUDY_FILE)
        write_json(as_json(summary), path / SUMMARY_FILE)
        write_csv(path / CURVES_FILE, rows[0], (row.values() for row in rows))
        write_report(path, figures, summary, outlooks(study), exhibits)
        write_audit(path, summary, study.record.notes, exhibits)
        if cohort:
            write_cohort(cohort, path / COHORT_FILE)
