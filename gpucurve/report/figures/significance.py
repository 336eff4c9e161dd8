"""The error under the true labels beside that under random ones, at each size."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gpucurve.report.figures.style import panels, styled
from gpucurve.report.summary import Summary


def draw_significance(summary: Summary) -> Figure:
    figure, axes = panels(len(summary.classifiers))
    for ax, ((name, own), colour, marker) in zip(
        axes, styled(summary.classifiers.items()), strict=True
    ):
        sizes, errors = own.sizes, own.against_random
        assert errors
        ax.fill_between(sizes, errors.low, errors.high, color="0.88", linewidth=0)
        ax.plot(sizes, errors.median, color="0.45", label="random labels")
        ax.plot(sizes, errors.true, color=colour, marker=marker, markersize=4, label="true labels")
        ax.set_title(name, loc="left", parse_math=False)
        ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes[0].set_ylim(bottom=0)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="lower center", ncols=2, frameon=False)
    return figure
