"""Rebuild the forecast's prior, or check it.

    python -m benchmarks.forecast prior DATA --cache DIR
    python -m benchmarks.forecast backtest DATA --cache DIR

`backtest` scores held-out forecasts, `choice` compares sets of default classifiers, and `promises`
checks the shipped prior on seeds, weak signals and no signal. Each measures whatever the cache
lacks, on one core, which at first takes about two and a half hours, and needs the encoder
extra.
"""

import argparse
import json
import re
from pathlib import Path

import numpy as np

from benchmarks.forecast import promises, tables, tasks
from benchmarks.forecast.corpus import Cohort
from benchmarks.forecast.fitting import cases_of, fit_prior
from gpucurve.metrics import METRICS

PRIOR_FILE = Path(__file__).parents[2] / "gpucurve" / "curves" / "prior.json"
CREDIT = "Fitted by python -m benchmarks.forecast prior. docs/method.md credits the data."


def write_prior(cohorts):
    ours = [cohort.measured(cohort.task.classifiers) for cohort in cohorts]
    ways = {"probed": ours, "alone": ours, "paper": [cohort.by_the_paper() for cohort in cohorts]}
    priors = {
        name: {
            way: vars(fit_prior(cases_of(corpus, METRICS[name], way)))
            for way, corpus in ways.items()
        }
        for name in dict.fromkeys(metric.prior for metric in METRICS.values())
    }
    text = json.dumps({"about": CREDIT, "priors": priors}, indent=1, default=np.ndarray.tolist)
    text = re.sub(r"-?\d+\.\d+(e-?\d+)?", lambda number: f"{round(float(number[0]), 4):g}", text)
    a_line_a_term = re.sub(r"\[[^]]*]", lambda found: json.dumps(json.loads(found[0])), text)
    PRIOR_FILE.write_text(a_line_a_term + "\n")
    n_pilots = sum(len(measured.runs) for measured in ours)
    print(f"Fitted {PRIOR_FILE.name} to {n_pilots:,} pilots of {len(ours)} tasks.")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=["prior", "backtest", "choice", "promises"])
    parser.add_argument("data", type=Path, help="the folder of public tables and image cohorts")
    parser.add_argument("--cache", type=Path, required=True, help="a folder of your own")
    arguments = parser.parse_args()
    data, cache = arguments.data, arguments.cache
    cache.mkdir(parents=True, exist_ok=True)
    cohorts = [Cohort(task, cache) for task in tasks.all_tasks(data, cache)]
    if arguments.command == "prior":
        write_prior(cohorts)
        return
    found = {
        "backtest": lambda: tables.backtest(cohorts),
        "choice": lambda: [tables.choice(cohorts)],
        "promises": lambda: promises.all_tables(data, cache),
    }[arguments.command]()
    for table in found:
        print(tables.markdown(table), flush=True)


if __name__ == "__main__":
    main()
