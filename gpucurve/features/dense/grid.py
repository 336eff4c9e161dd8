"""What extraction and maps need of features that can be measured all over an image.

A *cell* is one square of the grid that covers an image: a pixel, or a region.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from gpucurve.features.case.each_case import ParallelMap
from gpucurve.features.case.preparation import PreparedCase, prepare_case
from gpucurve.features.case.survey import Survey
from gpucurve.features.encoder.files import Encoder
from gpucurve.features.options import Feature
from gpucurve.features.recipe import Recipe
from gpucurve.features.unit import Unit
from gpucurve.io.images.scan import Resolution, Scan
from gpucurve_kernels.target import Target


def resolution_of(recipe: Recipe) -> Resolution:
    """Return the size at which to read pixels. Pixel features scale their filters instead."""
    return Resolution(recipe.microns_per_pixel, recipe.step_mm if recipe.region_size else None)


class GridFeatures(ABC):
    """A choice of features for the cells of a grid.

    Attributes
    ----------
    planes : list of str
        The planes whose normalisation `measure` needs.
    """

    recipe: Recipe
    planes: list[str]

    def load(self) -> None:  # noqa: B027
        """Load whatever `measure` needs, so that its faults show before the long work starts."""

    def prepare(self, survey: Survey, scan: Scan, parallel_map: ParallelMap) -> PreparedCase:
        """Find all that `measure` needs to know of a case as a whole."""
        return prepare_case(survey, scan, self.recipe, self.planes, parallel_map)

    @abstractmethod
    def measure(
        self, case: PreparedCase, corners: np.ndarray, target: Target, parallel_map: ParallelMap
    ) -> dict[str, np.ndarray]:
        """Return each feature of the cells that begin at `corners`, (n_cells, 3)."""

    @abstractmethod
    def check_new_image(self, survey: Survey, n_axes: int | None) -> None:
        """Refuse an image that cannot be measured as a model's were, which had `n_axes` axes."""


def features_of(
    unit: Unit, recipe: Recipe, wanted: Sequence[Feature], encoder: Encoder | None, device: str
) -> GridFeatures | None:
    """Return the encoder's embeddings if there is one, and otherwise the unit's own features."""
    if encoder is None:
        return unit.grid_features(recipe, wanted)
    from gpucurve.features.encoder.regions import EncoderFeatures

    return EncoderFeatures(recipe, encoder, device)
