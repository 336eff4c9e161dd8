"""A linear model's coefficients, by the names of its features and classes."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gpucurve_kernels.fitted import Coefficients, Fitted, Planes, Selected

if TYPE_CHECKING:
    import pandas as pd


def linear_terms(
    fitted: Fitted, feature_names: Sequence[str], class_names: Sequence[str]
) -> "tuple[pd.DataFrame, pd.Series] | tuple[None, None]":
    """Return the coefficients of the standardised features and the intercepts, if it is linear."""
    import pandas as pd

    kept = slice(None)
    if isinstance(fitted, Selected):
        kept, fitted = fitted.features, fitted.fitted
    pairs = [f"{second} vs {first}" for first, second in itertools.combinations(class_names, 2)]
    if isinstance(fitted, Coefficients):
        slopes, intercepts = fitted.coefficients, fitted.intercepts[:, 0]
        columns = pairs if len(class_names) == 2 else list(class_names)
    elif isinstance(fitted, Planes):  # a plane is positive on the side of its pair's first class
        slopes, columns = -fitted.planes[:, :-1], pairs
        intercepts = -fitted.planes[:, -1] - slopes @ fitted.centre[0]
    else:
        return None, None
    whole = np.zeros((len(feature_names), len(columns)))
    whole[kept] = slopes.T
    table = pd.DataFrame(whole, pd.Index(feature_names, name="feature"), columns)
    return table, pd.Series(intercepts, columns, name="intercept")
