"""A trained model's results on a labelled cohort."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.model_counts import ModelCounts
from gpucurve.errors import InputError
from gpucurve.features.origin import Origin
from gpucurve.io.store.atomic import write_json
from gpucurve.io.store.destinations import claim_files
from gpucurve.metrics import METRICS, dice
from gpucurve.models.estimates import Bootstrap, Estimate
from gpucurve.models.model import Model, Scored
from gpucurve.report.evaluation_summary import AtSite, ClassCurves, EvaluationSummary
from gpucurve.report.file_names import AUDIT_FILE
from gpucurve.report.text import evaluation as text
from gpucurve.report.text.tables import Cells
from gpucurve.sampling.streams import Purpose, stream
from gpucurve.study.file import STUDY_FILE
from gpucurve.study.summarise import SUMMARY_VERSION

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = ("evaluation.html", "evaluation.json", "evaluation.png", "evaluation.svg", AUDIT_FILE)
MOST_LEVELS = 400  # of a probability, when resampling and in a drawn ROC curve
ROWS_A_BIN, BINS = 15, (3, 10)  # of a calibration curve


class Evaluation(Mapping[str, Estimate]):
    """The result of `gpucurve.evaluate`: an `Estimate` for each metric, by its name.

    With two classes it also has the second one's ``sensitivity`` and ``specificity``.

    Attributes
    ----------
    found : EvaluationSummary
        It also has the estimates for each of the `classes` and at each of the `sites`.
    dice_by_patient : dict of str to float
        For masks, the Dice of each patient who has a marked class. It names patients.
    """

    def __init__(
        self, model: Model, cohort: Dataset, labels: np.ndarray, scored: Scored, confidence: float,
        seed: int,
    ) -> None:  # fmt: skip
        """`labels` are the rows' places among the model's classes."""
        present, first_rows, patients = np.unique(cohort.patient_index, True, True)
        rows = *scored, labels, patients, cohort.weights
        exact, coarse = ModelCounts.of(*rows), ModelCounts.of(*rows, most_levels=MOST_LEVELS)
        whole = Bootstrap(exact, coarse, confidence, stream(seed, Purpose.BOOTSTRAP))
        has_masks = model.threshold is not None
        metrics = [it for it in METRICS.values() if not it.refusal(has_masks)]
        n_rows = np.bincount(labels, minlength=len(model.class_names))
        shown = {
            name: label
            for label, name in enumerate(model.class_names)
            if label > 0 or len(model.class_names) > 2
        }
        sites = np.array([]) if cohort.sites is None else cohort.sites[first_rows]
        self.found = EvaluationSummary(
            classifier=model.classifier,
            n_training_patients=model.training["n_patients"],
            n_patients=len(present),
            n_rows=len(labels),
            row_noun=Origin.of(model.settings).row_noun,
            confidence=confidence,
            metric=model.training["metric"],
            metrics=whole.metrics(metrics),
            classes={name: whole.rates(label) for name, label in shown.items()},
            sites={
                site: AtSite(patients=len(own), metrics=whole.of_patients(own).metrics(metrics))
                for site, own in _by_site(sites).items()
            },
            curves={
                name: _curves(coarse, label, scored.probabilities[label], labels, cohort.weights)
                for name, label in shown.items()
                if 0 < n_rows[label] < len(labels)
            },
            absent_classes=[*compress(model.class_names, n_rows == 0)],
            balance=cohort.balance(),
            is_overlap_checked=model.fingerprints is not None,
            notes=[note.shareable for note in cohort.notes if note.shareable],
        )
        rates = self.found.classes.get(model.class_names[1], {})
        self._estimates = self.found.metrics | (rates if len(model.class_names) == 2 else {})
        self._private_notes = [note for note in cohort.notes if note != note.shareable]
        each = dice.of_each_patient(exact) if has_masks else np.zeros(0)
        self.dice_by_patient = {
            cohort.patient_names[patient]: float(value)
            for patient, value in zip(present, each, strict=False)
            if np.isfinite(value)
        }

    def __getitem__(self, name: str) -> Estimate:
        return self._estimates[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._estimates)

    def __len__(self) -> int:
        return len(self._estimates)

    def summary(self) -> dict[str, Any]:
        """Return the evaluation as JSON values: the content of evaluation.json."""
        about = {"headline": " ".join(text.evaluation_answer(self.found))}
        return about | {"format_version": SUMMARY_VERSION} | asdict(self.found)

    def plot(self) -> "Figure":
        """Draw the ROC curves and the calibration curves."""
        from gpucurve.report.figures.evaluation import draw_evaluation

        return draw_evaluation(self.found)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write evaluation.html, evaluation.json, the figure, and any private audit."""
        from gpucurve.report.figures.style import save_figure
        from gpucurve.report.sheet import write_sheet

        claim_folder(Path(folder), overwrite)
        page, summary_file, *figure_files, audit = (Path(folder) / name for name in FILES)
        write_json(self.summary(), summary_file)
        save_figure(self.plot(), figure_files)
        write_sheet(
            page,
            title=f"A {self.found.classifier} model, tested on {self.found.n_patients:,} patients",
            answer=text.evaluation_answer(self.found),
            tables=text.evaluation_tables(self.found),
            figures={text.CAPTION: figure_files[-1]},
            notes=self.found.notes,
            methods=text.evaluation_methods(self.found),
        )
        audit.unlink(missing_ok=True)
        if self.dice_by_patient or self._private_notes:
            worst_first = sorted(self.dice_by_patient.items(), key=lambda it: it[1])
            cells = Cells(["Patient", "Dice"], [[name, f"{it:.3f}"] for name, it in worst_first])
            audit.parent.mkdir(exist_ok=True)
            write_sheet(
                audit,
                title="Private audit",
                answer=["Do not share this page. It may name patients, cases and files."],
                tables={"Each patient's Dice, from the worst": cells} if worst_first else {},
                notes=self._private_notes,
            )

    def __repr__(self) -> str:
        return f"<Evaluation: {self.summary()['headline']}>"


def claim_folder(folder: Path, overwrite: bool) -> None:
    """Only an earlier evaluation's audit may be replaced, and never a study's."""
    claim_files(folder, FILES[:-1], overwrite)
    is_ours = (folder / FILES[0]).exists() and not (folder / STUDY_FILE).exists()
    if not is_ours and ((folder / AUDIT_FILE).exists() or (folder / STUDY_FILE).exists()):
        raise InputError(f"{folder} holds a study or its audit. Choose another folder.")


def _by_site(sites: np.ndarray) -> dict[str, np.ndarray]:
    """Return each site's patients, from the largest site. One site alone needs no table."""
    found = {site: np.flatnonzero(sites == site) for site in np.unique(sites)}
    return dict(sorted(found.items(), key=lambda it: -len(it[1]))) if len(found) > 1 else {}


def _curves(
    tested: ModelCounts, label: int, chances: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> ClassCurves:
    hits, alarms = (np.append(0, it.sum(axis=0)[::-1].cumsum()) for it in tested.levels[label])
    n_bins = int(np.clip(len(labels) // ROWS_A_BIN, *BINS))
    edges = np.quantile(chances, np.linspace(0, 1, n_bins + 1)[1:-1])
    bins = np.unique(np.searchsorted(edges, chances), return_inverse=True)[1]
    predicted, observed = (
        (np.bincount(bins, weights * it) / np.bincount(bins, weights)).tolist()
        for it in (chances, labels == label)
    )
    return ClassCurves(
        false_positive_rate=(alarms / alarms[-1]).tolist(),
        sensitivity=(hits / hits[-1]).tolist(),
        predicted=predicted,
        observed=observed,
    )
