"""Read a study that gpucurve 0.1 saved, in the terms of today's `Record`."""

from collections.abc import Callable
from typing import Any

import h5py

from gpucurve.data.counts import Counts, Mistakes, RowComparison
from gpucurve.io.store.note_kinds import stored_notes


def upgraded(
    description: dict[str, Any], file: h5py.File, read: Callable[[Any, h5py.Group], Any]
) -> dict[str, Any]:
    """Return the fields of a `Record`. Those that are dataclasses in JSON are left as JSON.

    Its probes were other classifiers than today's, so it is forecast without any.
    """
    settings, counts, mistakes = description["settings"], read(Counts, file), read(Mistakes, file)
    engines, definitions, kinds = map(description.pop, ("engines", "definitions", "kinds"))
    rows = None
    if group := file.get("fewer_rows"):
        point = settings["sizes"].index(size := int(group.attrs["size"]))
        rows = RowComparison(
            size=size,
            fewer_rows=float(group.attrs["rows_per_patient"]),
            more_rows=description["rows_per_patient"],
            with_fewer=read(Counts, group),
            with_more=counts.at_sizes(slice(point, point + 1)),
        )
    return description | {
        "question": {"at": settings.pop("at"), "target": settings.pop("target_error")},
        "counts": counts,
        "mistakes": mistakes if settings["permutations"] else None,
        "probes": None,
        "rows": rows,
        "sites": None,
        "roster": None,
        "n_fits": mistakes.missed[..., 0].size,
        "notes": stored_notes(description["notes"]),
        "classifiers": [
            {"name": name, "behaves_as": kind, "engines": uses, "selected": {}, **definition}
            for (name, uses), definition, kind in zip(
                engines.items(), definitions, kinds, strict=True
            )
        ],
    }
