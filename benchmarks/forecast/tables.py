"""The backtest's tables."""

import pandas as pd

from benchmarks.forecast import scoring
from gpucurve.curves.planning import NOT_REACHABLE

GROUPS = ("tables", "radiomics", "images")
SCORES = {
    "miss": "Miss",
    "times better": "Paper's / this",
    "coverage": "Coverage, %",
    "width": "Width",
    "bias": "Bias",
    "loss from choice": "Loss from choice",
    "bias of choice": "Bias of choice",
}


def methods(ours, alone, paper):
    """Score the four default classifiers' forecasts by each method, in each group."""
    columns = {
        "paper": (paper, "error"),
        "last measured value": (ours, "last"),
        "weighted fit": (ours, "weighted"),
        "prior, no probes": (alone, "error"),
        "default": (ours, "error"),
    }
    rows = {}
    for group in GROUPS:
        for method, (found, column) in columns.items():
            scores = scoring.accuracy(
                found[found["is_default"] & (found["group"] == group)], column
            )
            baseline = rows.get(f"{group}: paper", scores)["miss"]
            rows[f"{group}: {method}"] = scores | {"times better": baseline / scores["miss"]}
    return pd.DataFrame(rows).T[[*SCORES]].rename(columns=SCORES).rename_axis("Method")


def breakdown(ours, paper, own_estimator):
    """Score the default forecast on parts of the backtest."""
    defaults = ours[ours["is_default"]]
    parts = {
        f"tables, pilots of {size}": f"group == 'tables' and n_patients == {size}"
        for size in sorted(set(ours.query("group == 'tables'")["n_patients"]))
    } | {name: f"task == '{name}'" for name in ours.query("group == 'images'")["task"].unique()}
    rows = {
        label: scoring.accuracy(defaults.query(part))
        | {"Paper's miss": scoring.accuracy(paper.query(part))["miss"]}
        for label, part in parts.items()
    }
    rows["other classifiers and settings"] = scoring.accuracy(ours[~ours["is_default"]])
    rows["`LogisticRegression`"] = scoring.accuracy(own_estimator[~own_estimator["is_default"]])
    table = pd.DataFrame(rows).T[["miss", "Paper's miss", "coverage", "width", "bias"]]
    return table.rename(columns=SCORES).rename_axis("Part")


def recruitment(plans):
    """Compare the patients said to be needed with those who were."""
    rows = {}
    for group, found in plans.groupby("group"):
        patients, low, high = (
            found[part].astype(float).fillna(float("inf")) for part in ("patients", "low", "high")
        )
        ratio = patients / found["size"]
        rows[group] = {
            "Range holds the truth, %": 100 * found["size"].between(low, high).mean(),
            "Within a factor of 2, %": 100 * ratio.between(0.5, 2).mean(),
            "Median said / true": ratio.median(),
            "Wrongly not reachable, %": 100 * (found["verdict"] == NOT_REACHABLE).mean(),
        }
    return pd.DataFrame(rows).T.rename_axis("Patients needed")


def calibration(verdicts, ours):
    """Compare stated probabilities with how often the thing happened."""
    defaults = ours[ours["is_default"]]
    lowest = defaults.groupby(["task", "pilot", "size"])["truth"].transform("min")
    claims = {
        "target reached": (verdicts["given"], verdicts["happened"]),
        "best": (defaults["probability_best"], defaults["truth"] == lowest),
    }
    columns = {}
    for claim, (given, happened) in claims.items():
        bins = pd.cut(100 * given, [0, 5, 25, 50, 75, 95, 100], include_lowest=True, precision=0)
        labels = bins.map(lambda span: f"{max(span.left, 0):.0f} to {span.right:.0f}%")
        for title, values in (("said", given), ("happened", happened)):
            means = values.groupby(labels, observed=False).mean()
            columns[f"{claim.capitalize()}: {title}, %"] = 100 * means
    return pd.DataFrame(columns).rename_axis("Probability given")


def verdicts(chances, crossings):
    """Check the answers that are given in words."""
    refused = chances[chances["at_horizon"] < 0.05]
    rows = {'"not reachable": never reached at any measured size': ~refused["ever"]} | {
        f'crossover "{verdict}": the winner leads after it': found["leads_after"]
        for verdict, found in crossings.groupby("verdict")
    }
    table = {
        claim: {"Said": len(right), "Right, %": 100 * right.mean()} for claim, right in rows.items()
    }
    return pd.DataFrame.from_dict(table, orient="index").rename_axis("Verdict")


def markdown(table):
    def cell(value):
        return "" if pd.isna(value) else f"{value:,}" if isinstance(value, int) else f"{value:z.2f}"

    lines = [[table.index.name, *table.columns], ["---"] + ["---:"] * table.shape[1]]
    lines += [[label, *map(cell, values)] for label, *values in table.itertuples()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"
