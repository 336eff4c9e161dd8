"""Whether more rows from each patient would help, or only more patients."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from gpucurve.curves.choice import CANNOT_TELL
from gpucurve.curves.curve import COVERAGE, Curve
from gpucurve.data.counts import RowComparison
from gpucurve.metrics.metric import standard_error

SLIGHT = 0.005  # a gain that is not worth doubling the annotation for
ROWS_HELP, ONLY_PATIENTS_HELP = "more rows help", "only more patients help"


@dataclass(frozen=True, kw_only=True)
class RowGain:
    """What going from `fewer_rows` a patient to `rows` gained, with `size` training patients.

    Attributes
    ----------
    gain, low, high : float
        The improvement in the metric, with a 90% interval.
    gain_from_patients : float
        The improvement from doubling the patients instead.
    verdict : str
        ``more rows help``, ``only more patients help`` or ``cannot tell``.
    """

    classifier: str
    size: int
    fewer_rows: float
    rows: float
    gain: float
    low: float
    high: float
    gain_from_patients: float
    verdict: str


def row_gain(rows: RowComparison, place: int, name: str, curve: Curve) -> RowGain:
    """Compare a classifier with itself. The training subsets and test patients are the same."""
    metric, arms = curve.metric, (rows.with_fewer, rows.with_more)
    gain = float(np.subtract(*(metric.loss(arm)[place, 0] for arm in arms)))
    pulls = np.subtract(*(metric.influence(arm)[place, 0] for arm in arms))
    n_patients = int(np.count_nonzero(rows.with_fewer.times_tested))
    margin = NormalDist().inv_cdf((1 + COVERAGE) / 2) * float(standard_error(pulls, n_patients))
    verdict = CANNOT_TELL
    if gain - margin > 0 and gain >= SLIGHT:
        verdict = ROWS_HELP
    elif gain < SLIGHT and gain + margin < 2 * SLIGHT:
        verdict = ONLY_PATIENTS_HELP
    at_size, at_double = curve.values(np.array([rows.size, 2 * rows.size]))
    return RowGain(
        classifier=name,
        size=rows.size,
        fewer_rows=rows.fewer_rows,
        rows=rows.more_rows,
        gain=gain,
        low=gain - margin,
        high=gain + margin,
        gain_from_patients=float(abs(at_size - at_double)),
        verdict=verdict,
    )
