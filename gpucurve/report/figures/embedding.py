"""The paper's Figures 1(c) and 2(c): a graph embedding, drawn by class."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpucurve.errors import InputError, listing
from gpucurve.io.store.atomic import replacing
from gpucurve.io.store.csv_writer import write_csv
from gpucurve.report.figures.style import WIDTH, add_legend, save_figure, styled

if TYPE_CHECKING:
    from gpucurve.models.graph_embedding import Embedding

FORMATS = (".png", ".svg", ".pdf", ".csv")
HEADER = ("row", "patient", "label", "axis_1", "axis_2", "axis_3")
TITLE = "A graph embedding by gpucurve"
REMEDY = "Give a new name, or `overwrite=True`."


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuse an unknown format, and a file that is not an earlier embedding."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"An embedding cannot be saved as {path}. Use one of {listing(FORMATS)}.")
    is_table = path.suffix.lower() == ".csv"
    mark = (",".join(HEADER) if is_table else TITLE).encode()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    # A table under this name may be the user's data, which is never replaced.
    if path.exists() and (is_table or not overwrite) and mark not in path.read_bytes():
        remedy = "Give a new name." if is_table else REMEDY
        raise InputError(f"{path} exists and is not an embedding. {remedy}")


def save_embedding(embedding: "Embedding", path: Path, overwrite: bool) -> None:
    """Write the drawing, or to a CSV file the coordinates, with the same bytes every time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".csv":
            patients = embedding.dataset.patients[embedding.rows]
            columns = embedding.rows, patients, embedding.classes, *embedding.coordinates.T
            write_csv(draft, HEADER, zip(*columns, strict=True))
        else:
            undated = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}.get(suffix, {})
            with matplotlib.rc_context({"svg.hashsalt": TITLE}):
                save_figure(draw_embedding(embedding), [draft], {"Title": TITLE, **undated})
        if path.exists() and not overwrite and path.read_bytes() != draft.read_bytes():
            raise InputError(f"{path} holds another embedding, or has been edited. {REMEDY}")


def draw_embedding(embedding: "Embedding") -> Figure:
    """Draw it in perspective, and beside that from two sides, where positions can be read off.

    Examples
    --------
    >>> import gpucurve, sklearn.datasets
    >>> wine = gpucurve.embed(*sklearn.datasets.load_wine(return_X_y=True))
    >>> draw_embedding(wine).get_suptitle()
    'Graph embedding of 178 rows'
    """
    dataset = embedding.dataset
    return draw_places(
        embedding.coordinates, embedding.classes, dataset.class_names, len(dataset.labels)
    )


def draw_places(
    coordinates: np.ndarray, classes: np.ndarray, class_names: Sequence[str], n_rows: int
) -> Figure:
    below = 0.55 + 0.22 * -(-len(class_names) // 3)
    figure = Figure(figsize=(WIDTH, height := 3.9 + below))
    bottom, side = below / height, 1.5 / height
    views = {
        (0, 1, 2): figure.add_axes((0, bottom - 0.04, 0.58, 3.7 / height), projection="3d"),
        (0, 1): figure.add_axes((0.74, bottom + 1.35 * side, 0.25, side)),
        (0, 2): figure.add_axes((0.74, bottom, 0.25, side)),
    }
    n_shown = len(coordinates)
    area = min(28, max(5, 4000 / n_shown))
    look: dict[str, Any] = {"s": area, "alpha": 0.75, "linewidths": 0}
    legend = {}
    for axes, ax in views.items():
        for name, colour, marker in styled(class_names):
            places = coordinates[classes == name][:, axes]
            drawn = ax.scatter(*places.T, color=colour, marker=marker, **look)
            legend[f"{name} ({len(places):,})"] = drawn
        for letter, axis in zip("xyz", axes, strict=False):
            ax.set(**{f"{letter}label": f"Axis {axis + 1}"})
            getattr(ax, f"{letter}axis").set_major_locator(MaxNLocator(4, integer=True))
        ax.spines[["top", "right"]].set_visible(False)

    shown = f"{n_shown:,} of {n_rows:,}" if n_shown < n_rows else f"{n_rows:,}"
    figure.suptitle(f"Graph embedding of {shown} rows", x=0.02, ha="left")
    add_legend(figure, legend, loc="lower left", ncols=3, markerscale=(40 / area) ** 0.5)
    return figure
