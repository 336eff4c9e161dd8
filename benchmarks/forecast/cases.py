"""Pooled and embedded cohorts as tasks of the backtest, and how the shipped prior forecasts them.

    python -m benchmarks.forecast.cases DATA CACHE

Cohorts that the cache lacks are extracted, some of them with the ``encoder`` extra.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import gpucurve
from benchmarks.cases import COHORTS, cohort
from benchmarks.forecast.tasks import Task, generator
from gpucurve.sampling.pilot import draw_patients

POOLED = ("ebhi_pictures", "ebhi_pictures_dino", "ebhi_pictures_resnet", "breast_lesions")
ENOUGH, AT = 80, 200


def case_tasks(data, cache):
    """Yield a task for each cohort. Its family is its images', so those are left out together."""
    for name in POOLED:
        yield Task(
            name=name,
            family=COHORTS[name][0],
            group="cases",
            make=lambda rng, name=name: cohort(name, data, cache),
            pilots=(20, 25, 30, 40) * 4,
            scored=True,
            truth_repeats=40,
            largest=AT,
        )


def forecasts(task):
    """Yield each pilot's forecast for its own choice, and its plan for what `ENOUGH` would give."""
    rng, quick = generator(task.name), {"permutations": 0, "workers": 1}
    whole = task.make(rng)
    truth = gpucurve.run(whole, sizes=(20, ENOUGH, AT), repeats=task.truth_repeats, **quick).curves
    target = min(curve.mean_error[1] for curve in truth.values())
    for seed, n_patients in enumerate(task.pilots):
        pilot = draw_patients(whole, n_patients, rng)
        study = gpucurve.run(pilot, at=AT, seed=seed, repeats=task.repeats, **quick)
        forecast, true = study.forecast(), truth[study.best()].mean_error[-1]
        yield {
            "miss": 100 * (forecast.value - true),
            "held": forecast.low <= true <= forecast.high,
            "asked": study.plan(float(target)).training or np.nan,
        }


def main(data, cache):
    print(f"| Cohort | Miss | Bias | Too high | Held | Plans | Asked for, where {ENOUGH} do |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for task in case_tasks(data, cache):
        found = pd.DataFrame(forecasts(task))
        counts = (found.miss > 0).sum(), found.held.sum(), found.asked.count()
        cells = [f"`{task.name}`", f"{found.miss.abs().mean():.1f}", f"{found.miss.mean():+.1f}"]
        cells += [f"{count} of {len(found)}" for count in counts]
        cells += [f"{found.asked.min():.0f} to {found.asked.max():.0f}" if counts[2] else ""]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
