"""Sensitivity, specificity, AUC and Dice as measured, beside their values by chance."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpucurve.report.figure import save_figure, styled
from gpucurve.report.headline import Summary, measure_name


def save_measures(path: Path, summary: Summary) -> None:
    """Draw a panel for each measure. With more than two classes, it is their mean."""
    classes = next(iter(summary["classifiers"].values()))["measures"]
    measures = [*next(iter(classes.values()))]
    figure = Figure(figsize=(2.6 * len(measures), 3.5))
    figure.subplots_adjust(left=0.06, right=0.98, bottom=0.24, top=0.82, wspace=0.1)
    legend = {}
    for ax, measure in zip(figure.subplots(1, len(measures), sharey=True), measures, strict=True):
        for (name, own), colour, marker in styled(summary["classifiers"].items()):
            curves = [[*by_class[measure].values()] for by_class in own["measures"].values()]
            value, chance = np.array(curves, float).mean(axis=0)
            [legend[name]] = ax.plot(own["sizes"], value, color=colour, marker=marker, markersize=4)
            ax.plot(own["sizes"], chance, color=colour, linestyle=":", linewidth=1)
        ax.set(title=measure_name(measure), xlabel="Training patients", ylim=(0, 1.02))
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.spines[["top", "right"]].set_visible(False)
    first, *others = classes
    subject = f"Mean of {len(classes)} classes" if others else f"Class {first}"
    figure.suptitle(f"{subject}, at the pilot's prevalence; chance is dotted", parse_math=False)
    key = figure.legend(legend.values(), legend.keys(), loc="lower center", ncols=6, frameon=False)
    for text in key.get_texts():
        text.set_parse_math(False)
    save_figure(figure, [path])
