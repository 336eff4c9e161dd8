"""The backtest's tables."""

import numpy as np
import pandas as pd

from benchmarks.forecast import scoring
from benchmarks.forecast.corpus import PAPER_CLASSIFIERS
from benchmarks.forecast.fitting import cases_of
from benchmarks.forecast.tasks import CLASSIFIERS
from gpucurve.classifiers import DEFAULT_CLASSIFIERS
from gpucurve.metrics import METRICS

DEFAULTS = DEFAULT_CLASSIFIERS.split(",")
SCORES = {
    "miss": "Miss",
    "bias": "Bias",
    "coverage": "Coverage, %",
    "width": "Width",
    "loss from choice": "Loss from choice",
    "best fixed choice": "Best fixed choice",
}
CANDIDATES = (
    ",".join(PAPER_CLASSIFIERS), "svm-rbf", "logistic", "lasso", "forest", "svm-rbf,logistic",
    DEFAULT_CLASSIFIERS, f"{DEFAULT_CLASSIFIERS},forest", ",".join(CLASSIFIERS),
)  # fmt: skip


def backtest(cohorts):
    ours = [cohort.measured(cohort.task.classifiers) for cohort in cohorts]
    signals = {
        (cohort.task.name, number): p_value <= 0.05
        for cohort in cohorts
        if cohort.task.scored
        for number, p_value in enumerate(cohort.p_values(DEFAULTS))
    }
    rows, plans, crossings = {}, {}, []
    for name, metric in METRICS.items():
        pairs = _held_out(ours, metric, "probed")
        found = scoring.forecasts(pairs, DEFAULTS)
        found["signal"] = [signals[key] for key in zip(found["task"], found["pilot"], strict=True)]
        rows[name], plans[name] = found, scoring.plans(pairs, DEFAULTS)
        crossings.append(scoring.crossings(pairs))
    backtested = {name: found[found["is_backtested"]] for name, found in rows.items()}
    yield accuracy(backtested)
    yield against_the_paper(backtested["balanced_error"], cohorts)
    yield coverage(rows)
    yield planning(plans)
    yield being_best(backtested)
    yield crossovers(pd.concat(crossings))


def accuracy(by_metric):
    """Score the default classifiers' forecasts in each metric and group."""
    rows = {}
    for name, found in by_metric.items():
        found = found[found["is_compared"]]
        parts = {
            **dict([*found.groupby("group")]),
            "all": found,
            "reserved": found[found["is_reserved"]],
        }
        for group, part in parts.items():
            if group != "all" or found["group"].nunique() > 1:
                rows[f"{METRICS[name].label}: {group}"] = scoring.accuracy(part)
    return pd.DataFrame(rows).T[[*SCORES]].rename(columns=SCORES).rename_axis("Forecast")


def against_the_paper(probed, cohorts):
    """Compare the misses of several methods, for the paper's four classifiers."""
    metric, by_the_paper = METRICS["balanced_error"], [it.by_the_paper() for it in cohorts]
    held_out = _held_out(by_the_paper, metric, "paper")
    paper = scoring.forecasts(held_out, PAPER_CLASSIFIERS).query("is_backtested")
    methods = {
        "The paper's procedure": (paper, "loss"),
        "Last measured value": (probed, "last"),
        "Default": (probed, "loss"),
    }
    table = pd.DataFrame(
        {
            method: {
                group: scoring.accuracy(part, column)["miss"]
                for group, part in found[found["classifier"].isin(PAPER_CLASSIFIERS)].groupby(
                    "group"
                )
            }
            for method, (found, column) in methods.items()
        }
    )
    table["Times better"] = table["The paper's procedure"] / table["Default"]
    return table.rename_axis("Miss")


def coverage(by_metric):
    """Return the share of 90% intervals that held, within each group that a user can see."""
    columns = {}
    for name, everything in by_metric.items():
        everything = everything.assign(
            held=everything["truth"].between(everything["low"], everything["high"])
        )
        found = everything[everything["is_backtested"]]
        levels = pd.cut(
            100 * found["loss"],
            [-1, 10, 20, 30, 40, 100],
            labels=["under 10", "10 to 20", "20 to 30", "30 to 40", "over 40"],
        )
        groupings = {
            "Signal {}": found["signal"].map({True: "found", False: "not found"}),
            "Pilots of {}": pd.cut(
                found["n_patients"], [0, 20, 40, 100], labels=["15 to 20", "25 to 40", "60 to 100"]
            ),
            "{} classes": found["n_classes"].clip(upper=4).map({2: "2", 3: "3", 4: "4 or more"}),
            "`{}`": found["classifier"].where(
                ~found["classifier"].str.contains(":"), "other settings"
            ),
            "Forecast loss {} points": levels,
        }
        column = {"All": found["held"].mean()}
        for title, keys in groupings.items():
            held = found["held"].groupby(keys, observed=True)
            column |= {title.format(key): own.mean() for key, own in held if len(own) >= 30}
        column["Sizes under twice the pilot"] = everything["held"][
            ~everything["is_backtested"]
        ].mean()
        columns[METRICS[name].label] = 100 * pd.Series(column)
    return pd.DataFrame(columns).loc[[*columns["balanced error"].index]].rename_axis("Coverage, %")


def planning(by_metric):
    rows = {}
    for name, plans in by_metric.items():
        beyond = plans[plans["size"] > plans["n_patients"]]
        rows[METRICS[name].label] = {
            "Plans": len(plans),
            "Came true, %": 100 * plans["reached"].mean(),
            "Plans larger than the pilot": len(beyond),
            "Those that came true, %": 100 * beyond["reached"].mean(),
            "On radiomics, %": 100 * beyond["reached"][beyond["group"] == "radiomics"].mean(),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("80% assurance")


def being_best(by_metric):
    """Compare each stated chance of being best with how often it happened."""
    columns = {}
    for name, found in by_metric.items():
        found = found[found["is_compared"]]
        lowest = found.groupby(["task", "pilot", "size"])["truth"].transform("min")
        bins = pd.cut(
            found["probability_best"],
            [0, 0.2, 0.4, 0.6, 0.8, 1],
            labels=["0 to 20%", "20 to 40%", "40 to 60%", "60 to 80%", "80 to 100%"],
        )
        excess = (found["truth"] == lowest) - found["probability_best"]
        columns[METRICS[name].label] = 100 * excess.groupby(bins, observed=False).mean()
    return pd.DataFrame(columns).rename_axis("Happened less stated, in points")


def crossovers(crossings):
    holds = crossings.groupby("kind")["holds"]
    return pd.DataFrame({"Found": holds.size(), "Held, %": 100 * holds.mean()}).rename_axis(
        "Crossover"
    )


def choice(cohorts):
    """Return the true balanced error of the classifier that a study picks from each set."""
    ours = [cohort.measured(cohort.task.classifiers) for cohort in cohorts]
    found = scoring.forecasts(_held_out(ours, METRICS["balanced_error"], "probed"), CLASSIFIERS)
    found, rows = found[found["is_backtested"]], {}
    for names in CANDIDATES:
        own = found[found["classifier"].isin(names.split(","))]
        picked = own.loc[own.groupby(["task", "pilot", "size"])["loss"].idxmin()]
        rows[f"`{names}`"] = {
            group: 100 * scoring.by_task(part, part["truth"])
            for group, part in picked.groupby("group")
        }
    return pd.DataFrame(rows).T.rename_axis("Classifiers")


def _held_out(corpus, metric, way):
    cases = cases_of(corpus, metric, way)
    return [*scoring.held_out(cases, [case for case in cases if case.task.scored])]


def markdown(table):
    def cell(value):
        if pd.isna(value):
            return ""
        return f"{value:,}" if isinstance(value, int | np.integer) else f"{value:z.2f}"

    lines = [[table.index.name, *table.columns], ["---"] + ["---:"] * table.shape[1]]
    lines += [[label, *map(cell, values)] for label, *values in table.itertuples()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"
