"""`fit_predict`: one training set under many labellings, on any engine."""

from typing import Any

import numpy as np

from gpucurve.classifiers import MAX_CLASSES
from gpucurve.classifiers.parsing import parse_classifier
from gpucurve.classifiers.workload import Workload
from gpucurve.data.device_arrays import on_device, on_host
from gpucurve.engines.choice import choose
from gpucurve.engines.estimator_engine import SKLEARN_ENGINE
from gpucurve.errors import InputError
from gpucurve.options.checks import one_of, whole_number
from gpucurve.parallel.executors import SERIAL_BLAS, count_workers, threads
from gpucurve.parallel.options import ENGINES
from gpucurve_kernels.fits import Fits
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.parts import even_runs
from gpucurve_kernels.target import CPU, Target

LARGEST_VALUE = 1e18  # its square is a float32


def fit_predict(
    classifier: Any,
    X_train: Any,
    label_sets: Any,
    X_test: Any,
    *,
    patients: Any = None,
    engine: str = "auto",
    workers: int | None = None,
    class_weight: str | None = None,
    sample_weight: Any = None,
    seed: int = 0,
) -> np.ndarray:
    """Train one classifier for each labelling of the same rows, and predict with each.

    Whatever does not depend on the labels is done once. Features are used as they are given.

    Parameters
    ----------
    classifier : str or estimator
        A name with any settings, such as ``"svm-rbf:C=10"``, or a scikit-learn estimator.
    X_train, X_test : array-like, (n_train, n_features) and (n_test, n_features)
        Finite numbers, on the host or in CuPy arrays.
    label_sets : array-like, (n_sets, n_train) or (n_train,)
        Numbers or text. A labelling with one class predicts that class.
    patients : array-like, (n_train,), optional
        Each training row's patient, for tuning to split by. By default each row is a patient.
    engine : {"auto", "cpu", "cuda", "sklearn", "cuml"}
    workers : int, optional
        Threads; by default, every usable core. With a named engine, it cannot change the answer.
    class_weight : "balanced", optional
        Give the classes of each labelling equal weight, summing to `n_train`.
    sample_weight : array-like, (n_train,) or (n_sets, n_train), optional
        Positive weights.
    seed : int
        For the forest, and for estimators that draw random numbers.

    Returns
    -------
    ndarray, (n_sets, n_test) or (n_test,)
        The predicted labels.

    Examples
    --------
    >>> fit_predict("knn:k=1", [[0], [9]], [["a", "b"], ["b", "a"]], [[1], [2], [8]]).tolist()
    [['a', 'a', 'b'], ['b', 'b', 'a']]
    """
    chosen, n_workers = parse_classifier(classifier), count_workers(workers)
    engine = one_of("engine", engine, ENGINES)
    first_seed = whole_number("seed", seed, least=0) * 1_000_003 % 2**32
    train, test = _matrix("X_train", X_train), _matrix("X_test", X_test)
    try:
        given = np.asarray(on_host(label_sets))
    except ValueError as error:
        raise InputError("The labellings in label_sets must all have the same length.") from error
    _check_shapes(train, test, given)
    classes, labels = _encode(given.reshape(-1, len(train)))
    owners = None if patients is None else _number_patients(patients, len(train))
    if class_weight not in (None, "balanced"):
        raise InputError(f"class_weight must be 'balanced' or None, not {class_weight!r}.")
    weights = _weights(sample_weight, labels.shape)
    if class_weight:
        weights *= _class_weights(labels, len(classes))
    if len(classes) == 1 or len(test) == 0:
        return np.full((*given.shape[:-1], len(test)), classes[0], classes.dtype)

    load = Workload(
        n_train=len(train), n_test=len(test), n_features=train.shape[1],
        n_classes=len(classes), n_labellings=len(labels),
    )  # fmt: skip
    runner = choose(engine, chosen, load, n_workers).engine
    target = runner.target
    train, labels, weights, test = (_send(target, it) for it in (train, labels, weights, test))
    owners = None if owners is None else _send(target, owners)
    fits = Fits.of_one(target.xp, train, labels, weights, test, len(classes), first_seed, owners)

    def predict(sets: range) -> np.ndarray:
        return target.to_host(runner.predict(chosen, fits.of_labellings(sets)).classes)[0]

    # The cut ignores the workers, because a matrix product's rounding can depend on its shape.
    n_parts = 1 if target is not CPU else chosen.n_parts(load, runner is SKLEARN_ENGINE)
    parts = even_runs(len(labels), n_parts)
    if min(n_workers, n_parts) == 1:
        with SERIAL_BLAS:
            answers = [predict(part) for part in parts]
    else:
        with threads(n_workers) as pool:
            answers = list(pool.map(predict, parts))
    return classes.take(np.concatenate(answers)).reshape(*given.shape[:-1], len(test))


def _send(target: Target, array: Array) -> Array:
    return target.xp.asarray(on_host(array) if target is CPU else array, order="C")


def _matrix(name: str, value: Any) -> Array:
    try:
        matrix = value.astype(np.float64) if on_device(value) else np.asarray(value, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a table of numbers: {error}") from error
    if matrix.ndim != 2:
        raise InputError(f"{name} must have rows and columns, and has the shape {matrix.shape}.")
    if matrix.size and not -LARGEST_VALUE < matrix.min() <= matrix.max() < LARGEST_VALUE:
        row, column = np.argwhere(~(np.abs(on_host(matrix)) < LARGEST_VALUE))[0]
        raise InputError(
            f"{name} has {matrix[row, column]} in row {row}, column {column}. "
            "Impute or rescale it, or use gpucurve.run, which does both."
        )
    return matrix


def _check_shapes(train: Array, test: Array, labels: np.ndarray) -> None:
    if train.size == 0 or train.shape[1] != test.shape[1]:
        raise InputError(
            f"X_train has the shape {train.shape} and X_test {test.shape}. "
            "They need the same features, and X_train at least one row."
        )
    if labels.ndim not in (1, 2) or labels.size == 0 or labels.shape[-1] != len(train):
        raise InputError(
            f"label_sets has the shape {labels.shape}. Give (n_sets, {len(train)}): "
            "a label for each training row in each set."
        )


def _encode(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes in order, and each label's place among them."""
    if labels.dtype.kind in "iu" and labels.min() >= 0 and (highest := labels.max()) < MAX_CLASSES:
        codes = labels.astype(np.uint8)  # usually the classes are numbered already: skip the sort
        if all((codes == label).any() for label in range(highest)):
            return np.arange(highest + 1, dtype=labels.dtype), codes
    try:
        classes, places = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise InputError(f"label_sets has missing labels, or mixes types: {error}") from error
    if (classes != classes).any():
        raise InputError("label_sets has NaN. Leave out the rows that have no label.")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"label_sets has {len(classes):,} classes. The limit is {MAX_CLASSES}.")
    return classes, places.astype(np.uint8).reshape(labels.shape)


def _number_patients(patients: Any, n_rows: int) -> np.ndarray:
    names = np.asarray(on_host(patients))
    if names.shape != (n_rows,):
        raise InputError(f"`patients` has the shape {names.shape}, and X_train {n_rows:,} rows.")
    try:
        distinct, numbers = np.unique(names, return_inverse=True)
    except TypeError as error:
        raise InputError(f"`patients` has missing values, or mixes types: {error}") from error
    if (distinct != distinct).any():
        raise InputError("`patients` has NaN. Give each row's patient.")
    return numbers


def _weights(given: Any, shape: tuple[int, ...]) -> np.ndarray:
    weights = np.ones(shape)
    if given is None:
        return weights
    try:
        weights[:] = on_host(given)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight needs a number for each training row: {error}") from error
    if bad := weights[~((weights > 0) & (weights < LARGEST_VALUE))].tolist():
        raise InputError(f"sample_weight must be positive, and has {bad[0]}. Leave out such rows.")
    return weights


def _class_weights(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Return scikit-learn's "balanced" weights, to the bit."""
    cells = labels + n_classes * np.arange(len(labels))[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(labels) * n_classes)
    n_present = np.count_nonzero(counts.reshape(-1, n_classes), axis=1)
    return labels.shape[1] / (n_present[:, None] * counts[cells])
