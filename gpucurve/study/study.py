"""A finished study: its answers, its summary and its files."""

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpucurve.curves.record import Record
from gpucurve.data.dataset import Dataset
from gpucurve.data.exhibits import Exhibits
from gpucurve.io.store.atomic import write_json
from gpucurve.io.store.cohort_file import write_cohort
from gpucurve.io.store.csv_writer import write_csv
from gpucurve.report.text.headline import headline
from gpucurve.study.answers import Answers
from gpucurve.study.file import STUDY_FILE, write_study
from gpucurve.study.folder import COHORT_FILE, CURVES_FILE, SUMMARY_FILE, StudyFolder, study_folder
from gpucurve.study.summarise import as_json, outlooks, points, summarise

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from gpucurve.report.figures.curves import CurveDisplay


class Study(Answers):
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
    ) -> dict[str, Any]:
        """Return the study as JSON values: with no arguments, the content of summary.json.

        `bound` and `power` are those of `patients_to_show`. The bound is by default the target.
        """
        changes = {"at": at, "target_error": target_error, "bound": bound, "power": power}
        return as_json(summarise(self, self.record.question.amended(**changes)))

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each classifier and measured size: the content of curves.csv."""
        import pandas as pd

        return pd.DataFrame(points(summarise(self)))

    def plot(self, ax: "Axes | None" = None, **line_options: Any) -> "CurveDisplay":
        """Draw the measured points and extrapolated curves, on new axes unless some are given."""
        from gpucurve.report.figures.curves import CurveDisplay

        return CurveDisplay(self.curves, summarise(self)).plot(ax, **line_options)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write study.h5, summary.json, curves.csv, report.html and its figures.

        A folder that holds another study is refused, unless `overwrite`.
        """
        with study_folder(Path(folder), overwrite) as held:
            held.claim(self.record.fingerprint)
            write_folder(self, held)

    def _repr_html_(self) -> str:
        from gpucurve.report.page import notebook_html

        return notebook_html(summarise(self))

    def __repr__(self) -> str:
        return f"<Study: {headline(summarise(self))}>"


def write_folder(study: Study, folder: StudyFolder, cohort: Dataset | None = None) -> None:
    """Write a study's files, and any cohort that was extracted for it, into a claimed folder."""
    from gpucurve.report.files import write_report

    summary, exhibits, path = summarise(study), study.exhibits, folder.path
    rows = points(summary)
    folder.check_held()
    write_study(study.record, exhibits, path / STUDY_FILE)
    write_json(as_json(summary), path / SUMMARY_FILE)
    write_csv(path / CURVES_FILE, rows[0], (row.values() for row in rows))
    write_report(path, study.curves, summary, outlooks(study), exhibits)
    if cohort:
        write_cohort(cohort, path / COHORT_FILE)
    folder.tidy()
