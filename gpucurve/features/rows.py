"""Label a case's pixels or regions, and choose those that become rows."""

import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpucurve.features.appearance import Appearance, Map
from gpucurve.io.images.mask_classes import UNKNOWN
from gpucurve.io.images.raster import Window, blocks, extent


@dataclass(frozen=True, kw_only=True)
class Rows:
    """The rows of one case.

    Attributes
    ----------
    corners : ndarray of int, (n_rows, 3)
        The slice, row and column of each pixel, or of each region's first pixel.
    tally : Counter
        How many pixels there were in ``all``, and how many were left out for each reason.
    """

    corners: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    tally: Counter[str]


def choose_rows(
    name: str,
    seen: Appearance,
    labels_in: Callable[[Window], np.ndarray],
    foreground_in: Callable[[Window], np.ndarray],
    each: Map,
) -> Rows:
    """Draw a uniform sample of each class, up to the cap, in one pass over the case.

    Every candidate gets a random key, and the smallest keys win. They depend on the seed and the
    case's name alone, so a case has the same rows in any manifest.
    """
    recipe, shape = seen.recipe, seen.scan.shape
    cap, side, n_classes = recipe.rows_per_class, recipe.side, len(recipe.classes.names)

    def draw(window: Window) -> tuple[list[np.ndarray], np.ndarray, Counter[str]]:
        labels, tally = label_units(seen, window, labels_in(window), foreground_in(window))
        corner = [part.start for part in window]
        random = np.random.default_rng([recipe.seed, zlib.crc32(name.encode()), *corner])
        drawn, counts = [], np.zeros(n_classes, int)
        for code in range(n_classes):
            places = np.flatnonzero(labels == code)
            counts[code] = len(places)
            keyed = _smallest(np.stack([random.random(len(places)), places]), cap)
            z, y, x = np.unravel_index(keyed[1].astype(int), labels.shape)
            keyed[1] = np.ravel_multi_index(np.add([z, y * side, x * side], np.c_[corner]), shape)
            drawn.append(keyed)
        return drawn, counts, tally

    kept: list[list[np.ndarray]] = [[] for _ in range(n_classes)]
    totals, tally = np.zeros(n_classes, int), Counter[str]()
    for drawn, counts, counted in each(draw, blocks(shape, multiple=side)):
        totals += counts
        tally += counted
        for parts, part in zip(kept, drawn, strict=True):
            parts[:] = [_smallest(np.hstack([*parts, part]), cap)] if cap else [*parts, part]

    places = [np.hstack(parts)[1].astype(int) for parts in kept]
    n_kept = np.array([len(part) for part in places])
    order = np.argsort(flat := np.concatenate(places))
    labels = np.repeat(np.arange(n_classes), n_kept)[order]
    return Rows(
        corners=np.transpose(np.unravel_index(flat[order], shape)),
        labels=labels,
        weights=totals[labels] / n_kept[labels],
        tally=tally,
    )


def _smallest(keyed: np.ndarray, cap: int | None) -> np.ndarray:
    """Return the columns, of keys over places, that have the smallest keys."""
    if cap is None or keyed.shape[1] <= cap:
        return keyed
    return keyed[:, np.argpartition(keyed[0], cap)[:cap]]


def label_units(
    seen: Appearance, window: Window, labels: np.ndarray, foreground: np.ndarray
) -> tuple[np.ndarray, Counter[str]]:
    """Return the class of each pixel or region in a window, or `UNKNOWN` if it is left out."""
    covered = labels != UNKNOWN
    measured = np.ones(extent(window), bool)
    if not seen.scan.first.streamed:
        for channel in seen.channels(window).values():
            if channel.dtype.kind == "f":
                measured &= np.isfinite(channel)
    marked = labels > 0 if seen.scan.mask else np.zeros_like(covered)
    side, count = seen.recipe.side, np.count_nonzero
    area = side * side

    n_marked = _per_unit(marked, side)
    is_tissue = _per_unit(foreground, side) > area // 2
    is_measured = _per_unit(measured, side) > area // 2
    is_covered = _per_unit(covered, side) == area
    tally = {
        "all": labels.size,
        "marked": count(marked),
        "background": count(~is_tissue) * area,
        "marked background": n_marked[~is_tissue].sum(),
        "unmeasured": count(is_tissue & ~is_measured) * area,
        "marked unmeasured": n_marked[is_tissue & ~is_measured].sum(),
        "uncovered": count(is_tissue & is_measured & ~is_covered) * area,
        "marked edge": count(marked) - n_marked.sum(),
    }
    if side > 1:
        # Positive if more than half is marked, and then of the class that has the most.
        codes = range(1, len(seen.recipe.classes.names))
        shares = np.array([_per_unit(labels == code, side) for code in codes])
        labels = np.where(shares.sum(axis=0) > area // 2, shares.argmax(axis=0) + 1, 0)
    kept = np.where(is_tissue & is_measured & is_covered, labels, UNKNOWN)
    return kept, Counter({reason: int(n_pixels) for reason, n_pixels in tally.items()})


def _per_unit(chosen: np.ndarray, side: int) -> np.ndarray:
    """Count the chosen pixels in each whole square."""
    if side == 1:
        return chosen.view(np.uint8)
    depth, n_rows, n_columns = len(chosen), chosen.shape[1] // side, chosen.shape[2] // side
    if chosen.all() or not chosen.any():  # As in nearly every block of a slide.
        return np.full((depth, n_rows, n_columns), side * side * int(chosen.flat[0]))
    bands = chosen[:, : n_rows * side].reshape(depth, n_rows, side, chosen.shape[2])
    by_column = bands.sum(axis=2, dtype=np.uint16)[:, :, : n_columns * side]
    return by_column.reshape(depth, n_rows, n_columns, side).sum(axis=3, dtype=int)
