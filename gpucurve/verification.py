"""The paper's step 5: forecast from pilots of a larger cohort, then measure what was forecast."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpucurve.classifiers import DEFAULT_CLASSIFIERS, parse_classifiers
from gpucurve.curves.metrics import error_of
from gpucurve.dataset import Dataset
from gpucurve.engines.cluster import working
from gpucurve.errors import InputError, one_of, whole_number
from gpucurve.report.headline import verification_headline
from gpucurve.running import read_input, run
from gpucurve.sampling.pilot import MIN_PATIENTS, draw_patients, draw_pilot
from gpucurve.sampling.protocols import Resampled
from gpucurve.sampling.streams import Purpose, stream
from gpucurve.settings import ENGINES, patient_count
from gpucurve.stages import Stages
from gpucurve.study import Study
from gpucurve.summary import SUMMARY_VERSION

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = ("verification.json", "verification.png", "verification.svg")
FEWEST_LEFT = 5  # patients to test on, beside those who train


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
        Each classifier's error at those sizes.
    """

    studies: list[Study]
    sizes: tuple[int, ...]
    measured: dict[str, np.ndarray]
    n_patients: int

    def summary(self) -> dict[str, Any]:
        """Return the forecasts beside the measurements: the content of verification.json."""
        first, chosen = self.studies[0], [study.best() for study in self.studies]
        truth = {name: float(errors[-1]) for name, errors in self.measured.items()}
        losses = [truth[name] - min(truth.values()) for name in chosen if name]
        summary = {
            "format_version": SUMMARY_VERSION,
            "protocol": first.settings.protocol,
            "metric": first.settings.metric,
            "n_patients": self.n_patients,
            "pilot": first.record.n_patients,
            "pilots": len(self.studies),
            "at": first.settings.at,
            "sizes": list(self.sizes),
            "best": min(truth, key=truth.__getitem__),
            "chosen": chosen,
            "mean_loss_from_choice": float(np.mean(losses)) if losses else None,
            "classifiers": {name: self._compare(name) for name in self.measured},
            "cautions": first.cautions(),
        }
        return {"headline": verification_headline(summary)} | summary

    def plot(self) -> "Figure":
        """Draw each pilot's curves and intervals over the measured errors."""
        from gpucurve.report.verification import draw_verification

        return draw_verification([study.curves for study in self.studies], self.summary())

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write verification.json, and the figure as verification.png and verification.svg."""
        from gpucurve.io.folders import claim_files
        from gpucurve.io.study_file import write_json
        from gpucurve.report.figure import save_figure

        claim_files(Path(folder), FILES, overwrite)
        summary_file, *figure_files = (Path(folder) / name for name in FILES)
        write_json(self.summary(), summary_file)
        save_figure(self.plot(), figure_files)

    def __repr__(self) -> str:
        return f"<Verification: {self.summary()['headline']}>"

    def _compare(self, name: str) -> dict[str, Any]:
        forecasts = [study.forecast(name) for study in self.studies]
        made, truth = [one for one in forecasts if one], float(self.measured[name][-1])
        misses = [abs(forecast.error - truth) for forecast in made]
        return {
            "measured": self.measured[name].tolist(),
            "forecasts": [forecast and asdict(forecast) for forecast in forecasts],
            "mean_absolute_error": float(np.mean(misses)) if made else None,
            "n_covered": sum(forecast.low <= truth <= forecast.high for forecast in made),
        }


def verify(
    X: Any,
    y: Any = None,
    patients: Any = None,
    *,
    pilot: int,
    at: int,
    pilots: int = 5,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Callable[[str, int, int], None] | None = None,
    **options: Any,
) -> Verification:
    """Forecast from random pilots of a cohort, then train on `at` of its patients and measure.

    Parameters
    ----------
    X, y, patients
        The whole cohort, as for `gpucurve.run`.
    pilot, at : int
        The patients in each pilot, and the larger number to forecast for.
    pilots : int
        How many pilots to draw.
    output, overwrite, progress
        As for `gpucurve.run`.
    **options
        Any other option of `gpucurve.run`. The resampled protocol's forecast does not depend on
        random labellings, so here it has none unless `permutations` is given.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> summary = verify(*load_wine(return_X_y=True), pilot=30, at=120, pilots=2).summary()
    >>> summary["classifiers"]["svm-rbf"]["mean_absolute_error"] < 0.05
    True
    """
    size, at = whole_number("pilot", pilot, least=MIN_PATIENTS), patient_count("at", at)
    n_pilots = whole_number("pilots", pilots, least=1, most=1000)
    if at <= size:
        raise InputError(f"at must be larger than the pilot of {size}, not {at}.")
    if output is not None:
        from gpucurve.io.folders import claim_files

        claim_files(Path(output), FILES, overwrite)
    report, defaults = progress or (lambda stage, done, total: None), run.__kwdefaults__ or {}
    chosen = {name: options.pop(name) for name in defaults if name in options}
    if str(chosen.get("protocol")).lower() != "paper":
        chosen.setdefault("permutations", 0)
    given = defaults | chosen
    engine = one_of("engine", given["engine"], ENGINES)
    seed = whole_number("seed", given["seed"], least=0)
    with working(given["workers"], chosen.pop("scheduler", None)) as workers:
        stages = Stages(engine, workers, report)
        dataset, _ = read_input(X, y, patients, options, stages, seed, given["rows_per_patient"])
        verification = _verified(dataset, size, at, n_pilots, seed, chosen, stages)
    if output is not None:
        verification.save(output, overwrite=overwrite)
    return verification


def _verified(
    dataset: Dataset,
    size: int,
    at: int,
    n_pilots: int,
    seed: int,
    options: dict[str, Any],
    stages: Stages,
) -> Verification:
    n_patients = len(np.unique(dataset.patient_index))
    if at > n_patients - FEWEST_LEFT:
        raise InputError(
            f"Training on {at:,} of the {n_patients:,} patients leaves too few to test on. "
            f"Use at up to {n_patients - FEWEST_LEFT:,}."
        )

    studies = []
    for number in range(n_pilots):
        stages.report("Forecasting from pilots", number, n_pilots)
        drawn = draw_patients(dataset, size, stream(seed, Purpose.PILOTS, size, number))
        studies.append(run(drawn, at=at, scheduler=stages.workers, **options))

    sizes = tuple(np.unique(np.geomspace(size // 2, at, 4).round().astype(int)).tolist())
    settings = replace(studies[0].settings, protocol="resampled", sizes=sizes, permutations=0)
    design = Resampled(draw_pilot(dataset, settings.rows_per_patient, seed), settings)
    classifiers = parse_classifiers(options.get("classifiers", DEFAULT_CLASSIFIERS))
    counts = stages.measure("Measuring the whole cohort", design, classifiers)
    errors = error_of(counts.confusion.sum(axis=2), settings.metric)
    return Verification(
        studies=studies,
        sizes=sizes,
        measured=dict(zip(studies[0].curves, errors, strict=True)),
        n_patients=n_patients,
    )
