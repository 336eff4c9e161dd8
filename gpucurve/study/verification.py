"""Forecasts from pilots of a cohort, beside what was then measured on the whole of it."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpucurve.io.store.atomic import write_json
from gpucurve.io.store.destinations import claim_files
from gpucurve.report.summary import VerificationSummary, VerifiedClassifier
from gpucurve.report.text.answer import verification_headline
from gpucurve.study.study import Study
from gpucurve.study.summarise import SUMMARY_VERSION

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = ("verification.json", "verification.png", "verification.svg")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Verification:
    """The result of `gpucurve.verify`.

    Attributes
    ----------
    studies : list of Study
        One for each pilot.
    sizes : tuple of int
        The training sizes that were measured on the whole cohort. The last is the target.
    measured : dict of str to ndarray
        Each classifier's value of the metric at those sizes.
    """

    studies: list[Study]
    sizes: tuple[int, ...]
    measured: dict[str, np.ndarray]
    n_patients: int

    def summary(self) -> dict[str, Any]:
        """Return the forecasts beside the measurements: the content of verification.json."""
        summary = summarise_verification(self)
        about = {"headline": verification_headline(summary), "format_version": SUMMARY_VERSION}
        return about | asdict(summary)

    def plot(self) -> "Figure":
        """Draw each pilot's curves and intervals over the measurements."""
        from gpucurve.report.figures.verification import draw_verification

        return draw_verification(
            [study.curves for study in self.studies], summarise_verification(self)
        )

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write verification.json, and the figure as verification.png and verification.svg."""
        from gpucurve.report.figures.style import save_figure

        claim_files(Path(folder), FILES, overwrite)
        summary_file, *figure_files = (Path(folder) / name for name in FILES)
        write_json(self.summary(), summary_file)
        save_figure(self.plot(), figure_files)

    def __repr__(self) -> str:
        return f"<Verification: {self.summary()['headline']}>"


def summarise_verification(verification: Verification) -> VerificationSummary:
    studies, measured = verification.studies, verification.measured
    first, chosen = studies[0], [study.best() for study in studies]
    metric = first.settings.scored_by
    truth = {name: float(errors[-1]) for name, errors in measured.items()}
    best = min(truth, key=lambda name: metric.value(truth[name]))
    losses = [abs(truth[name] - truth[best]) for name in chosen if name]

    def compared(name: str) -> VerifiedClassifier:
        forecasts = [study.forecast(name) for study in studies]
        made = [forecast for forecast in forecasts if forecast]
        misses = [abs(forecast.value - truth[name]) for forecast in made]
        return VerifiedClassifier(
            measured=measured[name].tolist(),
            forecasts=forecasts,
            mean_absolute_error=float(np.mean(misses)) if made else None,
            n_covered=sum(forecast.low <= truth[name] <= forecast.high for forecast in made),
        )

    return VerificationSummary(
        protocol=first.settings.protocol,
        metric=first.settings.metric,
        n_patients=verification.n_patients,
        pilot=first.record.n_patients,
        pilots=len(studies),
        at=first.record.question.at,
        sizes=list(verification.sizes),
        best=best,
        chosen=chosen,
        mean_loss_from_choice=float(np.mean(losses)) if losses else None,
        classifiers={name: compared(name) for name in measured},
        cautions=first.cautions(),
    )
