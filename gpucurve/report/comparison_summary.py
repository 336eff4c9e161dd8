"""A comparison's answers as typed values. docs/formats.md describes them, as comparison.json."""

from dataclasses import dataclass

from gpucurve.curves.curve import Forecast
from gpucurve.curves.difference import Difference
from gpucurve.metrics import METRICS
from gpucurve.metrics.metric import Metric


@dataclass(frozen=True, kw_only=True)
class Compared:
    """One study's best classifier. `doubt` is the reason if its signal may be luck."""

    classifier: str
    n_features: int
    measured: float
    forecast: Forecast
    doubt: str | None


@dataclass(frozen=True, kw_only=True)
class Match:
    """The training patients with whom A does as well as B, and the ends of a 90% range.

    Each is None if it is not within `horizon`, and none is below the `fewest` that were measured.
    """

    patients: int | None
    low: int | None
    high: int | None
    fewest: int
    horizon: int


@dataclass(frozen=True, kw_only=True)
class ComparisonSummary:
    """`measured` is at `size` training patients, and `forecast` at `at`. Both are A less B."""

    metric: str
    n_patients: int
    is_paired_by_id: bool
    at: int
    size: int
    a: Compared
    b: Compared
    measured: Difference
    forecast: Difference
    match: Match | None
    cautions: list[str]

    @property
    def scored_by(self) -> Metric:
        return METRICS[self.metric]

    @property
    def sides(self) -> dict[str, Compared]:
        return {"A": self.a, "B": self.b}
