"""Describe regions by an encoder's embeddings.

A region that is at least half as wide as the encoder's pictures is embedded as one picture. Smaller
ones share a picture, in which they see their surroundings, and each gets the mean of the tokens
over it. Those pictures lie on a fixed grid, so a region's features do not depend on the sampling.
"""

import numpy as np

from gpucurve.errors import InputError
from gpucurve.features.case.each_case import ParallelMap
from gpucurve.features.case.preparation import PreparedCase
from gpucurve.features.case.survey import Survey
from gpucurve.features.dense.grid import GridFeatures
from gpucurve.features.encoder.files import Encoder
from gpucurve.features.encoder.network import network
from gpucurve.features.recipe import Recipe
from gpucurve.parallel.executors import raise_if_cancelled
from gpucurve_kernels.target import Target

MOST_CHANNELS = 8
GREY_RANGE = 4  # A scan runs from black to white over this many SDs on each side of its median.


class EncoderFeatures(GridFeatures):
    """Columns named ``embedding_<number>``.

    One sequence of three channels is shown to the encoder in colour. Otherwise each channel is
    shown in grey, and if there are several, its name starts the names of its columns.
    """

    def __init__(self, recipe: Recipe, encoder: Encoder, device: str) -> None:
        self.recipe, self._encoder, self._device = recipe, encoder, device
        names = recipe.channel_names
        if len(names) > MOST_CHANNELS:
            raise InputError(
                f"The images have {len(names)} channels or time points, and an encoder takes at "
                f"most {MOST_CHANNELS}. Save those that matter as images of their own."
            )
        self.planes = [] if recipe.stained else names
        if len(names) == 1 or (len(names) == 3 and len(recipe.channels) == 1):
            self._views = {"": names * (3 // len(names))}
        else:
            self._views = {f"{name}_": [name] * 3 for name in names}
        self._is_whole = 2 * recipe.cell_px >= encoder.side_px
        self._picture_px = recipe.cell_px if self._is_whole else encoder.side_px

    def load(self) -> None:
        network(self._encoder, self._device)

    def measure(
        self, case: PreparedCase, corners: np.ndarray, target: Target, parallel_map: ParallelMap
    ) -> dict[str, np.ndarray]:
        if not len(corners):
            return {}
        origins, pictures = np.unique(self._origins(case, corners), axis=0, return_inverse=True)
        in_order, pictures = np.argsort(pictures.ravel(), kind="stable"), pictures.ravel()
        rows_of = np.split(in_order, np.cumsum(np.bincount(pictures))[:-1])

        n_together = network(self._encoder, self._device).batch_size

        def embed(start: int) -> np.ndarray:
            raise_if_cancelled()
            batch = slice(start, start + n_together)
            inside = [corners[it] - origins[pictures[it[0]]] for it in rows_of[batch]]
            return self._embed([self._read(case, origin) for origin in origins[batch]], inside)

        embedded = np.vstack([*parallel_map(embed, range(0, len(origins), n_together))])
        n_dimensions = embedded.shape[1] // len(self._views)
        names = (f"{view}embedding_{it}" for view in self._views for it in range(n_dimensions))
        return dict(zip(names, embedded[in_order.argsort()].T, strict=True))

    def check_new_image(self, survey: Survey, n_axes: int | None) -> None:
        """Any image will do: each slice is encoded alone, at the model's resolution."""

    def _origins(self, case: PreparedCase, corners: np.ndarray) -> np.ndarray:
        """Return where the picture that holds each region begins."""
        if self._is_whole:
            return corners
        side, width = self.recipe.cell_px, self._picture_px
        step = width // side * side
        starts = (corners[:, 1:] + side - 1) // step * step - (width - step) // 2
        last = np.maximum(np.subtract(case.scan.shape[1:], width), 0)
        return np.c_[corners[:, 0], starts.clip(0, last)]

    def _read(self, case: PreparedCase, origin: np.ndarray) -> dict[str, np.ndarray]:
        """Return each channel of a picture from 0 to 1. An image that is too small is mirrored."""
        stops = np.minimum(
            origin + np.array([1, self._picture_px, self._picture_px]), case.scan.shape
        )
        channels, shown = case.channels(tuple(map(slice, origin.tolist(), stops.tolist()))), {}
        for name in channels:
            values = case.plane(np, name, channels)[0]
            if not self.recipe.stained:
                centre, spread = case.normalisations[name]
                values = (values - centre) / (2 * GREY_RANGE * spread) + 0.5
            values[np.isnan(values)] = 0.5
            lacking = [(0, self._picture_px - side) for side in values.shape]
            shown[name] = np.pad(values.clip(0, 1), lacking, "symmetric")
        return shown

    def _embed(self, pictures: list[dict[str, np.ndarray]], inside: list[np.ndarray]) -> np.ndarray:
        """Return a row for each region, given where the regions begin within each picture."""
        loaded, parts = network(self._encoder, self._device), []
        for names in self._views.values():
            batch = np.array([[it[name] for name in names] for it in pictures], np.float32)
            if self._is_whole:
                parts.append(loaded.whole_pictures(batch))
            else:
                parts.append(np.vstack([*map(self._averaged, loaded.token_grids(batch), inside)]))
        return np.hstack(parts)

    def _averaged(self, grid: np.ndarray, corners: np.ndarray) -> np.ndarray:
        """Average the tokens over each region, each by the share of the region that it covers."""
        side = self.recipe.cell_px
        edges = np.linspace(0, self._picture_px, len(grid) + 1)
        down, across = (
            np.diff((edges - starts[:, None]).clip(0, side)) / side for starts in corners.T[1:]
        )
        shares = (down[:, :, None] * across[:, None]).reshape(len(corners), -1)
        return shares.astype(np.float32) @ grid.reshape(-1, grid.shape[-1])
