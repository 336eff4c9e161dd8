from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gpucurve.io.tables.sources import dataset_from_arrays
from gpucurve.sampling.pilot import arrange_pilot
from gpucurve.sampling.settings import Settings
from gpucurve.sampling.site_splits import FEWER_SITES, MORE_SITES, holding_out_sites
from tests.pilots import table

SITE_SIZES = st.lists(st.integers(1, 25), min_size=3, max_size=8).filter(lambda it: sum(it) >= 8)


def design_with(site_sizes, seed):
    sites = np.random.default_rng(seed).permutation(np.repeat(range(len(site_sizes)), site_sizes))
    dataset = dataset_from_arrays(*table(len(sites)), None)
    dataset = replace(dataset, site_index=sites, site_names=tuple("abcdefgh"))
    return Settings(repeats=4, permutations=9, seed=seed).design(arrange_pilot(dataset, seed))


@given(SITE_SIZES, st.integers(0, 100))
def test_a_held_out_site_is_tested_whole_and_gives_no_training_patient(site_sizes, seed):
    design = design_with(site_sizes, seed)
    batches, sites = holding_out_sites(design).curve, design.pilot.sites

    n_sites = np.zeros(batches.n_training.shape, int)
    for batch in np.ndindex(batches.n_training.shape):
        order, n_training = batches.patients[batch], batches.n_training[batch]
        training, tested = order[:n_training], order[n_training:][: batches.n_testing[batch]]
        assert sorted(order) == [*range(len(sites))]
        assert sorted(tested) == np.flatnonzero(sites == sites[tested[0]]).tolist()
        assert n_training > 0
        assert sites[tested[0]] not in sites[training]
        n_sites[batch] = len(set(sites[training]))
    assert len(np.unique(batches.times_tested)) == 1
    assert (batches.n_training[FEWER_SITES] == batches.n_training[MORE_SITES]).all()
    assert n_sites[FEWER_SITES].max() < len(site_sizes) - 1


@given(SITE_SIZES, st.integers(0, 100))
def test_random_labellings_keep_each_sites_classes(site_sizes, seed):
    design = design_with(site_sizes, seed)

    labels = design.signal.classes[:, design.pilot.counts > 0]

    for site in range(len(site_sizes)):
        assert len(set(labels[:, design.pilot.sites == site].sum(axis=1))) == 1
