"""The dense steps of an SVM, which are shared by all the labellings of a subset."""

import functools
from collections.abc import Callable

import numpy as np

from gpucurve_kernels.fits import Answers, Fits
from gpucurve_kernels.lanes import Array, float32
from gpucurve_kernels.svm import interior_point, smo
from gpucurve_kernels.target import Target

MAX_GRAM_ROWS = 20_000
"""The most training rows for which a Gram matrix, here of 1.6 GB, is built."""

ROW_MULTIPLE = 8  # padding to whole vectors spares the solver's loops their scalar tails
MAX_SMO_STEPS = 10_000_000

# On a linear kernel SMO zigzags, and steps beyond each line's optimum cut across the zigzag.
OVERSHOOT_RBF, OVERSHOOT_LINEAR = float32([1.0, 1.5])


def predict_rbf(target: Target, fits: Fits, *, C: float, gamma: float | None) -> Answers:
    """Fit and predict. A `gamma` of None is scikit-learn's "scale"."""
    xp = target.xp
    rows, centre = _centred(xp, fits)
    n_features = rows.shape[2]
    if gamma is None:  # 1 / (n_features * the variance of all the values)
        spread = xp.einsum("srf,srf->s", rows, rows) / fits.n_train
        offsets = centre[:, 0] - centre.sum(axis=2) / n_features
        spread += (offsets * offsets).sum(axis=1)
        scale = xp.sqrt(2 / xp.where(spread > 0, spread, 1))[:, None, None]
    else:
        scale = (2 * gamma) ** 0.5

    # With |x|^2 and 1 appended, one matrix product gives -gamma |x - y|^2 for every pair.
    def extended(points: Array, norm_column: int) -> Array:
        wide = xp.ones((*points.shape[:2], n_features + 2), np.float32)
        scaled = xp.multiply(points, scale, out=wide[..., :n_features], casting="same_kind")
        wide[..., norm_column] = -0.5 * xp.einsum("srf,srf->sr", scaled, scaled)
        return wide

    train = extended(rows, -1)

    def kernel(points: Array) -> Array:
        exponents = train @ extended(points, -2).swapaxes(1, 2)
        # Below -60 lie subnormal numbers, which are slow; above 0, only rounding.
        return xp.exp(exponents.clip(-60, 0, out=exponents), out=exponents)

    limits = _limits(xp, fits, C, rows.shape[1])
    grams = kernel(rows)
    weights = xp.empty(limits.shape, np.float32)
    n_problems = limits.shape[0] * limits.shape[1]
    target.launch(smo.fill_corner, target.n_teams(-(-n_problems // target.lanes)), limits, weights)
    intercepts = _smo(target, grams, limits, MAX_SMO_STEPS, OVERSHOOT_RBF, weights, weights @ grams)
    if xp.isnan(intercepts).any():
        raise ArithmeticError(f"An RBF SVM with C={C:g} did not converge. Use a smaller C.")
    return _vote(
        target, fits, rows.shape[1], lambda test: weights @ kernel(test - centre) + intercepts
    )


def predict_linear(target: Target, fits: Fits, *, C: float) -> Answers:
    """Fit and predict, by SMO where it is quicker and by an interior-point method elsewhere."""
    xp = target.xp
    rows, centre = _centred(xp, fits)
    _, n_rows, n_features = rows.shape
    limits = _limits(xp, fits, C, n_rows)
    planes = xp.full((*limits.shape[:2], n_features + 1), np.nan)
    if max_steps := _smo_budget(n_rows, n_features):
        single = rows.astype(np.float32)
        weights, outputs = xp.zeros((2, *limits.shape), np.float32)
        grams = single @ single.swapaxes(1, 2)
        planes[..., -1:] = _smo(
            target, grams, limits, max_steps, OVERSHOOT_LINEAR, weights, outputs
        )
        planes[..., :-1] = weights @ single
    if xp.isnan(planes[..., -1]).any():
        interior_point.solve_unsolved(target, rows, limits, planes)
    return _vote(
        target,
        fits,
        2 * n_features,
        lambda test: planes[..., :-1] @ (test - centre).swapaxes(1, 2) + planes[..., -1:],
    )


def _smo_budget(n_rows: int, n_features: int) -> int:
    """Return the SMO steps that take as long as an interior-point solve; 0 if too few to try."""
    width = n_features + 8
    steps = 3 * width**2 * (n_rows + 60 + width // 3) // (n_rows + 100)
    hopeless = n_rows > max(3 * n_features, 24) or n_rows > MAX_GRAM_ROWS
    return 0 if hopeless else steps


def _centred(xp: Array, fits: Fits) -> tuple[Array, Array]:
    """Return the padded training rows less their mean, and that mean, (n_subsets, 1, n_features).

    An SVM is blind to a shift, and float32 products of features far from 0 would lose them.
    """
    n_subsets, max_train, n_features = fits.train.shape
    centre = fits.train.sum(axis=1, keepdims=True) / fits.n_train[:, None, None]
    rows = xp.zeros((n_subsets, -(-max_train // ROW_MULTIPLE) * ROW_MULTIPLE, n_features))
    xp.subtract(fits.train, centre, out=rows[:, :max_train])
    rows[:, :max_train] *= fits.weights[:, 0, :, None] > 0
    return rows, centre


@functools.cache
def _pair_signs(n_classes: int) -> np.ndarray:
    """Return (n_pairs, n_classes): 1 for a pair's first class and -1 for its second."""
    first, second = np.triu_indices(n_classes, 1)
    identity = np.eye(n_classes, dtype=np.float32)
    return identity[first] - identity[second]


def _limits(xp: Array, fits: Fits, C: float, n_rows: int) -> Array:
    """Return each row's sign times its cost, (n_subsets, n_labellings * n_pairs, n_rows)."""
    n_subsets, n_labellings, max_train = fits.labels.shape
    costs = xp.asarray(C * _pair_signs(fits.n_classes).astype(np.float64))
    limits = xp.zeros((n_subsets, n_labellings, len(costs), n_rows))
    for pair, cost in enumerate(costs):
        xp.multiply(cost.take(fits.labels), fits.weights, out=limits[:, :, pair, :max_train])
    return limits.reshape(n_subsets, -1, n_rows)


def _smo(
    target: Target,
    grams: Array,
    limits: Array,
    max_steps: int,
    overshoot: np.float32,
    weights: Array,
    outputs: Array,
) -> Array:
    """Improve `weights` in place, and return the intercepts, (n_subsets, n_problems, 1)."""
    xp = target.xp
    n_subsets, n_problems, n_rows = limits.shape
    n_teams, space = target.scratch(n_subsets * n_problems, vectors=(np.float32, 3, n_rows))
    intercepts = xp.empty((n_subsets, n_problems), np.float32)
    target.launch(
        smo.solve_all, n_teams,
        grams, grams.diagonal(0, 1, 2).copy(), limits, max_steps, overshoot,
        weights, outputs, intercepts, space["vectors"],
    )  # fmt: skip
    return intercepts[..., None]


def _vote(target: Target, fits: Fits, width: int, decide: Callable[[Array], Array]) -> Answers:
    """Let each pair vote on each test row. As in libsvm, tied votes go to the lowest class."""
    xp = target.xp
    n_subsets, n_labellings, _ = fits.answer_shape
    signs = xp.asarray(_pair_signs(fits.n_classes))
    answers = fits.blank_answers(xp)
    for chunk in fits.test_chunks(target.chunk_bytes, 4 * (width + n_labellings * len(signs))):
        decisions = decide(fits.test[:, chunk]).reshape(n_subsets, n_labellings, len(signs), -1)
        margins = decisions[:, 0].swapaxes(1, 2) @ signs
        if fits.n_classes == 2:
            answers.classes[..., chunk] = decisions[:, :, 0] <= 0
            answers.scores[:, chunk] = margins
        else:
            leads = (2 * (decisions > 0).astype(np.float32) - 1).swapaxes(2, 3) @ signs
            answers.classes[..., chunk] = leads.argmax(axis=3)
            votes = (leads[:, 0] + fits.n_classes - 1) / 2
            answers.scores[:, chunk] = votes + margins / (3 * (abs(margins) + 1))
    return answers
