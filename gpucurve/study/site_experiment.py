"""Make the fits that tell how a pilot's sites differ, and what happens at a new one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpucurve.classifiers.parsing import parse_classifiers
from gpucurve.classifiers.spec import Classifier
from gpucurve.data.counts import Counts
from gpucurve.data.dataset import Dataset
from gpucurve.data.site_counts import HeldOutSites, Predictability, SiteRecord
from gpucurve.engines.measurement import Measurement
from gpucurve.metrics.error import balanced_error
from gpucurve.parallel.runtime import Runtime
from gpucurve.sampling import site_splits
from gpucurve.sampling.design import Design
from gpucurve.sampling.pilot import MIN_PATIENTS_A_CLASS, Pilot, arrange_pilot
from gpucurve.sampling.protocols.resampled import Resampled
from gpucurve.sampling.settings import Settings
from gpucurve.sampling.site_splits import FEWER_SITES, FEWEST_SITES, MORE_SITES, WHOLE

MOST_AUDITED_SITES = 10  # the largest, for predicting the site from the features
AUDIT_CLASSIFIER, AUDIT_REPEATS, AUDIT_ROWS, AUDIT_SHARE = "logistic:C=1", 20, 10, 0.8


def measure_sites(
    dataset: Dataset, design: Design, classifiers: Sequence[Classifier], runtime: Runtime
) -> SiteRecord | None:
    """Return None unless the pilot has patients from two sites or more."""
    pilot = design.pilot
    if pilot.sites is None:
        return None
    designs = site_designs(design)
    return SiteRecord(
        names=list(pilot.site_names),
        of_patients=pilot.sites,
        label_from_site=_label_from_site(pilot, pilot.sites),
        site_from_features=_site_from_features(dataset, design.settings.seed, runtime),
        held_out=_held_out(designs, pilot.sites, classifiers, runtime) if designs else None,
    )


def site_designs(design: Design) -> tuple[Design, ...]:
    """Return the designs that hold out sites and that mix them, or none with too few sites."""
    pilot = design.pilot
    if pilot.sites is None or len(pilot.site_names) < FEWEST_SITES:
        return ()
    settings = design.settings.at_sizes([site_splits.training_size(pilot.sites)], permutations=0)
    return site_splits.holding_out_sites(design), Resampled().design(pilot, settings)


def _held_out(
    designs: Sequence[Design],
    sites: np.ndarray,
    classifiers: Sequence[Classifier],
    runtime: Runtime,
) -> HeldOutSites:
    (by_site, mixed), size = designs, site_splits.training_size(sites)
    counts = _counts("Holding out sites", by_site, classifiers, runtime)
    batches = by_site.curve
    return HeldOutSites(
        size=size,
        compared_size=float(
            np.average(batches.n_training[FEWER_SITES], weights=batches.n_testing[FEWER_SITES])
        ),
        fewer_sites=site_splits.mean_training_sites(batches, sites, FEWER_SITES),
        more_sites=site_splits.mean_training_sites(batches, sites, MORE_SITES),
        at_new_sites=counts.at_sizes(slice(WHOLE, WHOLE + 1)),
        at_own_sites=_counts("Mixing the sites", mixed, classifiers, runtime),
        from_fewer_sites=counts.at_sizes(slice(FEWER_SITES, FEWER_SITES + 1)),
        from_more_sites=counts.at_sizes(slice(MORE_SITES, MORE_SITES + 1)),
    )


def _label_from_site(pilot: Pilot, sites: np.ndarray) -> Predictability:
    """Give each patient the class that is most over-represented among the others at its site.

    Classes that are within one patient of each other are tied. Otherwise, leaving a patient out
    would make every guess wrong at a site with equal classes, and hide what other sites give away.
    """
    at_sites = np.zeros((len(pilot.site_names), len(pilot.class_names)))
    np.add.at(at_sites, sites, pilot.totals)
    in_all = pilot.totals.sum(axis=0)
    shares = (at_sites[sites] - pilot.totals) / (in_all - pilot.totals)
    one_patient = 1 / np.count_nonzero(pilot.totals, axis=0)
    guesses = shares + one_patient + 1e-9 >= shares.max(axis=1, keepdims=True)
    missed = pilot.totals * (1 - guesses / guesses.sum(axis=1, keepdims=True))
    chance = 1 - 1 / len(in_all)
    return Predictability(
        error=min(float(balanced_error(missed.sum(axis=0), in_all)), chance), chance=chance
    )


def _site_from_features(dataset: Dataset, seed: int, runtime: Runtime) -> Predictability | None:
    assert dataset.site_index is not None
    first_rows = np.unique(dataset.patient_index, return_index=True)[1]
    sizes = np.bincount(dataset.site_index[first_rows])
    largest = np.argsort(-sizes, kind="stable")[:MOST_AUDITED_SITES]
    largest = largest[sizes[largest] >= MIN_PATIENTS_A_CLASS]
    if len(largest) < 2:
        return None
    by_site = replace(
        dataset, labels=dataset.site_index, class_names=dataset.site_names, settings={"masks": None}
    )
    pilot = arrange_pilot(by_site.take(np.isin(dataset.site_index, largest)), seed)
    settings = Settings(
        seed=seed, repeats=AUDIT_REPEATS, permutations=0, rows_per_patient=AUDIT_ROWS
    ).at_sizes([int(AUDIT_SHARE * pilot.n_patients)])
    classifiers = parse_classifiers(AUDIT_CLASSIFIER)
    counts = _counts("Predicting the site", settings.design(pilot), classifiers, runtime.on_kernels)
    chance = 1 - 1 / len(largest)
    return Predictability(error=min(settings.scored_by.loss(counts).item(), chance), chance=chance)


def _counts(
    stage: str, design: Design, classifiers: Sequence[Classifier], runtime: Runtime
) -> Counts:
    return Measurement(stage, design, classifiers, runtime).finish().counts()
