"""Keep measured cases in a checkpoint, so that an interrupted extraction need not repeat them."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gpucurve.features.measuring import Measured
from gpucurve.features.rows import Rows
from gpucurve.features.survey import Findings
from gpucurve.io.store.checkpoint import Checkpoint, key_of


def resumed(
    checkpoint: Checkpoint,
    found: Sequence[Findings],
    causes: Any,
    measure: Callable[[list[int]], Iterator[Measured]],
) -> Iterator[Measured]:
    """Yield every case's rows in order. `measure` is given the cases that the checkpoint lacks.

    A saved case is used only if `causes`, its survey and its files' sizes and dates are the same.
    """
    if checkpoint.folder is None:
        yield from measure([*range(len(found))])
        return
    shared = key_of(causes, len(found))
    keys = [_key(shared, at, findings) for at, findings in enumerate(found)]
    saved = [checkpoint.entry(key) for key in keys]
    fresh, unsaved = measure([at for at, entry in enumerate(saved) if entry is None]), {}
    for at, key in enumerate(keys):
        if entry := saved[at]:
            saved[at] = None
            yield _unpacked(entry)
            continue
        unsaved[key] = result = next(fresh)
        if checkpoint.is_due():
            checkpoint.save({key: _packed(it) for key, it in unsaved.items()})
            unsaved = {}
        yield result


def _key(shared: str, at: int, found: Findings) -> str:
    case = found.case
    paths = [path for path in (*case.images.values(), case.mask, case.roi, case.points) if path]
    stats = [(it.name, it.stat().st_size, it.stat().st_mtime_ns) for it in _files(paths)]
    return key_of(shared, at, replace(found, case=replace(case, place="")), stats)


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    """Yield the files themselves, those of a DICOM folder, and the pixels behind a header."""
    for path in paths:
        if path.is_dir():
            yield from sorted(path.iterdir())
        elif path.suffix.lower() in (".mhd", ".nhdr", ".hdr"):
            yield from sorted(it for it in path.parent.iterdir() if it.name.startswith(path.stem))
        elif path.exists():
            yield path


def _packed(case: Measured) -> dict[str, np.ndarray]:
    about = {"names": [*case.features], "tally": case.rows.tally, "thumbnail": case.thumbnail}
    return {
        "about": np.frombuffer(json.dumps(about).encode(), np.uint8),
        "features": np.array([*case.features.values()]),
        "coordinates": case.coordinates,
        **{name: getattr(case.rows, name) for name in ("corners", "labels", "weights")},
    }


def _unpacked(arrays: dict[str, np.ndarray]) -> Measured:
    about = json.loads(arrays.pop("about").tobytes())
    return Measured(
        features=dict(zip(about["names"], arrays.pop("features"), strict=True)),
        coordinates=arrays.pop("coordinates"),
        rows=Rows(tally=Counter(about["tally"]), **arrays),
        thumbnail=about["thumbnail"],
    )
