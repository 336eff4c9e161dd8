"""A decision tree as a picture."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from gpucurve.models.tree import DecisionTree
from gpucurve.report.figures.style import COLOURS

MOST_DRAWN_ENDS, MOST_DRAWN_LEVELS = 40, 8
LEVEL_INCHES, LINE_INCHES, BOX_LETTERS = 2.7, 0.16, 34


def draw_tree(tree: DecisionTree) -> Figure:
    """Draw a tree from left to right. A large one is cut at the depth where it still can be read.

    Examples
    --------
    >>> import gpucurve
    >>> model = gpucurve.C45Classifier().fit([[1], [2], [3], [4]], ["a", "a", "b", "b"])
    >>> len(draw_tree(model.tree_).axes[0].texts)
    3
    """
    depths = _drawn(tree)
    last = max(depths.values())
    children = {node: tree.children(node) if at < last else [] for node, at in depths.items()}
    captions = {node: _caption(tree, node, is_cut=not children[node]) for node in depths}
    ends = [node for node in depths if not children[node]]
    heights = {node: float(place) for place, node in enumerate(ends)}
    for node in reversed(depths):
        if children[node]:
            heights[node] = (heights[children[node][0]] + heights[children[node][-1]]) / 2

    row_inches = LINE_INCHES * (max(text.count("\n") for text in captions.values()) + 2)
    figure = Figure(figsize=(LEVEL_INCHES * (last + 1), row_inches * (len(ends) + 0.4)))
    ax = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, last + 0.5), ylim=(len(ends) - 0.3, -0.7))
    ax.set_axis_off()
    for node, depth in depths.items():
        for child in children[node]:
            width = 0.6 + 3 * tree.weights[child] / tree.weights[0]
            xs, ys = (
                depth + np.array([0, 0.5, 0.5, 1]),
                np.repeat([heights[node], heights[child]], 2),
            )
            ax.plot(xs, ys, color="0.6", linewidth=width)
        _box(ax, tree, node, (depth, heights[node]), captions[node])
    return figure


def _drawn(tree: DecisionTree) -> dict[int, int]:
    """Return the depth of each node to draw, in the order of reading."""
    for last in range(MOST_DRAWN_LEVELS, 0, -1):
        depths = dict(tree.walk(last))
        if sum(at == last or not tree.children(it) for it, at in depths.items()) <= MOST_DRAWN_ENDS:
            break
    return depths


def _caption(tree: DecisionTree, node: int, is_cut: bool) -> str:
    if tree.feature_at(node) is None:
        tail = f"\N{RIGHTWARDS ARROW} {tree.answer(node)}"
    else:
        tail = f"gain {tree.gain_text(tree.gains[node])}" + (
            " (splits not drawn)" if is_cut else ""
        )
    parts = tree.question(node), tree.contents(node), tail
    return "\n".join(textwrap.fill(part, BOX_LETTERS, max_lines=3) for part in parts)


def _box(ax: Axes, tree: DecisionTree, node: int, place: tuple[float, float], text: str) -> None:
    """Tint a leaf by its class and purity, or by its mean."""
    if tree.class_names is None:
        colour, strength = COLOURS[0], tree.means[node, 0] - tree.means.min()
        strength /= np.ptp(tree.means) or 1
    else:
        colour, strength = COLOURS[tree.means[node].argmax() % len(COLOURS)], tree.means[node].max()
    tint = 1 - 0.4 * strength * (tree.feature_at(node) is None) * (1 - np.array(to_rgb(colour)))
    box = {"boxstyle": "round,pad=0.4", "facecolor": tint, "edgecolor": "0.4"}
    ax.text(*place, text, ha="center", va="center", fontsize=8.5, bbox=box, parse_math=False)
