"""What all our figures share: colours, axes, legends and saving."""

import io
import itertools
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import (
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    NullLocator,
    StrMethodFormatter,
)

from gpucurve.io.store.atomic import replacing
from gpucurve.metrics.metric import Metric
from gpucurve.report.text.phrases import capitalised

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv"
WIDTH, PANEL_HEIGHT = 6.4, 2.1  # inches


def styled[Item](classifiers: Iterable[Item]) -> Iterator[tuple[Item, str, str]]:
    """Give each classifier its colour and its marker."""
    return zip(classifiers, itertools.cycle(COLOURS), itertools.cycle(MARKERS))


def panels(n_panels: int, legend_rows: int = 1) -> tuple[Figure, list[Axes]]:
    """Return panels against the training size, two abreast so that a phone can show them."""
    n_rows, n_columns = -(-n_panels // 2), min(n_panels, 2)
    below = 0.6 + 0.25 * legend_rows
    figure = Figure(figsize=(WIDTH, height := PANEL_HEIGHT * n_rows + below))
    figure.subplots_adjust(0.09, below / height, 0.98, 1 - 0.3 / height, wspace=0.2, hspace=0.38)
    axes: list[Axes] = []
    for place in range(n_panels):
        ax = figure.add_subplot(n_rows, n_columns, place + 1, sharey=axes[0] if axes else None)
        ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        ax.set_xlabel("Training patients" if place >= n_panels - n_columns else "")
        ax.spines[["top", "right"]].set_visible(False)
        axes.append(ax)
    return figure, axes


def label_axes(ax: Axes, metric: Metric, span: float) -> None:
    """Label a learning curve whose largest size is `span` times its smallest."""
    ax.set(xscale="log", xlabel="Training patients", ylabel=capitalised(metric.label))
    if metric.higher_is_better:
        ax.set_ylim(top=1)
    else:
        ax.set_ylim(bottom=0)
        ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.3g}%"))
    is_long = span >= 1000
    ax.xaxis.set_major_locator(LogLocator(subs=(1,) if is_long else (1, 2, 5)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.spines[["top", "right"]].set_visible(False)


def add_legend(owner: Axes | Figure, artists: Mapping[str, Any], **options: Any) -> None:
    """Add a legend in which a dollar sign in a user's name is not taken for mathematics."""
    for text in owner.legend([*artists.values()], [*artists], frameon=False, **options).get_texts():
        text.set_parse_math(False)


def rendered(figure: Figure, suffix: str, metadata: dict[str, Any] | None = None) -> bytes:
    """In SVG, text stays text: it can be edited, and a viewer finds glyphs that our font lacks."""
    content = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(content, format=suffix.lstrip(".").lower(), dpi=150, metadata=metadata)
    return content.getvalue()


def save_figure(
    figure: Figure, paths: Iterable[Path], metadata: dict[str, Any] | None = None
) -> None:
    for path in paths:
        with replacing(path) as draft:
            draft.write_bytes(rendered(figure, path.suffix, metadata))
