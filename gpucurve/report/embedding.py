"""The paper's Figures 1(c) and 2(c): a graph embedding, drawn by class."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpucurve.errors import InputError, listing
from gpucurve.features.embedding import Embedding
from gpucurve.io.csv_writer import write_csv
from gpucurve.report.figure import save_figure, styled

FORMATS = (".png", ".svg", ".pdf", ".csv")
HEADER = ("row", "patient", "label", "axis_1", "axis_2", "axis_3")


def check_destination(path: Path) -> None:
    """Refuse an unknown format, and a table that is not an earlier embedding."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"An embedding cannot be saved as {path}. Use one of {listing(FORMATS)}.")
    is_old_table = path.suffix.lower() == ".csv" and path.exists()
    if is_old_table and not path.read_bytes().startswith(",".join(HEADER).encode()):
        raise InputError(f"{path} exists and is not an embedding. Give a new name.")


def save_embedding(embedding: Embedding, path: Path) -> None:
    """Write the drawing, or to a CSV file the coordinates."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() != ".csv":
        save_figure(draw_embedding(embedding), [path])
        return
    patients = embedding.dataset.patients[embedding.rows]
    columns = embedding.rows, patients, embedding.classes, *embedding.coordinates.T
    write_csv(path, HEADER, zip(*columns, strict=True))


def draw_embedding(embedding: Embedding) -> Figure:
    """Draw it in perspective, and beside that from two sides, where positions can be read off.

    Examples
    --------
    >>> import gpucurve, sklearn.datasets
    >>> wine = gpucurve.embed(*sklearn.datasets.load_wine(return_X_y=True))
    >>> draw_embedding(wine).get_suptitle()
    'Graph embedding of 178 rows'
    """
    figure = Figure(figsize=(9.5, 5.6), layout="constrained")
    grid = figure.add_gridspec(2, 2, width_ratios=(2, 1))
    views = {
        (0, 1, 2): figure.add_subplot(grid[:, 0], projection="3d"),
        (0, 1): figure.add_subplot(grid[0, 1]),
        (0, 2): figure.add_subplot(grid[1, 1]),
    }
    n_shown, n_rows = len(embedding.rows), len(embedding.dataset.labels)
    area = min(28, max(5, 4000 / n_shown))
    look: dict[str, Any] = {"s": area, "alpha": 0.75, "linewidths": 0}
    legend = {}
    for axes, ax in views.items():
        for name, colour, marker in styled(embedding.dataset.class_names):
            places = embedding.coordinates[embedding.classes == name][:, axes]
            drawn = ax.scatter(*places.T, color=colour, marker=marker, **look)
            legend[f"{name} ({len(places):,})"] = drawn
        for letter, axis in zip("xyz", axes, strict=False):
            ax.set(**{f"{letter}label": f"Axis {axis + 1}"})
            getattr(ax, f"{letter}axis").set_major_locator(MaxNLocator(4, integer=True))
        ax.spines[["top", "right"]].set_visible(False)

    shown = f"{n_shown:,} of {n_rows:,}" if n_shown < n_rows else f"{n_rows:,}"
    figure.suptitle(f"Graph embedding of {shown} rows", x=0.02, ha="left")
    key = figure.legend(
        legend.values(),
        legend.keys(),
        loc="outside lower left",
        ncols=4,
        frameon=False,
        markerscale=(40 / area) ** 0.5,
    )
    for text in key.get_texts():
        text.set_parse_math(False)
    return figure
