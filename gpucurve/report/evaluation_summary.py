"""An evaluation's answers as typed values. docs/formats.md describes them, as evaluation.json."""

from dataclasses import dataclass

from gpucurve.data.dataset import ClassBalance
from gpucurve.models.estimates import Estimate


@dataclass(frozen=True, kw_only=True)
class AtSite:
    patients: int
    metrics: dict[str, Estimate]


@dataclass(frozen=True, kw_only=True)
class ClassCurves:
    """One class against the rest: points of its ROC curve, and of its calibration curve."""

    false_positive_rate: list[float]
    sensitivity: list[float]
    predicted: list[float]
    observed: list[float]


@dataclass(frozen=True, kw_only=True)
class EvaluationSummary:
    """`metric` is what the model was trained for. Of two classes, only the second is listed."""

    classifier: str
    n_training_patients: int
    n_patients: int
    n_rows: int
    row_noun: str
    confidence: float
    metric: str
    metrics: dict[str, Estimate]
    classes: dict[str, dict[str, Estimate]]
    sites: dict[str, AtSite]
    curves: dict[str, ClassCurves]
    absent_classes: list[str]
    balance: list[ClassBalance]
    is_overlap_checked: bool
    notes: list[str]
