"""`gpucurve.compare`: is one set of features better than another, on the same patients?"""

import os
from typing import Any

from gpucurve.api.load import load
from gpucurve.api.options import COMPARE, CompareOptions
from gpucurve.errors import InputError
from gpucurve.io.store.options import OutputOptions
from gpucurve.options.fields import Keywords, takes
from gpucurve.study.comparison import Comparison
from gpucurve.study.study import Study


@takes(*COMPARE)
def compare(
    a: Study | str | os.PathLike[str], b: Study | str | os.PathLike[str], **options: Any
) -> Comparison:
    """Return the paired difference between the best classifiers of two studies: a's less b's.

    Patients are paired by their IDs, whatever the order of the rows. Nothing is trained.

    Parameters
    ----------
    a, b : Study or path
        Two studies of the same patients, or their folders.

    Raises
    ------
    InputError
        If the studies are of different patients.

    Examples
    --------
    >>> import gpucurve
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = (it[::10] for it in load_breast_cancer(return_X_y=True))
    >>> size, smoothness = (gpucurve.run(X[:, [it]], y, permutations=0) for it in (20, 14))
    >>> compare(size, smoothness, at=200, metric="auc").low > 0
    True
    """
    given = Keywords(options, COMPARE)
    asked, out = given.read(CompareOptions), given.read(OutputOptions)
    comparison = Comparison(_study(a), _study(b), asked.at, asked.metric)
    if out.output:
        comparison.save(out.output, overwrite=out.overwrite)
    return comparison


def _study(given: object) -> Study:
    study = load(given) if isinstance(given, str | os.PathLike) else given
    if not isinstance(study, Study):
        what = given if isinstance(given, str | os.PathLike) else f"A {type(given).__name__}"
        raise InputError(f"{what} is not a study. Make one with gpucurve run -o DIR.")
    return study
