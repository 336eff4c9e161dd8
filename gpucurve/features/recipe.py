"""What is settled for a whole cohort."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpucurve.features.options import Feature
from gpucurve.io.images.mask_classes import Classes


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How every case of one cohort becomes rows.

    Attributes
    ----------
    is_stained : bool
        Whether the images are bright-field colour, whose stains can be separated.
    channels : dict
        For each sequence, the names of the channels that are used.
    series : list of list of str
        The channels that are time points of one series.
    """

    unit: str
    features: Sequence[Feature]
    classes: Classes
    background: str
    is_stained: bool
    channels: dict[str, list[str]]
    series: list[list[str]]
    region_size: int
    microns_per_pixel: float | None
    step_mm: float | None
    rows_per_class: int | None
    seed: int

    @property
    def side(self) -> int:
        """The side of the square of pixels that one row describes."""
        return self.region_size if self.unit == "region" else 1
