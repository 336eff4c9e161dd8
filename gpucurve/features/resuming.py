"""Keep measured cases in a checkpoint, so that an interrupted extraction need not repeat them."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpucurve.features.case.rows import CaseRows
from gpucurve.features.case.survey import Survey
from gpucurve.io.store.checkpoint import Checkpoint, key_of

MOST_UNSAVED_BYTES = 2**27


def measure_or_resume(
    checkpoint: Checkpoint,
    surveys: Sequence[Survey],
    inputs: Any,
    measure: Callable[[Sequence[int]], Iterator[CaseRows]],
) -> Iterator[CaseRows]:
    """Yield every case's rows in order. `measure` is given the cases that the checkpoint lacks.

    A saved case is used only if its survey, the sizes and dates of its files, and the `inputs`
    that all the cases share are unchanged.
    """
    if checkpoint.folder is None:
        yield from measure(range(len(surveys)))
        return
    shared = key_of(inputs, len(surveys))
    keys = [_key(shared, index, survey) for index, survey in enumerate(surveys)]
    fresh = measure([index for index, key in enumerate(keys) if key not in checkpoint])
    unsaved, n_bytes = {}, 0
    for index, key in enumerate(keys):
        if entry := checkpoint.entry(key):
            yield _from_entry(entry)
            continue
        rows = next(measure([index]) if key in checkpoint else fresh)  # An entry may be damaged.
        unsaved[key] = _as_entry(rows)
        n_bytes += unsaved[key]["features"].nbytes
        if checkpoint.is_due() or n_bytes > MOST_UNSAVED_BYTES:
            checkpoint.save(unsaved)
            unsaved, n_bytes = {}, 0
        yield rows


def _key(shared: str, index: int, survey: Survey) -> str:
    case = survey.case
    paths = [path for path in (*case.images.values(), case.mask, case.roi, case.points) if path]
    stats = [(it.name, it.stat().st_size, it.stat().st_mtime_ns) for it in _files(paths)]
    return key_of(shared, index, replace(survey, case=replace(case, place="")), stats)


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    """Yield each file, the slices in a DICOM folder, and the data files that go with a header."""
    for path in paths:
        if path.is_dir():
            yield from sorted(path.iterdir())
        elif path.suffix.lower() in (".mhd", ".nhdr", ".hdr"):
            yield from sorted(it for it in path.parent.iterdir() if it.name.startswith(path.stem))
        elif path.exists():
            yield path


def _as_entry(rows: CaseRows) -> dict[str, np.ndarray]:
    about = {
        "names": [*rows.features],
        "counts": rows.pixel_counts,
        "thumbnail": rows.thumbnail,
        "appearance": rows.appearance,
    }
    return {
        "about": np.frombuffer(json.dumps(about).encode(), np.uint8),
        "features": np.array([*rows.features.values()]),
        "labels": rows.labels,
        "weights": rows.weights,
        **({} if rows.coordinates is None else {"coordinates": rows.coordinates}),
    }


def _from_entry(arrays: dict[str, np.ndarray]) -> CaseRows:
    about = json.loads(arrays["about"].tobytes())
    return CaseRows(
        features=dict(zip(about["names"], arrays["features"], strict=True)),
        labels=arrays["labels"],
        weights=arrays["weights"],
        coordinates=arrays.get("coordinates"),
        pixel_counts=Counter(about["counts"]),
        thumbnail=about["thumbnail"],
        appearance=about.get("appearance"),
    )
