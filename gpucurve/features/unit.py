"""What the rest of the package needs to know of a unit, the thing that one row describes.

The command line imports every ``unit.py`` to write its help. So those modules import SciPy and the
image libraries only inside their methods.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from gpucurve.features.recipe import Recipe

if TYPE_CHECKING:
    from gpucurve.data.notes import Note
    from gpucurve.features.case.rows import CaseRows
    from gpucurve.features.cohort import Cohort
    from gpucurve.features.dense.grid import GridFeatures
    from gpucurve.features.options import Feature
    from gpucurve.io.images.mask_classes import Classes
    from gpucurve.parallel.executors import Workers

TINT_CAPTION = "Areas that were not analysed are tinted blue."


class Extractor(ABC):
    """Measures the cases of one cohort. It may be pickled, and sent to a cluster's workers."""

    recipe: Recipe
    classes: "Classes"
    reviews_features = False

    @abstractmethod
    def measure(self, indexes: Sequence[int], workers: "Workers") -> Iterator["CaseRows"]:
        """Yield the rows of the cases at these positions in the manifest, in order.

        If the recipe is pooled, each case gives one row at most.
        """

    @abstractmethod
    def review(self, measured: Sequence["CaseRows"]) -> list["Note"]:
        """Return notes on the rows of all the cases, or raise `InputError` if they are unusable.

        The rows have their features only if `reviews_features`. Then it may delete one from every
        case, if its note says why.
        """

    def why_no_rows(self, index: int, rows: "CaseRows") -> str:
        """Return why a case gave no row, in words that follow "because" and name nobody."""
        return "nothing in their images could be measured"


class Unit(ABC):
    """A kind of row, with the way to extract it and the words that describe it.

    Attributes
    ----------
    name : str
        As users type it.
    noun : str
        What one row is called in a sentence. Its plural adds an s.
    priority : int
        If the user names no unit, the one with the highest priority that suits the cohort is used.
    own_options : tuple of str
        The fields of `ImageOptions` that other units refuse. Giving one selects this unit.
    describes_whole_case : bool
        Whether a case has only one row, so that there is nothing to pool within it.
    has_maps : bool
        Whether it has `grid_features`.
    is_worth_resuming : bool
        Whether measuring a case takes longer than saving its rows in a checkpoint.
    recipe_type : type
        `Recipe`, or a subclass with the further settings that this unit stores.
    """

    name: str
    noun: str
    priority: int
    own_options: tuple[str, ...] = ()
    describes_whole_case: bool = False
    has_maps: bool = False
    is_worth_resuming: bool = True
    recipe_type: type[Recipe] = Recipe

    @abstractmethod
    def is_default_for(self, cohort: "Cohort") -> bool:
        """Return whether this unit suits a cohort for which the user has named none."""

    @abstractmethod
    def extractor(self, cohort: "Cohort") -> Extractor:
        """Choose how to measure a cohort, or raise `InputError` with all of its problems."""

    @abstractmethod
    def describe_features(self, recipe: Recipe, n_features: int) -> str:
        """Return the sentence of a methods paragraph that describes the features."""

    def describe_rows(self, recipe: Recipe) -> str:
        """Name the rows that were pooled, in words that follow "the mean over"."""
        return f"its {self.noun}s"

    def thumbnail_caption(self, recipe: Recipe) -> str:
        """Return the sentences that explain the thumbnails of the cases."""
        if recipe.masks or recipe.has_lesions:
            return f"{TINT_CAPTION} Masks are outlined, and should lie on what they mark."
        return TINT_CAPTION

    def grid_features(self, recipe: Recipe, wanted: Sequence["Feature"]) -> "GridFeatures | None":
        """Return what measures features all over an image, or None if this unit has no maps."""
        return None
