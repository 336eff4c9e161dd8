"""Flatten named segments, which may overlap, into one mask that forgets none of them."""

import functools
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpucurve.errors import InputError
from gpucurve.io.images.raster import Raster, Shape, Window

MOST_COMBINATIONS = 2**16


class Piece(NamedTuple):
    """Part of a segment: a window, and which of its voxels belong."""

    window: Window
    inside: np.ndarray


def piece_of(inside: np.ndarray) -> Piece:
    """Return a whole volume's chosen voxels, in the smallest window that holds them."""
    used = (np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
    window = tuple(slice(it[0], it[-1] + 1) if len(it) else slice(0, 0) for it in used)
    return Piece(window, inside[window].copy())


def with_segments(
    path: Path,
    shape: Shape,
    affine: np.ndarray | None,
    names: Iterable[str],
    load: Callable[[], Mapping[str, Sequence[Piece]]],
) -> Raster:
    """Return a mask with a value for each name, and one for each combination that overlaps."""
    listed, lock = list(dict.fromkeys(names)), threading.Lock()

    @functools.cache
    def flatten() -> tuple[np.ndarray, dict[float, tuple[str, ...]]]:
        segments, flat = load(), np.zeros(shape, np.uint16)
        combinations: list[tuple[str, ...]] = [(), *((name,) for name in listed)]
        values = {combination: value for value, combination in enumerate(combinations)}
        sizes = {
            name: sum(np.count_nonzero(it.inside) for it in own) for name, own in segments.items()
        }
        for name in sorted(segments, key=lambda name: -sizes[name]):
            for window, inside in segments[name]:
                before, table = flat[window][inside], np.zeros(len(combinations), np.uint16)
                for value in np.flatnonzero(np.bincount(before)):
                    joined = tuple(dict.fromkeys((name, *combinations[value])))
                    if values.setdefault(joined, len(combinations)) == len(combinations):
                        combinations.append(joined)
                    if len(combinations) > MOST_COMBINATIONS:
                        raise InputError(f"Too many segments of {path} overlap. Export fewer.")
                    table[value] = values[joined]
                flat[window][inside] = table[before]
        return flat, {
            value: it for value, it in enumerate(combinations) if it and it[0] in segments
        }

    def flattened() -> tuple[np.ndarray, dict[float, tuple[str, ...]]]:
        with lock:
            return flatten()

    return Raster(
        path=path,
        shape=shape,
        affine=affine,
        read=lambda window: flattened()[0][np.newaxis, *window],
        names=dict(enumerate(listed, start=1)),
        segments=lambda: flattened()[1],
    )
