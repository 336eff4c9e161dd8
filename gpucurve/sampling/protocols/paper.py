"""The procedure of Basavanhally, Doyle and Madabhushi (2010), split by patient."""

import numpy as np

from gpucurve.data.counts import Counts
from gpucurve.errors import InputError
from gpucurve.metrics.metric import Metric
from gpucurve.sampling.design import Design
from gpucurve.sampling.pilot import Pilot
from gpucurve.sampling.protocols import PROTOCOLS
from gpucurve.sampling.protocols.protocol import Protocol
from gpucurve.sampling.settings import Settings
from gpucurve.sampling.significance import LEVEL, MIN_PERMUTATIONS, Significance
from gpucurve.sampling.streams import Purpose, stream

MIN_SIZES = 3  # to fit the three parameters of a power law


@PROTOCOLS.add
class Paper(Protocol):
    name, default_metric, uses_prior = "paper", "error", False
    test_patients = "a held-out quarter of the patients"
    curve_fitting = "by least squares"
    points_caption = "Points are measured, and are hollow where they did not beat random labels."
    random_errors_caption = (
        "The error with the true labels, and in grey the median and the middle 90% of single "
        "runs with random labels."
    )

    def design(self, pilot: Pilot, settings: Settings) -> Design:
        return PaperDesign(pilot, settings)

    def test(self, counts: Counts, metric: Metric) -> Significance:
        # Errors on the fixed test set are kept as whole numbers, so that ties are exact.
        weights, denominator = metric.whole_weights(counts.tested[0, 0, 0].tolist())
        whole = counts.missed.astype(object) @ np.array(weights, object)
        errors, n_random = (whole / denominator).astype(float), whole.shape[-1] - 1
        p_values = paper_p_values(whole) if n_random else np.full(whole.shape[:2], np.nan)
        fitted = ~(p_values >= LEVEL)
        has_curve = bool((fitted.sum(axis=1) >= MIN_SIZES).any())
        return Significance(
            p_values=p_values,
            fitted=fitted,
            true_errors=errors[..., 0].mean(axis=2),
            random_errors=errors[..., 1:].reshape(*errors.shape[:2], -1),
            signal=has_curve if n_random >= MIN_PERMUTATIONS else None,
        )

    def describe_result(self, signal: bool, n_labellings: int, p_value: str) -> str:
        return (
            f"{'At least one' if signal else 'No'} classifier beat {n_labellings:,} random "
            "labellings (p < 0.05) at three sizes or more."
        )

    def describe_test(self, n_labellings: int, p_value: str) -> str:
        return (
            f"Each subset was also trained under {n_labellings:,} random labellings, and a size "
            "was used only if it beat them at p < 0.05."
        )


class PaperDesign(Design):
    """Hold out a quarter of the patients once, and shuffle each subset's labels between rows."""

    def __init__(self, pilot: Pilot, settings: Settings) -> None:
        self.held_out = _quarter(pilot, settings.seed)
        pool = np.setdiff1d(np.arange(pilot.n_patients), self.held_out)
        if settings.sizes and settings.sizes[-1] > len(pool):
            raise InputError(
                f"Training size {settings.sizes[-1]} exceeds the {len(pool)} patients left after "
                f"the test split. Use sizes up to {len(pool)}, or the resampled protocol."
            )
        super().__init__(pilot, settings, pool)
        self.truths = pilot.labels[None]
        self.counted = np.ones(len(pilot.labels), bool)

    def _default_sizes(self, n_pool: int) -> tuple[int, ...]:
        return tuple(sorted({max((n_pool * sixths + 3) // 6, 2) for sixths in range(1, 7)}))

    def _patients(self, size: int, span: slice) -> tuple[np.ndarray, np.ndarray]:
        train = self._draws[size][span, :size]
        return train, np.tile(self.held_out, (len(train), 1))

    def _labellings(
        self, size: int, repeats: range, rows: np.ndarray, n_rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        sources = np.repeat(rows[:, None], 1 + self.settings.permutations, axis=1)
        for source, repeat, n in zip(sources, repeats, n_rows, strict=True):
            rng = stream(self.settings.seed, Purpose.LABELS, size, repeat)
            source[1:, :n] = rng.permuted(source[1:, :n], axis=1)
        return self.pilot.labels[sources], sources


def paper_p_values(errors: np.ndarray) -> np.ndarray:
    """Return P_n (Eq. 2): the share of random-label runs that do as well as the true runs' mean.

    `errors` is (..., n_repeats, n_labellings), in whole numbers so that ties are exact.

    Examples
    --------
    >>> float(paper_p_values(np.array([[1, 2, 5], [3, 3, 4]])))
    0.25
    """
    true_total = errors[..., :1].sum(axis=-2, keepdims=True)
    return (errors.shape[-2] * errors[..., 1:] <= true_total).mean(axis=(-2, -1))


def _quarter(pilot: Pilot, seed: int) -> np.ndarray:
    """Choose a quarter of the patients, in proportion to each one's rarest class."""
    has, rarest = pilot.class_counts() > 0, pilot.rarest_classes()
    order = stream(seed, Purpose.SPLIT).permutation(pilot.n_patients)
    order = order[np.argsort(rarest[order], kind="stable")]
    n_held = (pilot.n_patients + 2) // 4
    held = set(order[(2 * np.arange(n_held) + 1) * pilot.n_patients // (2 * n_held)])
    for label in range(has.shape[1]):  # a class that is never tested would have no error
        if not has[list(held), label].any():
            held.add(order[has[order, label]][0])
    return np.array(sorted(held), np.int32)
