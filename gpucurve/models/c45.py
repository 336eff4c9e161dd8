"""C4.5 as a scikit-learn estimator."""

from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from gpucurve.errors import InputError, listing
from gpucurve.io.tables.tree_columns import Attribute, TreeTable
from gpucurve.models.tree_fitting import grow_tree
from gpucurve.models.tree_options import CLASS_CRITERIA, TreeOptions
from gpucurve.options.checks import one_of

MOST_VALUES = 255  # The most classes, and the most categories in a column.
AS_GIVEN = {"dtype": None, "ensure_all_finite": False}


class C45Classifier(ClassifierMixin, BaseEstimator):
    """A decision tree on numbers and text, in which a missing value has a branch of its own.

    Columns of strings, and pandas categories, get a branch for each value. None and NaN are
    missing. A row that would take a branch which no training row took is predicted at the split.

    Parameters
    ----------
    criterion : {"gain_ratio", "gain", "gini"}
    prune : bool
        Replace a subtree with a leaf, or with its largest branch, if that is expected to make no
        more errors.
    confidence : float
        Up to 0.5. The lower it is, the more is pruned.
    min_leaf : float
        The rows, or the total weight, that at least two branches of each split must have.
    max_depth : int, optional
    class_weight : "balanced" or dict, optional

    Attributes
    ----------
    tree_ : DecisionTree
        Print it for the rules, or give it to `gpucurve.draw_tree`.
    classes_, feature_importances_ : ndarray

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = C45Classifier().fit(X, y)
    >>> model.get_n_leaves(), model.score(X, y)
    (5, 0.98)
    """

    def __init__(
        self,
        *,
        criterion: str = "gain_ratio",
        prune: bool = True,
        confidence: float = 0.25,
        min_leaf: float = 2,
        max_depth: int | None = None,
        class_weight: Any = None,
    ) -> None:
        self.criterion = criterion
        self.prune = prune
        self.confidence = confidence
        self.min_leaf = min_leaf
        self.max_depth = max_depth
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. Rows of weight 0 are left out."""
        options = TreeOptions(
            criterion=one_of("criterion", self.criterion, CLASS_CRITERIA),
            prune=bool(self.prune),
            confidence=self.confidence,
            min_leaf=self.min_leaf,
            max_depth=self.max_depth,
        )
        categorical = _categorical_columns(X)
        X, y = validate_data(self, _unconverted(X), y, **AS_GIVEN)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        weights = weights * compute_sample_weight(self.class_weight, y)
        if not (used := weights > 0).any():
            raise InputError("Every row has a weight of zero. Give some a positive weight.")

        names = getattr(self, "feature_names_in_", [f"x{place}" for place in range(X.shape[1])])
        attributes = {
            name: _attribute(name, column, _categories_of(name, column, place in categorical))
            for place, (name, column) in enumerate(zip(names, X[used].T, strict=True))
        }
        target = Attribute(labels[used], _within_limit("y", tuple(map(str, self.classes_))))
        table = TreeTable(attributes=attributes, label="y", target=target)
        self.tree_ = grow_tree(table, weights[used], options)
        self.feature_importances_ = self.tree_.importances
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's share of the training rows at each row's leaf."""
        check_is_fitted(self)
        X = validate_data(self, _unconverted(X), reset=False, **AS_GIVEN)
        columns = zip(self.tree_.features.items(), X.T, strict=True)
        return self.tree_.means_for(
            [_attribute(name, it, categories) for (name, categories), it in columns]
        )

    def predict(self, X: Any) -> np.ndarray:
        """Return the commonest class at each row's leaf."""
        shares = self.predict_proba(X)
        return self.classes_[shares.argmax(axis=1)]

    def get_n_leaves(self) -> int:
        """Return the number of leaves that training rows reached."""
        check_is_fitted(self)
        return self.tree_.n_leaves

    def get_depth(self) -> int:
        """Return the number of splits on the longest path."""
        check_is_fitted(self)
        return self.tree_.depth

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _categorical_columns(X: Any) -> set[int]:
    kinds = X.dtypes if isinstance(X, pd.DataFrame) else ()
    return {place for place, kind in enumerate(kinds) if isinstance(kind, pd.CategoricalDtype)}


def _unconverted(X: Any) -> Any:
    """Keep each cell's own type, where NumPy would convert them all to text or to numbers."""
    if isinstance(X, pd.DataFrame) and not all(kind.kind in "iuf" for kind in X.dtypes):
        return X.astype(object)
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        return np.array(X, object)
    return X


def _as_text(value: Any) -> str:
    """Write 1.0 as 1, since a column of integers turns to floats when a value goes missing."""
    return str(value).removesuffix(".0") if isinstance(value, Real) else str(value)


def _categories_of(name: str, column: np.ndarray, is_category: bool) -> tuple[str, ...] | None:
    """Return the sorted categories of a column, or None if it is numeric."""
    if column.dtype.kind in "iuf" and not is_category:
        return None
    known = column[~pd.isna(column)].tolist()
    is_number = all(isinstance(it, Real) and not isinstance(it, bool) for it in known)
    if is_number and not is_category:
        return None
    return _within_limit(f"The column {name!r}", tuple(sorted(set(map(_as_text, known)))))


def _within_limit(subject: str, categories: tuple[str, ...]) -> tuple[str, ...]:
    if len(categories) > MOST_VALUES:
        raise InputError(
            f"{subject} has {len(categories):,} different values ({listing(categories, 3)}), "
            f"and a tree takes at most {MOST_VALUES}. Merge the rare ones, or store numbers in a "
            "numeric column."
        )
    return categories


def _attribute(name: str, column: np.ndarray, categories: tuple[str, ...] | None) -> Attribute:
    values, known = np.full(len(column), np.nan), ~pd.isna(column)
    if categories is not None:
        codes = {text: code for code, text in enumerate(categories)}
        values[known] = [
            codes.get(_as_text(it), len(categories) + 1) for it in column[known].tolist()
        ]
        return Attribute(values, categories)
    try:
        values[known] = column[known]
    except (TypeError, ValueError) as error:
        raise InputError(f"The column {name!r} held numbers in training: {error}.") from error
    return Attribute(values)
