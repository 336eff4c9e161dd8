"""The procedure of Basavanhally, Doyle and Madabhushi (2010), split by patient."""

import math
from dataclasses import replace

import numpy as np

from gpucurve.data.counts import Mistakes
from gpucurve.errors import InputError
from gpucurve.metrics.metric import Metric
from gpucurve.sampling.design import Batches
from gpucurve.sampling.pilot import TEST_ROWS, Pilot
from gpucurve.sampling.protocols import PROTOCOLS
from gpucurve.sampling.protocols.protocol import Protocol
from gpucurve.sampling.settings import Settings
from gpucurve.sampling.significance import LEVEL, MIN_PERMUTATIONS, Significance
from gpucurve.sampling.streams import Purpose, stream

MIN_SIZES = 3  # to fit the three parameters of a power law


@PROTOCOLS.add
class Paper(Protocol):
    name, default_metric, uses_prior = "paper", "error", False
    default_permutations, default_classifiers = 50, "svm-linear,svm-rbf,knn,c45"
    test_patients = "a held-out quarter of the patients"
    curve_fitting = "by least squares"
    points_caption = "Points are measured, and are hollow where they did not beat random labels."
    random_errors_caption = (
        "The error with the true labels, and in grey the median and the middle 90% of single "
        "runs with random labels."
    )

    def sizes(self, pilot: Pilot, settings: Settings) -> tuple[int, ...]:
        n_pool = pilot.n_patients - len(_quarter(pilot, settings.seed))
        if settings.sizes and settings.sizes[-1] > n_pool:
            raise InputError(
                f"Training size {settings.sizes[-1]} exceeds the {n_pool} patients left after the "
                f"test split. Use `sizes` up to {n_pool}, or the resampled protocol."
            )
        sizes = {max((n_pool * sixths + 3) // 6, 2) for sixths in range(1, 7)}
        return settings.sizes or tuple(sorted(sizes))

    def default_repeats(self, pilot: Pilot, settings: Settings) -> int:
        return 50

    def batches(self, pilot: Pilot, settings: Settings) -> Batches:
        """Every subset is tested on the same rows of the same held-out patients."""
        held_out, sizes = _quarter(pilot, settings.seed), settings.sizes or ()
        pool = np.setdiff1d(np.arange(pilot.n_patients, dtype=np.int32), held_out)
        orders = [
            np.insert(
                stream(settings.seed, Purpose.SUBSETS, size).permuted(
                    np.tile(pool, (settings.repeats, 1)), axis=1
                ),
                [size],
                held_out,
                axis=1,
            )
            for size in sizes
        ]
        quotas = pilot.quotas(settings.rows_per_patient), pilot.quotas(TEST_ROWS)
        batches = Batches.of(np.array(orders), sizes, *quotas)
        n_testing = np.full_like(batches.n_testing, len(held_out))
        return replace(batches, n_testing=n_testing, redraws_test_rows=False)

    def relabelled(self, curve: Batches, pilot: Pilot, settings: Settings) -> Batches:
        return replace(curve, n_labellings=1 + settings.permutations, shuffles_rows=True)

    def test(self, mistakes: Mistakes, metric: Metric) -> Significance:
        # Errors on the fixed test set are kept as whole numbers, so that ties are exact.
        weights, denominator = _whole_weights(mistakes.tested[0, 0, 0].tolist(), metric)
        whole = mistakes.missed @ np.array(weights, np.int64 if denominator < 2**40 else object)
        errors, p_values = (whole / denominator).astype(float), paper_p_values(whole)
        fitted = p_values < LEVEL
        has_curve = bool((fitted.sum(axis=1) >= MIN_SIZES).any())
        return Significance(
            p_values=p_values,
            fitted=fitted,
            true_errors=errors[..., 0].mean(axis=2),
            random_errors=errors[..., 1:].reshape(*errors.shape[:2], -1),
            signal=has_curve if whole.shape[-1] > MIN_PERMUTATIONS else None,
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


def _whole_weights(tested: list[int], metric: Metric) -> tuple[list[int], int]:
    """Return what a mistake in each class adds to the error, over a common denominator."""
    if not metric.balances_classes:
        return [1] * len(tested), sum(tested)
    common = math.lcm(*tested)
    return [common // n_rows for n_rows in tested], common * len(tested)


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
    has, rarest = pilot.counts > 0, pilot.rarest_classes()
    order = stream(seed, Purpose.SPLIT).permutation(pilot.n_patients)
    order = order[np.argsort(rarest[order], kind="stable")]
    n_held = (pilot.n_patients + 2) // 4
    held = set(order[(2 * np.arange(n_held) + 1) * pilot.n_patients // (2 * n_held)])
    for label in range(has.shape[1]):  # a class that is never tested would have no error
        if not has[list(held), label].any():
            held.add(order[has[order, label]][0])
    return np.array(sorted(held), np.int32)
