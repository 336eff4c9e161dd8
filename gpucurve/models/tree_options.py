"""The options that say how a readable tree is grown."""

from dataclasses import dataclass
from numbers import Real

from gpucurve.errors import InputError
from gpucurve.options.fields import Options, option

CLASS_CRITERIA = ("gain_ratio", "gain", "gini")
REGRESSION = "squared_error"


def _leaf_size(name: str, value: object) -> float:
    if not (isinstance(value, Real) and 0 < float(value) <= 1e6):
        raise InputError(f"`{name}` must be a number above 0, up to 1e6, not {value!r}.")
    return float(value)


def _confidence(name: str, value: object) -> float:
    if not (isinstance(value, Real) and 1e-9 <= float(value) <= 0.5):
        raise InputError(f"`{name}` must be from 1e-9 to 0.5, such as 0.25, not {value!r}.")
    return float(value)


@dataclass(frozen=True, kw_only=True)
class TreeOptions(Options):
    title = "tree"

    criterion: str | None = option(
        None,
        "How a split is chosen. The default is C4.5's gain ratio, or the squared error if the "
        "label is a measurement.",
        choices=(*CLASS_CRITERIA, REGRESSION),
    )
    prune: bool = option(
        True,
        "Whether to prune. A tree of classes is pruned as in C4.5. A regression tree keeps the "
        "leaves that each remove 1% of the squared error.",
    )
    confidence: float = option(
        0.25,
        "The confidence level of C4.5's pruning. The lower it is, the more is pruned.",
        metavar="C",
        check=_confidence,
    )
    min_leaf: float = option(
        2,
        "The number of rows that at least two branches of each split must have.",
        metavar="N",
        check=_leaf_size,
    )
    max_depth: int | None = option(
        None, "The most splits on one path. By default there is no limit.", metavar="N"
    )
