"""A decision tree in a terminal."""

from collections.abc import Mapping

import numpy as np

from gpucurve.models.tree import DecisionTree

GAINS = {
    "gain_ratio": "information gain, in bits",
    "gain": "information gain, in bits",
    "gini": "fall in Gini impurity",
    "squared_error": "fall in variance",
}
MOST_RANKED = 15


def tree_text(tree: DecisionTree, ranking: Mapping[str, float]) -> str:
    """Return the rules, how well they fit, and the features in order of gain."""
    leaves = [node for node, _ in tree.walk() if tree.feature_at(node) is None]
    weights = tree.weights[leaves]
    if tree.class_names is None:
        error = np.average(tree.impurities[leaves], weights=weights) ** 0.5
        fit = f"a root mean squared error of {error:.4g}"
    else:
        fit = f"{np.average(1 - tree.means[leaves].max(axis=1), weights=weights):.1%} wrong"
    shares = dict(zip(tree.features, tree.importances, strict=True))
    shown = [name for at, name in enumerate(ranking) if at < MOST_RANKED or shares[name]]
    width = max(map(len, ["Feature", *shown]))
    lines = [
        str(tree),
        "",
        f"{tree.n_leaves:,} {'leaf' if tree.n_leaves == 1 else 'leaves'} by "
        f"{tree.criterion.replace('_', ' ')}, with {fit} on the training rows. "
        "Expect more error on new patients.",
        f"A gain is the {GAINS[tree.criterion]}.",
        "",
        f"{'Feature':<{width}}  Gain alone  Share of the tree's gain",
        *(f"{it:<{width}}  {tree.gain_text(ranking[it]):>10}  {shares[it]:>4.0%}" for it in shown),
    ]
    if n_hidden := len(ranking) - len(shown):
        lines.append(f"and {n_hidden:,} more that the tree does not use")
    return "\n".join(lines)
