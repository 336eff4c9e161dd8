"""Graph embedding: a dataset in three dimensions, where rows that are alike lie close together."""

from dataclasses import dataclass

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.data.magnitudes import units_of
from gpucurve.errors import InputError

N_AXES = 3
LEAST_AFFINITY = 0.2  # Without it, each small outlying cluster would take up an axis.
MOST_ROWS = 2000
MOST_ROWS_SOLVED_WHOLE = 400  # Finding all their eigenvectors is quicker than importing SciPy.
LARGEST = 1e100  # The squares of larger values could not be summed.
LARGEST_Z_SCORE = 3.0  # Features are clipped here, or one outlier would take up an axis.


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Embedding:
    """Where some of a dataset's rows lie in three dimensions.

    Attributes
    ----------
    dataset : Dataset
    rows : ndarray of int, (n_points,)
        The rows of the dataset that were embedded.
    coordinates : ndarray, (n_points, 3)
        Each axis has a standard deviation of 1.
    """

    dataset: Dataset
    rows: np.ndarray
    coordinates: np.ndarray

    @property
    def classes(self) -> np.ndarray:
        """Each point's class, by name."""
        return np.array(self.dataset.class_names, dtype=object)[self.dataset.labels[self.rows]]

    def __repr__(self) -> str:
        return f"<Embedding: {len(self.rows):,} of {len(self.dataset.labels):,} rows>"


def graph_embedding(dataset: Dataset, rows: np.ndarray, seed: int) -> Embedding:
    """Embed some rows by the Laplacian eigenmap of their standardised features."""
    features = imputed(dataset.features[rows])
    features = (features / units_of(features)).clip(-LARGEST, LARGEST)
    spreads = np.where(np.ptp(features, axis=0) > 0, features.std(axis=0), np.inf)
    features = ((features - features.mean(axis=0)) / spreads).clip(
        -LARGEST_Z_SCORE, LARGEST_Z_SCORE
    )
    if (n_distinct := len({row.tobytes() for row in features + 0.0})) <= N_AXES + 1:
        raise InputError(
            f"An embedding needs at least {N_AXES + 2} rows with different features, and there "
            f"are {n_distinct}. Add rows or features."
        )

    # A Gaussian as wide as the median distance joins every pair, so the graph is connected.
    squares = _squared_distances(features)
    graph = np.exp(squares / -np.median(squares[np.triu(squares > 0)])) + LEAST_AFFINITY
    np.fill_diagonal(graph, 0)
    coordinates = _eigenmap(graph, seed)
    return Embedding(dataset=dataset, rows=rows, coordinates=coordinates / coordinates.std(axis=0))


def _squared_distances(features: np.ndarray) -> np.ndarray:
    """Return them for every pair of rows, with 0 for rows that differ only by rounding."""
    lengths = np.square(features).sum(axis=1)
    squares = (lengths + lengths[:, None] - 2 * features @ features.T).astype(np.float32)
    return np.where(squares > 1e-14 * lengths.max(), squares, 0)


def _eigenmap(graph: np.ndarray, seed: int) -> np.ndarray:
    """Do as scikit-learn's `spectral_embedding` does, whose import takes longer than a study."""
    scales = graph.sum(axis=1) ** -0.5
    normalised = graph * scales * scales[:, None]
    if len(graph) <= MOST_ROWS_SOLVED_WHOLE:
        vectors = np.linalg.eigh(normalised)[1][:, -N_AXES - 1 :]
    else:
        from scipy.sparse.linalg import eigsh

        start = np.random.default_rng(seed).uniform(-1, 1, len(graph)).astype(graph.dtype)
        vectors = eigsh(normalised, N_AXES + 1, which="LA", v0=start)[1]
    axes = vectors[:, -2::-1] * scales[:, None]  # the last vector only reflects the degrees
    return axes * np.sign(axes[abs(axes).argmax(axis=0), range(N_AXES)])


def imputed(features: np.ndarray) -> np.ndarray:
    """Return a float64 copy with each feature's median in place of what is not finite."""
    features, is_known = features.astype(float, order="C"), np.isfinite(features)
    for column in np.flatnonzero(~is_known.all(axis=0)):
        known = features[is_known[:, column], column]
        features[~is_known[:, column], column] = np.median(known) if len(known) else 0
    return features


def sample_rows(labels: np.ndarray, most_rows: int, seed: int) -> np.ndarray:
    """Sample rows from each class in turn, so that a rare class is represented."""
    turns, random = np.empty(len(labels)), np.random.default_rng(seed)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        turns[rows] = random.permutation(len(rows))
    return np.sort(np.argsort(turns, kind="stable")[:most_rows])
