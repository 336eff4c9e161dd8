"""Sensitivity, specificity, AUC and Dice as measured, beside their values by chance."""

from matplotlib.figure import Figure

from gpucurve.report.figures.style import add_legend, panels, styled
from gpucurve.report.summary import Summary, mean_over_classes
from gpucurve.report.text.phrases import measure_name


def draw_measures(summary: Summary) -> Figure:
    """Draw a panel for each measure. With more than two classes, it is their mean."""
    classes = next(iter(summary.classifiers.values())).measures
    first, *others = classes
    subject = "mean of the classes" if others else first
    measures, legend = [*classes[first]], {}
    figure, axes = panels(len(measures), legend_rows=-(-len(summary.classifiers) // 4))
    for ax, measure in zip(axes, measures, strict=True):
        for (name, own), colour, marker in styled(summary.classifiers.items()):
            value, chance = mean_over_classes(own.measures.values(), measure)
            [legend[name]] = ax.plot(own.sizes, value, color=colour, marker=marker, markersize=4)
            ax.plot(own.sizes, chance, color=colour, linestyle=":", linewidth=1)
        ax.set_title(f"{measure_name(measure)}: {subject[:22]}", loc="left", parse_math=False)
        ax.set(ylim=(0, 1.03), yticks=(0, 0.25, 0.5, 0.75, 1))
    add_legend(figure, legend, loc="lower center", ncols=4)
    return figure
