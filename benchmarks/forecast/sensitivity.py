"""What the paper left open: the effects of T1, T2, label noise and the number of classes."""

import functools
from dataclasses import replace

import numpy as np
import pandas as pd

import gpucurve
from benchmarks.forecast import scoring, synthetic
from benchmarks.forecast.corpus import cached, measured
from benchmarks.forecast.tasks import generator, whole_table
from gpucurve.sampling.pilot import draw_patients

PILOT, TARGET, N_PILOTS = 50, 200, 24


def variants(tables):
    """Yield a label and a task for each setting."""
    wdbc, digits = (whole_table(tables / f"{name}.csv.gz") for name in ("wdbc", "digits"))

    def variant(whole, label, relabel=lambda labels: labels, repeats=50):
        def make(rng):
            dataset = whole.make(rng)
            labels = relabel(dataset.labels)
            return synthetic.cohort(dataset.features[labels >= 0], labels[labels >= 0])

        options = {"pilots": (PILOT,) * N_PILOTS, "largest": TARGET, "others": ()}
        name = f"{whole.name} variant, {label}"
        return label, replace(whole, name=name, make=make, repeats=repeats, **options)

    for repeats in (5, 50, 200):
        yield variant(wdbc, f"T1 = {repeats}", repeats=repeats)
    for share in (0.1, 0.25):
        yield variant(wdbc, f"{share:.0%} of labels flipped", functools.partial(_flipped, share))
    for n_classes in (2, 4, 8):
        yield variant(digits, f"{n_classes} classes", functools.partial(_last, n_classes))


def _flipped(share, labels):
    return labels ^ (generator("flips").random(len(labels)) < share)


def _last(n_classes, labels):
    return labels - (labels.max() + 1 - n_classes)


def forecast_table(tables, cache, held_out):
    rows = {}
    for label, task in variants(tables):
        ours, paper = (
            scoring.forecasts(held_out.pairs([measured(task, cache)], way)).query(
                f"size == {TARGET}"
            )
            for way in ("probed", "paper")
        )
        rows[label] = {
            "True error, %": 100 * ours["truth"].mean(),
            "Miss": scoring.accuracy(ours)["miss"],
            "Paper's miss": scoring.accuracy(paper)["miss"],
            "Coverage, %": scoring.accuracy(ours)["coverage"],
        }
    return pd.DataFrame(rows).T.rename_axis(f"{PILOT} to {TARGET} patients")


def signal_table(tables, cache):
    """Return how often each protocol finds a modest signal."""
    dataset = whole_table(tables / "magic.csv.gz").make(None)

    def found(protocol, permutations):
        options = {"protocol": protocol, "permutations": permutations, "repeats": 10, "workers": 1}
        pilots = (draw_patients(dataset, PILOT, generator(f"T2 {n}")) for n in range(N_PILOTS))
        return 100 * np.mean([gpucurve.run(pilot, **options).signal for pilot in pilots])

    def measure():
        return {
            f"T2 = {permutations}": {
                f"`{protocol}`, %": found(protocol, permutations)
                for protocol in ("resampled", "paper")
            }
            for permutations in (19, 50, 200)
        }

    return pd.DataFrame(cached(cache / "T2.found", measure)).T.rename_axis("Signal found")
