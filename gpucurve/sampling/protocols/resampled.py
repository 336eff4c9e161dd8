"""The default protocol: train on some patients, and test on all the others."""

from dataclasses import replace

import numpy as np

from gpucurve.classifiers import DEFAULT_CLASSIFIERS
from gpucurve.data.counts import Mistakes
from gpucurve.errors import InputError
from gpucurve.metrics.error import balanced_error
from gpucurve.metrics.metric import Metric
from gpucurve.sampling.design import Batches
from gpucurve.sampling.pilot import TEST_ROWS, Pilot
from gpucurve.sampling.protocols import PROTOCOLS
from gpucurve.sampling.protocols.protocol import Protocol
from gpucurve.sampling.settings import Settings
from gpucurve.sampling.significance import LEVEL, MIN_PERMUTATIONS, Significance
from gpucurve.sampling.streams import Purpose, stream

SIZE_PERCENTAGES = (20, 35, 50, 65, 80, 90)
PATIENT_REPEATS, REPEATS = 16_000, (20, 600)
SIGNAL_REPEATS, MANY_ROWS = (10, 2), 10
ROWS_A_TEST, FEWEST_TEST_ROWS = 1000, 40  # in all, and from one patient


@PROTOCOLS.add
class Resampled(Protocol):
    name, default_metric, uses_prior = "resampled", "balanced_error", True
    default_permutations, default_classifiers = 99, DEFAULT_CLASSIFIERS
    relabels_within_sites = True
    test_patients = "all the other patients"
    curve_fitting = "with a prior learned from other data sets"
    random_errors_caption = (
        "The error with the true labels, and in grey the median and the middle 90% of whole "
        "studies with random labels. Here each of a patient's classes counts equally."
    )

    def sizes(self, pilot: Pilot, settings: Settings) -> tuple[int, ...]:
        n_patients = pilot.n_patients
        if settings.sizes and settings.sizes[-1] >= n_patients:
            raise InputError(
                f"Training size {settings.sizes[-1]} leaves none of the {n_patients} patients to "
                f"test on. Use `sizes` up to {n_patients - 1}."
            )
        sizes = ((n_patients * percent + 50) // 100 for percent in SIZE_PERCENTAGES)
        return settings.sizes or tuple(sorted({min(max(it, 2), n_patients - 1) for it in sizes}))

    def default_repeats(self, pilot: Pilot, settings: Settings) -> int:
        """Larger subsets vary less from one repeat to the next, and so need fewer repeats."""
        rows_each = pilot.quotas(settings.rows_per_patient).sum(axis=1).mean()
        wanted = PATIENT_REPEATS / (pilot.n_patients * rows_each**0.5)
        return int(np.clip(round(wanted, -1), *REPEATS))

    def batches(self, pilot: Pilot, settings: Settings) -> Batches:
        sizes, n_patients = settings.sizes or (), pilot.n_patients
        patients = [_rotations(n_patients, size, settings.repeats, settings.seed) for size in sizes]
        test_quotas = [pilot.quotas(_test_rows(pilot, n_patients - size)) for size in sizes]
        train_quotas = pilot.quotas(settings.rows_per_patient)
        return Batches.of(np.array(patients), sizes, train_quotas, np.array(test_quotas))

    def relabelled(self, curve: Batches, pilot: Pilot, settings: Settings) -> Batches:
        """Each labelling covers the whole pilot, so the test is exact for any number of repeats."""
        rows_each = curve.train_quotas[0].sum(axis=1).mean()
        n_repeats = SIGNAL_REPEATS[0] if rows_each < MANY_ROWS else SIGNAL_REPEATS[1]
        return replace(
            curve.first_repeats(n_repeats),
            test_quotas=_matched(curve.test_quotas),
            classes=np.concatenate([curve.classes, _relabel(pilot, settings)]),
            tunes=False,
            n_labellings=1 + settings.permutations,
        )

    def test(self, mistakes: Mistakes, metric: Metric) -> Significance:
        # The statistic is always the balanced error: renaming classes changes how common they are,
        # and the plain error would take a rare true class for signal.
        missed, tested = mistakes.missed.sum(axis=2), mistakes.tested.sum(axis=1)
        errors, n_tested = balanced_error(missed, tested), tested[:, 0].sum(axis=1)
        by_classifier = np.average(errors, axis=1, weights=n_tested**0.5)
        # The best classifier may be the only one to find a signal. The mean is steadier.
        overall = by_classifier.min(axis=0) + by_classifier.mean(axis=0)
        p_value = float(permutation_p_values(overall))
        return Significance(
            p_values=permutation_p_values(errors),
            fitted=np.ones(errors.shape[:2], bool),
            true_errors=errors[..., 0],
            random_errors=errors[..., 1:],
            signal=p_value <= LEVEL if len(overall) > MIN_PERMUTATIONS else None,
            p_value=p_value,
        )

    def describe_result(self, signal: bool, n_labellings: int, p_value: str) -> str:
        found = "Yes. The true labels were" if signal else "The true labels were not"
        return (
            f"{found} learned clearly better than {n_labellings:,} random labellings ({p_value}). "
            "The test treats every labelling alike, so it allows for having "
            "tried several classifiers."
        )

    def describe_test(self, n_labellings: int, p_value: str) -> str:
        return (
            f"Signal was tested by repeating the study under {n_labellings:,} random labellings "
            "that kept each patient's rows together, with any default tuning replaced by a fixed "
            f"penalty ({p_value})."
        )


def _rotations(n_patients: int, size: int, n_repeats: int, seed: int) -> np.ndarray:
    """Return each repeat's order of the patients, of whom the first `size` train.

    One random order is rotated several times, as in cross-validation, so that patients take turns.
    The orders are blind to the labels: stratifying them would favour the true labelling.
    """
    n_turns = round(n_patients / min(size, n_patients - size))
    everyone = np.tile(np.arange(n_patients, dtype=np.int32), (-(-n_repeats // n_turns), 1))
    orders = stream(seed, Purpose.SUBSETS, size).permuted(everyone, axis=1)
    repeats = np.arange(n_repeats)[:, None]
    shifts = repeats % n_turns * n_patients // n_turns
    return orders[repeats // n_turns, (np.arange(n_patients) + shifts) % n_patients]


def _test_rows(pilot: Pilot, n_testing: int) -> int:
    """Many test patients need few rows each, since every repeat draws fresh ones."""
    fewest = max(FEWEST_TEST_ROWS, len(pilot.class_names))
    return int(np.clip(ROWS_A_TEST // n_testing, fewest, TEST_ROWS))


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

    Labels are shuffled between the patients of each site. Where a patient has several classes,
    their names are swapped at random. Shuffling rows, or shuffling between sites, would let the
    mere likeness of a patient's rows or of a site's patients pass for signal.
    """
    rng, n_labellings = stream(settings.seed, Purpose.LABELS), settings.permutations
    has = pilot.counts > 0
    n_present = has.sum(axis=1)
    renamed = np.zeros((n_labellings, *has.shape), np.uint8)
    sites = np.zeros(len(has), np.intp) if pilot.sites is None else pilot.sites
    for count, site in np.unique(np.stack([n_present, sites], axis=1), axis=0):
        patients, classes = np.nonzero(has & ((n_present == count) & (sites == site))[:, None])
        groups = classes.reshape(-1, len(classes) if count == 1 else count)
        shuffled = rng.permuted(np.tile(groups, (n_labellings, 1, 1)), axis=2)
        renamed[:, patients, classes] = shuffled.reshape(n_labellings, len(classes))
    return renamed


def _matched(quotas: np.ndarray) -> np.ndarray:
    """Test as many rows of each of a patient's classes as the patient has of the scarcest.

    Otherwise the true labelling alone would have all the small lesions in one class. Its error
    would vary more than the others', and be the lowest too often.
    """
    return (quotas > 0) * np.where(quotas > 0, quotas, quotas.max()).min(axis=-1, keepdims=True)
