"""Batches that are each tested on one whole site, which gives them no training patient."""

import math
from dataclasses import replace

import numpy as np

from gpucurve.sampling.design import Batches, Design
from gpucurve.sampling.pilot import TEST_ROWS
from gpucurve.sampling.streams import Purpose, stream

FEWEST_SITES = 3
OF_THE_REST, OF_THE_PILOT = 0.85, 0.65  # the largest training set, as a share of each
FEWEST_TURNS, MOST_REPEATS = 6, 600  # in which one site is held out, and in all
FEWEST_COMPARED = 6  # patients, where training sets from fewer and from more sites are compared
WHOLE, FEWER_SITES, MORE_SITES = range(3)


def training_size(sites: np.ndarray) -> int:
    """Return a number of training patients that is left whichever site is held out."""
    n_left = len(sites) - np.bincount(sites).max()
    return max(2, round(min(OF_THE_REST * n_left, OF_THE_PILOT * len(sites))))


def holding_out_sites(design: Design) -> Design:
    """Return a design with three points, at each of which the sites take turns to be tested.

    At `WHOLE`, the training patients are drawn from all the other sites. At `FEWER_SITES` they are
    drawn from half of those sites, and at `MORE_SITES` equally many are drawn from all of them.
    """
    pilot, settings, sites = design.pilot, design.settings, design.pilot.sites
    assert sites is not None
    n_sites, size = len(pilot.site_names), training_size(sites)
    n_turns = max(math.ceil(design.curve.n_repeats / 2 / n_sites), FEWEST_TURNS)
    n_repeats = n_sites * max(min(n_turns, MOST_REPEATS // n_sites), 1)
    rng = stream(settings.seed, Purpose.SITES)
    patients = np.empty((3, n_repeats, pilot.n_patients), np.int32)
    n_training, n_testing = np.empty((2, 3, n_repeats), np.int32)
    for repeat in range(n_repeats):
        is_tested = sites == repeat % n_sites
        tested, others = np.flatnonzero(is_tested), rng.permutation(np.flatnonzero(~is_tested))
        of_fewer = _from_half_the_sites(others, sites, rng)[:size]
        for point, training in enumerate((others[:size], of_fewer, others[: len(of_fewer)])):
            unused = np.setdiff1d(others, training, assume_unique=True)
            patients[point, repeat] = np.concatenate([training, tested, unused])
            n_training[point, repeat], n_testing[point, repeat] = len(training), len(tested)
    quotas = design.curve.train_quotas[0], pilot.quotas(TEST_ROWS // 2)
    batches = Batches.of(patients, [size] * 3, *quotas)
    return replace(
        design,
        settings=settings.at_sizes([size] * 3, permutations=0),
        curve=replace(batches, n_training=n_training, n_testing=n_testing, tested_together=sites),
        signal=None,
    )


def mean_training_sites(batches: Batches, sites: np.ndarray, point: int) -> float:
    """Return how many sites a training set has patients from, on average over the test patients."""
    repeats = zip(batches.patients[point], batches.n_training[point], strict=True)
    n_sites = [len(np.unique(sites[order[:size]])) for order, size in repeats]
    return float(np.average(n_sites, weights=batches.n_testing[point]))


def _from_half_the_sites(
    patients: np.ndarray, sites: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Keep the patients of half of their sites, or of more if those would be too few."""
    own = rng.permutation(np.unique(sites[patients]))
    so_far = np.bincount(sites[patients])[own].cumsum()
    n_kept = max(len(own) // 2, int(np.searchsorted(so_far, FEWEST_COMPARED)) + 1)
    return patients[np.isin(sites[patients], own[: min(n_kept, len(own) - 1)])]
