"""Check the intervals of `gpucurve.compare`.

    python -m benchmarks.comparison DATA --cache DIR

Generated pilots have two equally good sets of features, so their true difference is 0. Real tables
have their columns dealt into two sets, whose true difference is measured on the whole table.
"""

import argparse
import functools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import gpucurve
from benchmarks.forecast import synthetic, tasks
from benchmarks.forecast.corpus import cached
from benchmarks.forecast.tables import markdown
from gpucurve.curves.difference import forecast_difference
from gpucurve.metrics import METRICS
from gpucurve.sampling.pilot import draw_patients
from gpucurve.study.answers import Answers
from gpucurve.study.comparison import Comparison

N_GENERATED, N_DEALS, N_PILOTS, AT = 100, 3, 4, 200
TABLES = (
    "wdbc", "magic", "retinopathy", "spambase", "vehicle", "fetal_ctg", "radiomics_Song2020",
    "radiomics_Deng2023",
)  # fmt: skip
PLAIN = {"permutations": 0, "repeats": 60, "patient": "none", "workers": 1}


def twins(name, shared, n_rows):
    """Return two studies whose features have the same signal, and `shared` of their noise."""
    rng = tasks.generator(name)
    n_patients, n_features = rng.choice([24, 40, 70] if n_rows == 1 else [16, 24]), 10
    patients = np.repeat(np.arange(n_patients), n_rows)
    labels = rng.permutation(np.arange(n_patients) % 2)[patients] if n_rows == 1 else None
    labels = (rng.random(len(patients)) < 0.3).astype(int) if labels is None else labels
    shift = (np.arange(n_features) < 3) * rng.uniform(0.3, 1.5)

    def noise():
        of_patients = rng.normal(size=(n_patients, n_features))[patients]
        return rng.normal(size=(len(patients), n_features)) + (n_rows > 1) * of_patients / 2

    common = shared**0.5 * noise()
    return [
        gpucurve.run(
            synthetic.cohort(
                labels[:, None] * shift + common + (1 - shared) ** 0.5 * noise(), labels, patients
            ),
            **PLAIN,
        ).record
        for _ in range(2)
    ]


def dealt(name, path):
    """Return pairs of pilots' records, and each side's counts at `AT` on the whole table."""
    rng, whole = tasks.generator(name), tasks.whole_table(path).make(None)
    columns = rng.permutation(whole.features.shape[1])
    cut = rng.integers(max(2, len(columns) // 10), len(columns) // 2 + 1)
    sides = [
        replace(whole, features=whole.features[:, own], feature_names=tuple(map(str, own)))
        for own in np.split(columns, [cut])
    ]
    truths = [
        gpucurve.run(side, sizes=[4, 5, AT], **PLAIN | {"repeats": 20}).record for side in sides
    ]
    pairs = []
    for n_patients in rng.choice([25, 40, 60], N_PILOTS):
        is_drawn = np.isin(whole.patient_index, draw_patients(whole, n_patients, rng).patient_index)
        pairs.append([gpucurve.run(side.take(is_drawn), **PLAIN).record for side in sides])
    return pairs, truths


def scored(group, records, truths=None):
    studies = [*map(Answers, records)]
    for name in (it for it in studies[0].metrics if it != "error"):
        found, metric, truth = Comparison(*studies, AT, name).found, METRICS[name], 0
        if truths:
            a, b = (
                metric.value(metric.loss(it.counts)[it.names.index(own.classifier), -1])
                for it, own in zip(truths, found.sides.values(), strict=True)
            )
            truth = a - b
        unpaired = forecast_difference(found.a.forecast, found.b.forecast, correlation=0)
        yield {
            "group": f"{metric.label}: {group}",
            "Forecast misses the truth, %": not found.forecast.low <= truth <= found.forecast.high,
            "Measured excludes 0, %": np.nan
            if truths
            else not found.measured.low <= 0 <= found.measured.high,
            "Width": found.forecast.high - found.forecast.low,
            "Unpaired width": unpaired.high - unpaired.low,
        }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder of public tables and image cohorts")
    parser.add_argument("--cache", type=Path, required=True, help="a folder of your own")
    parser.add_argument("--series", default="scored", help="names the seeds")
    arguments, rows = parser.parse_args(), []
    (cache := arguments.cache).mkdir(parents=True, exist_ok=True)
    generated = {
        "equal sets, independent noise": (0, 1),
        "equal sets, 80% shared noise": (0.8, 1),
        "equal sets of pixels, 50% shared noise": (0.5, 12),
    }
    for group, kind in generated.items():
        for name in (f"twins {arguments.series} {kind} {it}" for it in range(N_GENERATED)):
            records = cached(cache / f"{name}.pickle", functools.partial(twins, name, *kind))
            rows += scored(group, records)
    for table in TABLES:
        path = arguments.data / "backtest" / f"{table}.csv.gz"
        for name in (f"dealt {arguments.series} {table} {it}" for it in range(N_DEALS)):
            pairs, truths = cached(cache / f"{name}.pickle", functools.partial(dealt, name, path))
            rows += (row for pair in pairs for row in scored("real tables", pair, truths))
    table = (
        100 * pd.DataFrame(rows).astype({"Measured excludes 0, %": float}).groupby("group").mean()
    )
    print(markdown(table.rename_axis("Difference")))


if __name__ == "__main__":
    main()
