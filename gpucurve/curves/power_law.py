"""The inverse power law of learning curves, and its least-squares fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucurve.errors import InputError

MIN_SIZES = 3  # to fit three parameters
MAX_ALPHA = 20.0  # past this a curve is a step, whatever its sizes
USUAL_ALPHAS = np.geomspace(0.01, 2, 60)


@dataclass(frozen=True, kw_only=True)
class PowerLaw:
    """The learning curve ``a * size**-alpha + b`` (Eq. 3).

    Attributes
    ----------
    a : float
        Error above the floor at size 1.
    alpha : float
        How quickly that excess decays.
    b : float
        The floor, which the paper calls the Bayes error.

    Examples
    --------
    >>> PowerLaw(a=0.5, alpha=0.5, b=0.125).error_at(16)
    0.25
    """

    a: float
    alpha: float
    b: float

    def error_at(self, size: Any) -> Any:
        """Return the error, at most 1, at a training size or at each of an array of them."""
        errors = np.minimum(self.a * np.asarray(size, float) ** -self.alpha + self.b, 1.0)
        return errors if errors.ndim else float(errors)


def fit_power_law(
    sizes: Any, errors: Any, *, alpha: float | None = None, weights: Any = None
) -> PowerLaw:
    """Fit a learning curve by least squares, with a, alpha and b not negative (Eq. 4).

    For each alpha the best a and b have a closed form, so a search over alpha alone reaches the
    global minimum, which a general optimiser often misses.

    Parameters
    ----------
    sizes, errors : array-like
        At least three different training sizes, and the mean error at each.
    alpha : float, optional
        Hold the exponent at this value.
    weights : array-like, optional
        What each squared residual counts for. The paper's are equal.

    Examples
    --------
    >>> curve = fit_power_law([4, 16, 64, 256], [0.35, 0.225, 0.1625, 0.13125])
    >>> round(curve.a, 4), round(curve.alpha, 4), round(curve.b, 4)
    (0.5, 0.5, 0.1)
    """
    sizes, errors = _checked(sizes, errors)
    weights = _shares(weights, len(sizes))
    alphas = np.geomspace(1e-4, MAX_ALPHA, 400) if alpha is None else np.array([float(alpha)])
    while True:
        a, b, misfit = _best_for(alphas, sizes / sizes.min(), errors, weights)
        best = int(misfit.argmin())
        if alphas[-1] - alphas[0] < 1e-9:
            break
        alphas = np.linspace(alphas[max(best - 1, 0)], alphas[min(best + 1, len(alphas) - 1)], 65)
    exponent = float(alphas[best]) if a[best] > 0 or alpha is not None else 0.0
    return PowerLaw(a=float(a[best] * sizes.min() ** exponent), alpha=exponent, b=float(b[best]))


def nearest_power_laws(
    sizes: np.ndarray, losses: np.ndarray, weights: np.ndarray
) -> list[PowerLaw]:
    """Fit each row of `losses` at once, with the exponent taken from a fine grid."""
    shares = weights / weights.sum(axis=1, keepdims=True)
    a, b, misfit = _best_for(USUAL_ALPHAS, sizes / sizes[0], losses, shares)
    laws = []
    for place, best in enumerate(misfit.argmin(axis=1)):
        alpha = float(USUAL_ALPHAS[best]) if a[place, best] > 0 else 0.0
        height = float(a[place, best] * sizes[0] ** alpha)
        laws.append(PowerLaw(a=height, alpha=alpha, b=float(b[place, best])))
    return laws


def _best_for(
    alphas: np.ndarray, sizes: np.ndarray, errors: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a, b and the sum of squares at each alpha, for errors with any leading axes."""
    x, errors, weights = sizes ** -alphas[:, None], errors[..., None, :], weights[..., None, :]

    def mean(values: np.ndarray) -> np.ndarray:
        return (values * weights).sum(axis=-1, keepdims=True)

    centred = x - mean(x)
    a = mean(centred * (errors - mean(errors))) / np.maximum(mean(centred**2), 1e-300)
    a = np.where(a > 1e-12, a, 0.0)
    b = mean(errors) - a * mean(x)
    a, b = np.where(b < 0, mean(x * errors) / mean(x**2), a), np.maximum(b, 0)
    return a[..., 0], b[..., 0], mean((a * x + b - errors) ** 2)[..., 0]


def _shares(given: Any, n_sizes: int) -> np.ndarray:
    weights = np.ones(n_sizes) if given is None else np.asarray(given, float)
    if weights.shape != (n_sizes,) or not ((weights > 0) & (weights < np.inf)).all():
        raise InputError(f"Give a positive weight for each of the {n_sizes} sizes, not {given!r}.")
    return weights / weights.sum()


def _checked(sizes: Any, errors: Any) -> tuple[np.ndarray, np.ndarray]:
    try:
        sizes, errors = np.asarray(sizes, float), np.asarray(errors, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Sizes and errors must be numbers: {error}") from error
    if sizes.ndim != 1 or sizes.shape != errors.shape or len(set(sizes.tolist())) < 3:
        raise InputError(
            "A power law needs at least 3 different sizes, and one error for each. "
            f"The sizes are {sizes.tolist()} and the errors {errors.tolist()}."
        )
    if not ((sizes > 0) & (sizes < np.inf) & (errors >= 0) & (errors <= 1)).all():
        raise InputError(
            "Sizes must be positive, and errors from 0 to 1 (0.1 for 10%). "
            f"The sizes are {sizes.tolist()} and the errors {errors.tolist()}."
        )
    return sizes, errors
