"""Backtest the forecasts for new sites, on sites that the pilot never saw.

    python -m benchmarks.sites DATA --cache DIR

A pilot is drawn from a few of a cohort's sites. The truth is measured by training on more patients
of those sites, and testing at each of the others.
"""

import argparse
import contextlib
import functools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import gpucurve
from benchmarks.forecast import synthetic
from benchmarks.forecast.corpus import cached
from benchmarks.forecast.tables import markdown
from benchmarks.forecast.tasks import generator
from gpucurve.classifiers import DEFAULT_CLASSIFIERS
from gpucurve.classifiers.parsing import parse_classifiers
from gpucurve.engines.measurement import Measurement
from gpucurve.metrics import METRICS
from gpucurve.parallel.options import LocalOptions
from gpucurve.parallel.runtime import start
from gpucurve.sampling.design import Batches, Design
from gpucurve.sampling.pilot import TEST_ROWS, arrange_pilot, draw_patients
from gpucurve.sampling.settings import Settings
from gpucurve.study.answers import Answers

STRENGTHS = (0, 0.3, 0.6, 1.2)
N_GENERATED, N_PILOTS, TRUTH_FITS = 30, 12, 24
LARGE_SITE = 30  # patients, for a site's own score to count as its truth


def cohorts(data, series):
    """Yield each pilot's group, its name, and the function that makes its cohort."""
    for strength in STRENGTHS:
        for number in range(N_GENERATED):
            make = functools.partial(synthetic.with_sites, n_sites=30, n_each=70, strength=strength)
            yield f"generated, shifts of {strength} SD", f"{series} {strength} {number}", make
    for path in sorted((data / "sites").glob("*.csv.gz")):
        name = path.name.removesuffix(".csv.gz")
        group = "five TCGA tables" if name.startswith("tcga") else f"`{name}`"
        for number in range(N_PILOTS):
            yield group, f"{name} {number}", lambda _, path=path: _table(path)
    for number in range(N_PILOTS):
        yield "`tcga_lgg` pixels", f"tcga_lgg {number}", lambda _: _pixels(data)


@functools.lru_cache(1)
def _table(path):
    frame = pd.read_csv(path).drop(columns="patient", errors="ignore")
    sites, names = pd.factorize(frame.pop("site"))
    labels = frame.pop("label").to_numpy()
    dataset = synthetic.cohort(frame.to_numpy(float), labels)
    return replace(dataset, site_index=sites, site_names=tuple(map(str, names)))


@functools.lru_cache(1)
def _pixels(data):
    return gpucurve.extract(data / "tcga_lgg" / "manifest.csv", workers=1, rows_per_class=200)


def trial(name, make):
    """Return a pilot's record, the size to forecast for, and the counts at the other sites."""
    rng = generator(name)
    cohort = make(rng)
    whole = arrange_pilot(cohort, seed=0)
    sizes, is_table = np.bincount(whole.sites), len(whole.labels) == whole.n_patients
    while True:
        n_pilot = rng.choice([30, 45, 60]) if is_table else 20
        n_sites = min(rng.choice([3, 3, 4, 6]), np.count_nonzero(sizes > 5) - 1)
        chosen = rng.choice(len(sizes), n_sites, replace=False, p=sizes / sizes.sum())
        at = min(200, int(0.9 * sizes[chosen].sum()))
        if at < 2 * n_pilot:
            continue
        pool = cohort.take(np.isin(cohort.sites, np.array(whole.site_names, object)[chosen]))
        with contextlib.suppress(gpucurve.InputError):  # a class is too rare
            pilot = draw_patients(pool, n_pilot, rng)
            study = gpucurve.run(pilot, permutations=0, repeats=60, patient="none", workers=1)
            if study.record.sites and study.record.sites.held_out:
                return study.record, at, *_at_other_sites(whole, chosen, at, rng)


def _at_other_sites(whole, chosen, at, rng):
    pool = np.flatnonzero(np.isin(whole.sites, chosen))
    others = np.setdiff1d(whole.sites, chosen)
    orders, n_testing = [], []
    for site in np.tile(others, -(-TRUTH_FITS // len(others))):
        first = [*rng.choice(pool, at, replace=False), *np.flatnonzero(whole.sites == site)]
        orders.append([*first, *np.setdiff1d(range(whole.n_patients), first)])
        n_testing.append(len(first) - at)
    settings = Settings(permutations=0).at_sizes([at], repeats=len(orders))
    quotas = whole.quotas(settings.rows_per_patient), whole.quotas(TEST_ROWS)
    batches = Batches.of(np.array([orders], np.int32), [at], *quotas)
    batches = replace(batches, n_testing=np.array([n_testing], np.int32))
    design = Design(pilot=whole, settings=settings, curve=batches)
    with start(LocalOptions(engine="cpu", workers=1)) as runtime:
        totals = Measurement("", design, parse_classifiers(DEFAULT_CLASSIFIERS), runtime).finish()
    # Dice needs a threshold, which a user would have to choose at the pilot's own sites.
    return totals.counts(), [whole.sites == site for site in others]


def scored(group, record, at, counts, sites):
    """Yield a row for each metric and classifier."""
    study = Answers(record)
    for name in ("balanced_error", "auc"):
        metric = METRICS[name]
        if name not in study.for_sites(new=True).metrics or np.isnan(metric.loss(counts)).any():
            continue
        large = [it for it in sites if it.sum() >= LARGE_SITE]
        each = np.array([metric.value(metric.loss(counts.of_patients(it))) for it in large])
        for place, classifier in enumerate(record.names):
            truth = metric.value(metric.loss(counts)[place, 0])
            new, usual = (
                study.sites(classifier, at, metric=name).new,
                study.forecast(classifier, at, metric=name),
            )
            low, high = new.single_site
            own = each[:, place, 0] if large else np.array([])
            own = own[np.isfinite(own)]
            yield {
                "group": f"{metric.label}: {group}",
                "Coverage, %": new.forecast.low <= truth <= new.forecast.high,
                "Width": new.forecast.high - new.forecast.low,
                "Miss": abs(new.forecast.value - truth),
                "Bias": new.forecast.value - truth,
                "Single sites in range, %": np.mean((low <= own) & (own <= high))
                if len(own)
                else np.nan,
                "Ordinary forecast's coverage, %": usual.low <= truth <= usual.high,
                "Its miss": abs(usual.value - truth),
            }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder of public tables and image cohorts")
    parser.add_argument("--cache", type=Path, required=True, help="a folder of your own")
    parser.add_argument("--series", default="scored", help="names the generated cohorts' seeds")
    parser.add_argument("--only", default="", help="keep the groups whose names hold this text")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    rows = []
    for group, name, make in cohorts(arguments.data, arguments.series):
        if arguments.only in group:
            path = arguments.cache / f"sites {name}.pickle"
            rows += scored(group, *cached(path, functools.partial(trial, name, make)))
    frame = pd.DataFrame(rows)
    overall = frame.assign(group=frame["group"].str.replace(r":.*", ": all", regex=True))
    table = 100 * pd.concat([frame, overall]).groupby("group").mean()
    print(markdown(table.rename_axis("New sites")))


if __name__ == "__main__":
    main()
