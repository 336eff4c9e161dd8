"""The recipe: how the images of a cohort were turned into features."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What was asked for, and what was then chosen for the whole cohort.

    Datasets, studies and models store it as their JSON settings, with one key for each field. A
    field that does not apply, or that a file does not state, keeps its default.

    Attributes
    ----------
    per : {"row", "case", "patient"}
        What is classified. The rows of a case or a patient were pooled into one.
    has_lesions : bool
        Whether only the lesion that each case's mask marks was measured.
    n_axes : int or None
        Whether the images were 2-D or 3-D, where the rows have no coordinates to show it.
    features : list of str
        The names that were asked for. A user's function appears under its name.
    encoder, encoder_revision, encoder_digest : str or None
        The name, the revision and the digest of the `Encoder` whose embeddings are the features.
    channels : dict
        For each sequence, the names of the channels that are used.
    series : list of list of str
        The groups of channels that are time points of one series.
    stained : bool
        Whether the images are bright-field colour images, whose stains can be separated.
    background : {"air", "glass", "none"}
        What is left out of a case that has no region of interest.
    roi : bool
        Whether every case had a region of interest.
    masks : {"labels", "soft"} or None
        How the masks were read, or None if each case had one label.
    ignore : list of str
        The mask values and the classes of outlines that gave no row.
    unmarked : {"background", "ignore"}
        What was done with tissue that the masks left unmarked.
    rows_per_class : int or None
        The most rows that were kept of each class in each case, or None if all were.
    """

    unit: str = ""
    per: str = "row"
    has_lesions: bool = False
    lesion_names: list[str] | None = None
    n_axes: int | None = None
    features: list[str] = field(default_factory=list)
    encoder: str | None = None
    encoder_revision: str | None = None
    encoder_digest: str | None = None
    channels: dict[str, list[str]] = field(default_factory=dict)
    series: list[list[str]] = field(default_factory=list)
    stained: bool = False
    background: str = "none"
    roi: bool = False
    roi_names: list[str] | None = None
    drawn_on: str | None = None
    masks: str | None = None
    positive: list[str] | None = None
    ignore: list[str] = field(default_factory=list)
    unmarked: str = "background"
    region_size: int | None = None
    microns_per_pixel: float | None = None
    step_mm: float | None = None
    rows_per_class: int | None = None
    seed: int = 0
    engine: str = "cpu"

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """Read stored settings, which may lack some fields and may have others."""
        return cls(**{it.name: settings[it.name] for it in fields(cls) if it.name in settings})

    def extended[Kind: Recipe](self, kind: type[Kind], **own: Any) -> Kind:
        """Return this recipe as a unit's subclass, with that unit's `own` settings."""
        return kind(**{it.name: getattr(self, it.name) for it in fields(Recipe)} | own)

    def to_settings(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def is_pooled(self) -> bool:
        return self.per != "row"

    @property
    def cell_px(self) -> int:
        """The side of the square that one row describes: that of a region, or else one pixel."""
        return self.region_size or 1

    @property
    def segments_pixels(self) -> bool:
        """Whether each row is a pixel, to which a mask gives its class."""
        return self.unit == "pixel" and bool(self.masks)

    @property
    def has_background(self) -> bool:
        """Whether the first class is the rest of the tissue, in which masks mark the others."""
        return bool(self.masks) and (self.unmarked == "background" or self.positive is not None)

    @property
    def channel_names(self) -> list[str]:
        """The channels of all the sequences, in order."""
        return [name for names in self.channels.values() for name in names]
