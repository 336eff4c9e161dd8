"""What a report shows of the data itself, which a study's file keeps."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class EmbeddedRows:
    """Some rows' places in three dimensions, and their classes by name."""

    coordinates: list[list[float]]
    classes: list[str]


@dataclass(frozen=True, kw_only=True)
class TreeLine:
    """A node of a readable tree. A leaf has an `answer`, and a split has a `gain`."""

    depth: int
    condition: str
    contents: str
    answer: str | None
    gain: str | None


@dataclass(frozen=True, kw_only=True)
class Exhibits:
    """The embedding and the tree describe `n_sampled` rows."""

    n_sampled: int
    n_cases: int
    embedding: EmbeddedRows | None
    tree: list[TreeLine]
    thumbnails: dict[str, str]

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        embedding = values["embedding"] and EmbeddedRows(**values["embedding"])
        tree = [TreeLine(**line) for line in values["tree"]]
        return cls(**{**values, "embedding": embedding, "tree": tree})
