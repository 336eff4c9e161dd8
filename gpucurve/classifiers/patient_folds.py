"""Make the cross-validation inside a user's estimator keep each patient's rows together.

The patients are bound to the estimator's own splitters, in the copy that is fitted. That reaches
every estimator with a ``cv``, including those whose ``fit`` takes no ``groups``, and needs none of
scikit-learn's global settings.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class PatientFolds:
    """A scikit-learn splitter that gives `splitter` the patients as its groups.

    An estimator that is nested in another's folds sees only some of the rows, whose patients are
    then unknown. That is an error, since its folds could split a patient.
    """

    splitter: Any
    patients: np.ndarray

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Any, Any]]:
        if len(X) != len(self.patients):
            raise ValueError(
                "Its cross-validation is given only some of the rows, as inside another "
                "cross-validation, and so cannot be split by patient. Tune in one search."
            )
        return self.splitter.split(X, y, self.patients)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.splitter.get_n_splits(X, y, self.patients)


def split_by_patient(model: Any, parameters: Mapping[str, Any], patients: np.ndarray) -> None:
    """Replace each ``cv`` among an estimator's `parameters`, however deep it lies.

    A splitter of groups gets the patients. Where patients have several rows, a number of folds or
    a splitter of rows gives way to as many stratified folds of patients.
    """
    from sklearn.model_selection import StratifiedGroupKFold, check_cv

    n_patients = len(np.unique(patients))
    for key, cv in parameters.items():
        owner, _, name = key.rpartition("__")
        if name != "cv":
            continue
        is_standard = type(parameters.get(owner, model)).__module__.startswith("sklearn.")
        is_number = cv is None or isinstance(cv, Integral)
        splits_rows = hasattr(cv, "get_n_splits") or (is_standard and is_number)
        if _takes_groups(cv):
            model.set_params(**{key: PatientFolds(cv, patients)})
        elif splits_rows and n_patients < len(patients):
            n_folds = min(check_cv(cv).get_n_splits(patients[:, None]), n_patients)
            # A lone patient cannot be held out, and has only its own rows to tune on.
            if n_patients > 1:
                folds = PatientFolds(StratifiedGroupKFold(max(n_folds, 2)), patients)
                model.set_params(**{key: folds})


def _takes_groups(cv: Any) -> bool:
    return hasattr(cv, "get_metadata_routing") and bool(
        cv.get_metadata_routing().consumes("split", ["groups"])
    )
