"""Keep outlines out of a drafted manifest's sequences, where they would give the mask away."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import numpy as np

from gpucurve.errors import InputError
from gpucurve.io.images.formats.opening import open_raster
from gpucurve.io.images.raster import whole_window
from gpucurve.io.manifest.pairing import Pairing

OUTLINE_WORD = re.compile(
    r"(.*_)?(lesions?|tumou?rs?|nodules?|rois?|voi|[gcp]tv[pn]?|contours?|outlines?)\d*(_.*)?"
)
MOST_OUTLINE_VALUES, N_CASES_READ = 16, 3


def outlines_among(cases: Sequence[Pairing], sequences: Sequence[str]) -> list[str]:
    """Return the sequences that are really outlines, unless that would be all of them.

    An outline has only a few different values, or is named like one.
    """
    if len(sequences) < 2:
        return []
    found = []
    for name in sequences:
        paths = islice((case.images[name] for case in cases if name in case.images), N_CASES_READ)
        if all(map(_has_few_values, paths)):
            found.append(name)
    named = [name for name in sequences if name in found or OUTLINE_WORD.fullmatch(name)]
    return next((it for it in (named, found) if len(it) < len(sequences)), [])


def _has_few_values(path: Path) -> bool:
    try:
        with ExitStack() as files:
            if (image := open_raster(path, files)).streamed:
                return False
            values = image.read(whole_window(image.shape)).ravel()
    except InputError:  # It is reported when the manifest is used.
        return False
    return all(len(np.unique(it)) <= MOST_OUTLINE_VALUES for it in (values[::101], values))
