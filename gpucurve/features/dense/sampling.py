"""Label the cells of a case, which are its pixels or regions, and sample those that become rows."""

import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gpucurve.features.case.each_case import ParallelMap
from gpucurve.features.case.preparation import PreparedCase
from gpucurve.io.images.mask_classes import IGNORED, UNKNOWN
from gpucurve.io.images.raster import Window, blocks, window_shape


@dataclass(frozen=True, kw_only=True)
class CellSample:
    """The cells that were drawn from one case. The other attributes are those of `CaseRows`.

    Attributes
    ----------
    corners : ndarray of int, (n_cells, 3)
        The slice, row and column of each cell's first pixel, at the working resolution.
    """

    corners: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    pixel_counts: Counter[str]


def sample_cells(
    case_name: str,
    case: PreparedCase,
    labels_in: Callable[[Window], np.ndarray],
    n_classes: int,
    parallel_map: ParallelMap,
) -> CellSample:
    """Draw a uniform sample of each class, up to the recipe's limit, in one pass over the case.

    Every cell gets a random key, and those with the smallest keys are kept. The keys depend only
    on the seed and the case's name, so a case gives the same rows in any manifest.
    """
    recipe, shape = case.recipe, case.scan.shape
    cap, side = recipe.rows_per_class, recipe.cell_px

    def draw(window: Window) -> tuple[list[np.ndarray], np.ndarray, Counter[str]]:
        labels, pixel_counts = label_cells(case, window, labels_in(window), n_classes)
        corner = [part.start for part in window]
        random = np.random.default_rng([recipe.seed, zlib.crc32(case_name.encode()), *corner])
        drawn, counts = [], np.zeros(n_classes, int)
        for code in range(n_classes):
            places = np.flatnonzero(labels == code)
            counts[code] = len(places)
            keyed = _smallest_keys(np.stack([random.random(len(places)), places]), cap)
            z, y, x = np.unravel_index(keyed[1].astype(int), labels.shape)
            keyed[1] = np.ravel_multi_index(np.add([z, y * side, x * side], np.c_[corner]), shape)
            drawn.append(keyed)
        return drawn, counts, pixel_counts

    kept: list[list[np.ndarray]] = [[] for _ in range(n_classes)]
    totals, pixel_counts = np.zeros(n_classes, int), Counter[str]()
    for drawn, counts, counted in parallel_map(draw, blocks(shape, multiple=side)):
        totals += counts
        pixel_counts += counted
        for parts, part in zip(kept, drawn, strict=True):
            parts[:] = [_smallest_keys(np.hstack([*parts, part]), cap)] if cap else [*parts, part]

    places = [np.hstack(parts)[1].astype(int) for parts in kept]
    n_kept = np.array([len(part) for part in places])
    order = np.argsort(flat := np.concatenate(places))
    labels = np.repeat(np.arange(n_classes), n_kept)[order]
    return CellSample(
        corners=np.transpose(np.unravel_index(flat[order], shape)),
        labels=labels,
        weights=totals[labels] / n_kept[labels],
        pixel_counts=pixel_counts,
    )


def fullest_cell(case: PreparedCase, label: int, empty: CellSample) -> CellSample:
    """Return the one cell with the most foreground, for a case in which none is mostly that.

    Otherwise the smallest lesions and biopsies would be missing from a study of whole cases.
    """
    side, most, corner = case.recipe.cell_px, 0, np.zeros(3, int)
    for window in blocks(case.scan.shape, multiple=side):
        counts = _per_cell(case.foreground_in(window), side) * usable_cells(case, window)[1]
        if counts.max(initial=0) > most:
            place = np.array(np.unravel_index(counts.argmax(), counts.shape))
            most, corner = counts.max(), place * (1, side, side) + [it.start for it in window]
    if not most:
        return empty
    return replace(empty, corners=corner[None], labels=np.array([label]), weights=np.ones(1))


def usable_cells(case: PreparedCase, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """Return which cells of a window are mostly foreground, and which mostly have a value."""
    has_value = np.ones(window_shape(window), bool)
    if not case.scan.first.streamed:
        for channel in case.channels(window).values():
            if channel.dtype.kind == "f":
                has_value &= np.isfinite(channel)
    side = case.recipe.cell_px
    half = side * side // 2
    return _per_cell(case.foreground_in(window), side) > half, _per_cell(has_value, side) > half


def label_cells(
    case: PreparedCase, window: Window, labels: np.ndarray, n_classes: int
) -> tuple[np.ndarray, Counter[str]]:
    """Return the class of each cell in a window, or `UNKNOWN`, and count the pixels left out."""
    side, count = case.recipe.cell_px, np.count_nonzero
    area = side * side
    covered = labels != UNKNOWN
    first_mark = 1 if case.recipe.has_background else 0
    marked = labels >= first_mark if case.scan.mask else np.zeros_like(covered)

    n_marked = _per_cell(marked, side)
    is_foreground, is_measured = usable_cells(case, window)
    is_covered = _per_cell(covered, side) == area
    n_annotated = _per_cell(labels != IGNORED, side)
    is_annotated = n_annotated > area // 2
    is_kept = is_foreground & is_measured & is_covered
    pixel_counts = {
        "all": labels.size,
        "marked": count(marked),
        "background": count(~is_foreground) * area,
        "marked background": n_marked[~is_foreground].sum(),
        "unmeasured": count(is_foreground & ~is_measured) * area,
        "marked unmeasured": n_marked[is_foreground & ~is_measured].sum(),
        "uncovered": count(is_foreground & is_measured & ~is_covered) * area,
        "unannotated": count(is_kept & ~is_annotated) * area,
        "marked unannotated": n_marked[is_kept & ~is_annotated].sum(),
        "marked edge": count(marked) - n_marked.sum(),
    }
    if side > 1:
        labels = majority_classes(labels, side, range(first_mark, n_classes))
    kept = np.where(is_kept & is_annotated, labels, UNKNOWN)
    return kept, Counter({reason: int(n_pixels) for reason, n_pixels in pixel_counts.items()})


def majority_classes(labels: np.ndarray, side: int, marks: range) -> np.ndarray:
    """Give a region its largest mark if most of its annotated pixels are marked, and else 0."""
    areas = np.array([_per_cell(labels == code, side) for code in marks])
    is_marked = 2 * areas.sum(axis=0) > _per_cell(labels != IGNORED, side)
    return np.where(is_marked, areas.argmax(axis=0) + marks.start, 0)


def _smallest_keys(keyed: np.ndarray, cap: int | None) -> np.ndarray:
    """Keep the `cap` columns with the smallest keys. The first row has keys, the second cells."""
    if cap is None or keyed.shape[1] <= cap:
        return keyed
    return keyed[:, np.argpartition(keyed[0], cap)[:cap]]


def _per_cell(chosen: np.ndarray, side: int) -> np.ndarray:
    """Count the chosen pixels in each whole cell."""
    if side == 1:
        return chosen.view(np.uint8)
    depth, n_rows, n_columns = len(chosen), chosen.shape[1] // side, chosen.shape[2] // side
    if chosen.all() or not chosen.any():  # This holds for nearly every block of a slide.
        return np.full((depth, n_rows, n_columns), side * side * int(chosen.flat[0]))
    bands = chosen[:, : n_rows * side].reshape(depth, n_rows, side, chosen.shape[2])
    by_column = bands.sum(axis=2, dtype=np.uint16)[:, :, : n_columns * side]
    return by_column.reshape(depth, n_rows, n_columns, side).sum(axis=3, dtype=int)
