"""Rebuild the forecast's prior, or backtest it.

    python -m benchmarks.forecast prior DATA --cache DIR
    python -m benchmarks.forecast backtest DATA --cache DIR

Both measure whatever the cache lacks, on one core, which at first takes about half an hour.
"""

import argparse
import json
import re
from pathlib import Path

import numpy as np

from benchmarks.forecast import no_signal, scoring, sensitivity, tables, tasks
from benchmarks.forecast.corpus import measured
from benchmarks.forecast.fitting import Trainer, cases_of

PRIOR_FILE = Path(__file__).parents[2] / "gpucurve" / "curves" / "prior.json"
WAYS = ("probed", "alone", "paper")
CREDIT = "Fitted by python -m benchmarks.forecast prior. docs/method.md credits the data."


def write_prior(training):
    priors = {
        way: {
            part: {term: np.round(values, 5).tolist() for term, values in terms.items()}
            for part, terms in vars(Trainer(cases_of(training, way)).prior()).items()
        }
        for way in WAYS
    }
    text = json.dumps({"about": CREDIT, "priors": priors}, indent=1)
    a_line_a_term = re.sub(r"\[[^]]*]", lambda found: json.dumps(json.loads(found[0])), text)
    PRIOR_FILE.write_text(a_line_a_term + "\n")
    n_pilots = sum(len(task.pilots) for task in training)
    print(f"Fitted {PRIOR_FILE} to {n_pilots:,} pilots of {len(training)} tasks.")


def backtest(training, data, cache):
    held_out, scored = scoring.HeldOut(training), [task for task in training if task.scored]
    pairs = {way: held_out.pairs(scored, way) for way in WAYS}
    ours, alone, paper = map(scoring.forecasts, pairs.values())
    yield tables.methods(ours, alone, paper)
    own = [measured(task, cache) for task in tasks.own_estimator_tasks(data)]
    yield tables.breakdown(ours, paper, scoring.forecasts(held_out.pairs(own, "probed")))
    yield tables.recruitment(scoring.plans(pairs["probed"]))
    chances = scoring.verdicts(pairs["probed"])
    yield tables.calibration(chances, ours)
    yield tables.verdicts(chances, scoring.crossings(pairs["probed"]))
    yield no_signal.table(cache)
    yield sensitivity.forecast_table(data / "backtest", cache, held_out)
    yield sensitivity.signal_table(data / "backtest", cache)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=["prior", "backtest"])
    parser.add_argument("data", type=Path, help="holds backtest/ and the three image cohorts")
    parser.add_argument("--cache", type=Path, required=True, help="a folder of your own")
    arguments = parser.parse_args()
    data, cache = arguments.data, arguments.cache
    cache.mkdir(parents=True, exist_ok=True)
    training = [measured(task, cache) for task in tasks.all_tasks(data, cache)]
    if arguments.command == "prior":
        write_prior(training)
        return
    for table in backtest(training, data, cache):
        print(tables.markdown(table), flush=True)


if __name__ == "__main__":
    main()
