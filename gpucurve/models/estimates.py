"""A trained model's scores on a cohort, with intervals from resampling its patients."""

import functools
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from gpucurve.data.model_counts import ModelCounts
from gpucurve.metrics.metric import Metric

N_RESAMPLES, CELLS_AT_ONCE = 1000, 2**20


class _Statistic(NamedTuple):
    """A loss, and the number of patients in the smallest group that it rests on."""

    loss_of: Callable[[ModelCounts, np.ndarray], np.ndarray]
    n_patients: int
    higher_is_better: bool


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A measured value, and the ends of its confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """`coarse` is `exact` with few enough levels to be resampled quickly."""

    exact: ModelCounts
    coarse: ModelCounts
    confidence: float
    rng: np.random.Generator

    def of_patients(self, places: np.ndarray) -> "Bootstrap":
        parts = (it.of_patients(places) for it in (self.exact, self.coarse))
        return Bootstrap(next(parts), next(parts), self.confidence, self.rng)

    def metrics(self, metrics: Sequence[Metric]) -> dict[str, Estimate]:
        """Estimate each metric that these patients' classes allow."""
        with_class = np.count_nonzero(self.exact.confusion.sum(axis=2), axis=0)
        n_rarest, n_patients = int(with_class[with_class > 0].min()), len(self.exact.confusion)
        return self._estimates(
            {
                it.name: _Statistic(
                    it.of_model,
                    n_rarest if it.balances_classes else n_patients,
                    it.higher_is_better,
                )
                for it in metrics
            }
        )

    def rates(self, label: int) -> dict[str, Estimate]:
        """Estimate the sensitivity and the specificity for one class against the rest."""
        is_inside = np.arange(self.exact.confusion.shape[1]) == label
        return self._estimates(
            {
                name: _Statistic(
                    functools.partial(_share_leaving, classes=classes),
                    int(np.count_nonzero(self.exact.confusion[:, classes].sum(axis=(1, 2)))),
                    higher_is_better=True,
                )
                for name, classes in (("sensitivity", is_inside), ("specificity", ~is_inside))
            }
        )

    def _estimates(self, statistics: Mapping[str, _Statistic]) -> dict[str, Estimate]:
        """Estimate those of the statistics that have a value, all from the same resamples."""
        once, estimates = np.ones((1, len(self.exact.confusion))), {}
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            losses = [it.loss_of(self.exact, once).item() for it in statistics.values()]
            resampled = [
                [it.loss_of(self.coarse, draws) for it in statistics.values()]
                for draws in self._resamples()
            ]
            variances = np.nanvar(np.hstack(resampled), axis=1).tolist()
        for (name, own), loss, variance in zip(statistics.items(), losses, variances, strict=True):
            if np.isfinite(loss):
                value, n_patients = 1 - loss if own.higher_is_better else loss, own.n_patients
                variance *= n_patients / max(n_patients - 1, 1)  # resampling understates it so
                low, high = score_interval(value, variance, n_patients, self.confidence)
                estimates[name] = Estimate(value=value, low=low, high=high)
        return estimates

    def _resamples(self) -> Iterator[np.ndarray]:
        """Yield each patient's number of copies, (n_resamples, n_patients), a few at a time."""
        n_patients = len(self.exact.confusion)
        step = max(CELLS_AT_ONCE // n_patients, 1)
        for start in range(0, N_RESAMPLES, step):
            n_at_once = min(step, N_RESAMPLES - start)
            drawn = self.rng.integers(n_patients, size=(n_at_once, n_patients))
            drawn += n_patients * np.arange(n_at_once)[:, None]
            copies = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
            yield copies.astype(float, order="F")  # the order in which sparse products need them


def score_interval(
    share: float, variance: float, n_patients: int, confidence: float
) -> tuple[float, float]:
    """Return Wilson's interval, for as many independent trials as would give this variance.

    The bootstrap's own percentiles are too narrow in a small cohort, above all near 0 and 1. Where
    resampling shows no variation at all, each patient counts as one trial.

    Examples
    --------
    >>> [round(it, 2) for it in score_interval(0, 0, n_patients=20, confidence=0.9)]
    [0.0, 0.13]
    """
    n_trials = share * (1 - share) / variance if variance > 1e-18 else n_patients
    pull = float(stdtrit(max(n_patients - 1, 1), (1 + confidence) / 2)) ** 2 / max(n_trials, 1)
    centre, reach = share + pull / 2, (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    return max((centre - reach) / (1 + pull), 0), min((centre + reach) / (1 + pull), 1)


def _share_leaving(tested: ModelCounts, draws: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the share of these classes' rows that were given a class outside them."""
    rows = tested.pooled(draws)[:, classes]
    return rows[:, :, ~classes].sum(axis=(1, 2)) / rows.sum(axis=(1, 2))
