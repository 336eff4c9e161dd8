"""A study's answers as typed values. Every sentence, table and figure is made from these.

docs/formats.md describes each field, as a key of summary.json.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucurve.curves.choice import Crossover
from gpucurve.curves.curve import Forecast
from gpucurve.curves.more_rows import RowGain
from gpucurve.curves.new_sites import SiteGain, SiteScore
from gpucurve.curves.planning import Plan, Recruitment
from gpucurve.curves.power_law import PowerLaw
from gpucurve.curves.question import Question
from gpucurve.curves.record import EngineUse
from gpucurve.curves.validation import Validation
from gpucurve.data.dataset import ClassBalance
from gpucurve.data.notes import Note, NoteKind
from gpucurve.data.site_counts import Predictability
from gpucurve.metrics import METRICS
from gpucurve.metrics.metric import Metric
from gpucurve.sampling.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Prospect:
    """What is expected of one classifier at one training size."""

    forecast: Forecast | None
    probability_best: float | None
    chance_of_target: float | None


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """What is expected of every classifier at one training size."""

    at: int
    best: str | None
    classifiers: dict[str, Prospect]
    cautions: list[str]


@dataclass(frozen=True, kw_only=True)
class AgainstRandom:
    """At each size, the test's error with the true labels, and its quantiles with random ones."""

    true: list[float]
    low: list[float]
    median: list[float]
    high: list[float]


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A measure of one class against the rest at each size, and its value by chance."""

    value: list[float | None]
    chance: list[float | None]


def mean_over_classes(by_class: Iterable[Mapping[str, Measure]], measure: str) -> np.ndarray:
    """Return a measure and its value by chance, (2, n_sizes), over the classes that have it."""
    curves = np.array([[it[measure].value, it[measure].chance] for it in by_class], float)
    with np.errstate(invalid="ignore"):
        return np.nansum(curves, axis=0) / np.isfinite(curves).sum(axis=0)


@dataclass(frozen=True, kw_only=True)
class InMetric:
    """One classifier's measurements at each size, and its forecast, in one metric."""

    measured: list[float | None]
    forecast: Forecast | None


@dataclass(frozen=True, kw_only=True)
class ClassifierSummary(Prospect):
    kind: str
    settings: dict[str, Any]
    sizes: list[int]
    measured: list[float | None]
    mean_error: list[float]
    training_error: list[float]
    p_value: list[float | None]
    fitted: list[bool]
    power_law: PowerLaw | None
    against_random: AgainstRandom | None
    measures: dict[str, dict[str, Measure]]
    metrics: dict[str, InMetric]
    selected: dict[str, float]
    engines: list[EngineUse]


@dataclass(frozen=True, kw_only=True)
class AtNewSites:
    """One classifier at sites that gave it no training patient.

    Attributes
    ----------
    measured, measured_at_own_sites : float
        With `size` training patients: when each site was held out, and when none was.
    scores : list of SiteScore
    forecast : Forecast
        The mean over new sites.
    single_site : [low, high]
        The range in which the value at one new site lies, with a probability of 90%.
    another_site : SiteGain
    """

    classifier: str
    size: int
    measured: float
    measured_at_own_sites: float
    scores: list[SiteScore]
    forecast: Forecast
    single_site: list[float]
    another_site: SiteGain


@dataclass(frozen=True, kw_only=True)
class SiteReport:
    """The patients at each site, how the sites differ, and `new` sites or the `reason` why not."""

    patients: dict[str, int]
    label_from_site: Predictability
    site_from_features: Predictability | None
    new: AtNewSites | None
    reason: str | None


@dataclass(frozen=True, kw_only=True)
class Summary:
    settings: Settings
    question: Question
    metric: str
    new_site: bool
    sizes: list[int]
    engine: str
    n_patients: int
    n_rows: int
    n_features: int
    n_fits: int
    classes: list[str]
    prevalence: list[float]
    mean_rows_per_patient: float
    chance: float
    signal: bool | None
    p_value: float | None
    best: str | None
    doubt: str | None
    assured: float | None
    widths: list[float] | None
    plan: Plan | None
    recruitment: Recruitment | None
    validation: Validation | None
    more_rows: RowGain | None
    sites: SiteReport | None
    crossovers: list[Crossover]
    classifiers: dict[str, ClassifierSummary]
    cautions: list[str]
    balance: list[ClassBalance]
    source: dict[str, Any]
    versions: dict[str, str]
    notes: list[Note]
    note_kinds: list[NoteKind]

    @property
    def at(self) -> int:
        return self.question.at

    @property
    def scored_by(self) -> Metric:
        return METRICS[self.metric]

    @property
    def leader(self) -> ClassifierSummary:
        """The best classifier, or the first if none has a forecast."""
        return self.classifiers[self.best or next(iter(self.classifiers))]


@dataclass(frozen=True, kw_only=True)
class VerifiedClassifier:
    """One classifier's measurements on a whole cohort, and each pilot's forecast of the last."""

    measured: list[float]
    forecasts: list[Forecast | None]
    mean_absolute_error: float | None
    n_covered: int


@dataclass(frozen=True, kw_only=True)
class VerificationSummary:
    protocol: str
    metric: str
    n_patients: int
    pilot: int
    pilots: int
    at: int
    sizes: list[int]
    best: str
    chosen: list[str | None]
    mean_loss_from_choice: float | None
    classifiers: dict[str, VerifiedClassifier]
    cautions: list[str]

    @property
    def scored_by(self) -> Metric:
        return METRICS[self.metric]
