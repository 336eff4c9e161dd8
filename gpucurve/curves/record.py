"""What a study did and measured: all that its answers are worked out from."""

from dataclasses import dataclass
from typing import Any

from gpucurve.curves.question import Question
from gpucurve.data.counts import Counts, Mistakes, RowComparison
from gpucurve.data.dataset import ClassBalance
from gpucurve.data.notes import Note
from gpucurve.data.site_counts import SiteRecord
from gpucurve.sampling.settings import Settings


@dataclass(frozen=True, kw_only=True)
class EngineUse:
    """The sizes at which one engine ran a classifier, and why it was that engine."""

    engine: str
    reason: str
    sizes: list[int]


@dataclass(frozen=True, kw_only=True)
class ClassifierRecord:
    """One of a study's classifiers.

    Attributes
    ----------
    behaves_as : str or None
        The kind whose learning curves the forecast's prior may assume for it.
    selected : dict of str to float
        If it selects features, the share of the largest subsets that kept each of the commonest.
    """

    name: str
    kind: str
    settings: dict[str, Any]
    behaves_as: str | None
    engines: list[EngineUse]
    selected: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Roster:
    """Tells whether two studies had the same patients, without naming any of them.

    Attributes
    ----------
    digest : str
        One hash of all their IDs, sorted, and without letter case or leading zeros.
    order : list of int
        The study's patients in that order.
    has_ids : bool
        If not, the IDs are only the numbers of the rows.
    """

    digest: str
    order: list[int]
    has_ids: bool


@dataclass(frozen=True, kw_only=True, eq=False)
class Record:
    """A finished study.

    Attributes
    ----------
    mistakes : Mistakes or None
        None if there were no random labellings.
    probes : Counts or None
        The probes on the same subsets, where the forecast uses them.
    rows : RowComparison or None
        None if patients have one row each.
    sites : SiteRecord or None
        None unless the patients came from several sites.
    roster : Roster or None
        None for a study from gpucurve 0.1.
    classifiers : list of ClassifierRecord
        In the order of the counts.
    engine : str
        The engine that was named or, for ``auto``, that did the most fits.
    rows_per_patient : float
        The mean number of training rows from a patient.
    source : dict
        The dataset's settings.
    versions : dict
        Of the libraries that did the fits.
    fingerprint : str
        A hash of the rows, classifiers and settings that decide the counts.
    """

    settings: Settings
    question: Question
    counts: Counts
    mistakes: Mistakes | None
    probes: Counts | None
    rows: RowComparison | None
    sites: SiteRecord | None
    roster: Roster | None
    classifiers: list[ClassifierRecord]
    engine: str
    class_names: list[str]
    n_fits: int
    n_patients: int
    n_rows: int
    n_features: int
    rows_per_patient: float
    balance: list[ClassBalance]
    source: dict[str, Any]
    versions: dict[str, str]
    notes: tuple[Note, ...]
    fingerprint: str

    @property
    def names(self) -> list[str]:
        """The names of the classifiers."""
        return [classifier.name for classifier in self.classifiers]
