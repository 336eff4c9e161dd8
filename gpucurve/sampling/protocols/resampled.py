"""The default protocol: train on some patients, and test on all the others."""

import numpy as np

from gpucurve.data.counts import Counts
from gpucurve.errors import InputError
from gpucurve.metrics.error import balanced_error
from gpucurve.metrics.metric import Metric
from gpucurve.sampling.design import Design
from gpucurve.sampling.pilot import Pilot
from gpucurve.sampling.protocols import PROTOCOLS
from gpucurve.sampling.protocols.protocol import Protocol
from gpucurve.sampling.settings import Settings
from gpucurve.sampling.significance import LEVEL, MIN_PERMUTATIONS, Significance
from gpucurve.sampling.streams import Purpose, stream


@PROTOCOLS.add
class Resampled(Protocol):
    name, default_metric, uses_prior = "resampled", "balanced_error", True
    test_patients = "all the other patients"
    curve_fitting = "with a prior learned from other data sets"
    random_errors_caption = (
        "The error with the true labels, and in grey the median and the middle 90% of whole "
        "studies with random labels. Here each of a patient's classes counts equally."
    )

    def design(self, pilot: Pilot, settings: Settings) -> Design:
        return ResampledDesign(pilot, settings)

    def test(self, counts: Counts, metric: Metric) -> Significance:
        # The statistic is always the balanced error: renaming classes changes how common they are,
        # and the plain error would take a rare true class for signal.
        errors = balanced_error(counts.missed.sum(axis=2), counts.tested.sum(axis=1))
        n_random, everywhere = errors.shape[-1] - 1, np.ones(errors.shape[:2], bool)
        p_value = float(permutation_p_values(errors.mean(axis=1).min(axis=0)))
        return Significance(
            p_values=permutation_p_values(errors) if n_random else everywhere * np.nan,
            fitted=everywhere,
            true_errors=errors[..., 0],
            random_errors=errors[..., 1:],
            signal=p_value <= LEVEL if n_random >= MIN_PERMUTATIONS else None,
            p_value=p_value if n_random else None,
        )

    def describe_result(self, signal: bool, n_labellings: int, p_value: str) -> str:
        found = "Yes. The true labels were" if signal else "The true labels were not"
        return (
            f"{found} learned clearly better than {n_labellings:,} random labellings ({p_value}). "
            "The test takes the best classifier under each labelling, so it allows for having "
            "tried several."
        )

    def describe_test(self, n_labellings: int, p_value: str) -> str:
        return (
            f"Signal was tested by repeating the study under {n_labellings:,} random labellings "
            f"that kept each patient's rows together ({p_value})."
        )


class ResampledDesign(Design):
    """Train on some patients and test on all the others.

    Each random labelling covers the whole pilot, so that it gives a whole study under the null
    hypothesis, and the test of significance is exact.
    """

    def __init__(self, pilot: Pilot, settings: Settings) -> None:
        if settings.sizes and settings.sizes[-1] >= pilot.n_patients:
            raise InputError(
                f"Training size {settings.sizes[-1]} leaves none of the {pilot.n_patients} "
                f"patients to test on. Use sizes up to {pilot.n_patients - 1}."
            )
        super().__init__(pilot, settings, pool=np.arange(pilot.n_patients))
        self.truths = np.vstack([pilot.labels, _relabel(pilot, settings)])
        self.counted = _matched(pilot)

    def _default_sizes(self, n_pool: int) -> tuple[int, ...]:
        sizes = {(n_pool * percent + 50) // 100 for percent in (20, 35, 50, 65, 80, 90)}
        return tuple(sorted({min(max(size, 2), n_pool - 1) for size in sizes}))

    def _patients(self, size: int, span: slice) -> tuple[np.ndarray, np.ndarray]:
        return self._draws[size][span, :size], self._draws[size][span, size:]

    def _labellings(
        self, size: int, repeats: range, rows: np.ndarray, n_rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.truths.take(rows, axis=1).swapaxes(0, 1), rows[:, None]


def permutation_p_values(errors: np.ndarray) -> np.ndarray:
    """Return the share of labellings (the last axis) that do as well as the first, the true one.

    Examples
    --------
    >>> float(permutation_p_values(np.array([0.2, 0.5, 0.2, 0.4])))
    0.5
    """
    return (errors <= errors[..., :1] + 1e-12).mean(axis=-1)


def _relabel(pilot: Pilot, settings: Settings) -> np.ndarray:
    """Return random labellings that keep each patient's rows grouped as they are.

    Patients of one class exchange classes. Within each of the others, the classes exchange names.
    Shuffling rows instead would let mere likeness between a patient's rows pass for signal.
    """
    rng, n_labellings = stream(settings.seed, Purpose.LABELS), settings.permutations
    has = pilot.class_counts() > 0
    n_present = has.sum(axis=1)
    renamed = np.zeros((n_labellings, *has.shape), np.uint8)
    for count in np.unique(n_present):
        patients, classes = np.nonzero(has & (n_present == count)[:, None])
        groups = classes.reshape(-1, len(classes) if count == 1 else count)
        shuffled = rng.permuted(np.tile(groups, (n_labellings, 1, 1)), axis=2)
        renamed[:, patients, classes] = shuffled.reshape(n_labellings, len(classes))
    return renamed[:, pilot.patients, pilot.labels]


def _matched(pilot: Pilot) -> np.ndarray:
    """Mark as many rows of each of a patient's classes as the patient has of the scarcest.

    Otherwise the true labelling alone would have all the small lesions in one class. Its error
    would vary more than the others', and be the lowest too often.
    """
    counts = pilot.class_counts()
    fewest = np.where(counts > 0, counts, counts.max()).min(axis=1)
    n_matched = fewest * np.count_nonzero(counts, axis=1)  # the classes take turns in the rows
    return np.arange(len(pilot.labels)) < (pilot.starts + n_matched)[pilot.patients]
