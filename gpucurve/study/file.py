"""study.h5: a `Record`, and the exhibits of its report. docs/formats.md gives the layout.

The file can be sent to anyone: it holds no patient's or case's name, no path and no image.
"""

import json
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gpucurve.curves.question import Question
from gpucurve.curves.record import ClassifierRecord, EngineUse, Record, Roster
from gpucurve.data.counts import Counts, Mistakes, RowComparison
from gpucurve.data.dataset import ClassBalance
from gpucurve.data.exhibits import Exhibits
from gpucurve.data.site_counts import HeldOutSites, Predictability, SiteRecord
from gpucurve.io.store.hdf5 import Format
from gpucurve.io.store.note_kinds import stored_notes
from gpucurve.sampling.settings import Settings
from gpucurve.study.version_1 import upgraded

STUDY = Format("study", version=2, command="run")
STUDY_FILE = "study.h5"
IN_ARRAYS = ("counts", "mistakes", "probes", "rows", "sites")


def write_study(record: Record, exhibits: Exhibits, path: Path) -> None:
    description = {it.name: getattr(record, it.name) for it in fields(record)}
    counts, mistakes, probes, rows, sites = map(description.pop, IN_ARRAYS)
    description["notes"] = [{"kind": it.kind, "text": it.shareable} for it in record.notes]
    with STUDY.writing(path) as file:
        file["description"] = json.dumps(description, default=asdict)
        file["exhibits"] = json.dumps(asdict(replace(exhibits, thumbnails={})))
        _write(counts, file)
        for name, arrays in (("signal", mistakes), ("probes", probes)):
            if arrays:
                _write(arrays, file.create_group(name))
        if rows:
            _write_arms(rows, file.create_group("rows"))
        if sites:
            _write_sites(sites, file.create_group("sites"))


def read_study(path: Path) -> tuple[Record, Exhibits]:
    with STUDY.reading(path) as file:
        description = json.loads(file["description"][()])
        exhibits = Exhibits.from_json(json.loads(file["exhibits"][()]))
        if file.attrs["format_version"] == 1:
            return _record(upgraded(description, file, _read)), exhibits
        description |= {
            "counts": _read(Counts, file),
            "mistakes": _read(Mistakes, file["signal"]) if "signal" in file else None,
            "probes": _read(Counts, file["probes"]) if "probes" in file else None,
            "rows": _read_arms(RowComparison, file["rows"]) if "rows" in file else None,
            "sites": _read_sites(file["sites"]) if "sites" in file else None,
        }
        texts, kinds = ([it[key] for it in description["notes"]] for key in ("text", "kind"))
        return _record(description | {"notes": stored_notes(texts, kinds, texts)}), exhibits


def _record(values: dict[str, Any]) -> Record:
    typed: dict[str, Any] = {
        "settings": Settings(**values["settings"]),
        "question": Question(**values["question"]),
        "roster": values["roster"] and Roster(**values["roster"]),
        "balance": [ClassBalance(**it) for it in values["balance"]],
        "classifiers": [
            ClassifierRecord(**it | {"engines": [EngineUse(**use) for use in it["engines"]]})
            for it in values["classifiers"]
        ],
    }
    return Record(**values | typed)


def _write(arrays: Counts | Mistakes, group: h5py.Group) -> None:
    for name, array in vars(arrays).items():
        if array is not None:
            group.create_dataset(name, data=array, compression=1, fletcher32=True)


def _read[Arrays: (Counts, Mistakes)](kind: type[Arrays], group: h5py.Group) -> Arrays:
    return kind(**{it.name: group[it.name][()] for it in fields(kind) if it.name in group})


def _write_arms(arms: RowComparison | HeldOutSites, group: h5py.Group) -> None:
    """Write each set of counts as a group, and the numbers that describe them as attributes."""
    for name, value in vars(arms).items():
        if isinstance(value, Counts):
            _write(value, group.create_group(name))
        else:
            group.attrs[name] = value


def _read_arms[Arms: (RowComparison, HeldOutSites)](kind: type[Arms], group: h5py.Group) -> Arms:
    about: dict[str, Any] = {name: value.item() for name, value in group.attrs.items()}
    about |= {name: _read(Counts, own) for name, own in group.items()}
    return kind(**about)


def _write_sites(sites: SiteRecord, group: h5py.Group) -> None:
    description = vars(sites) | {"of_patients": sites.of_patients.tolist()}
    if held_out := description.pop("held_out"):
        _write_arms(held_out, group.create_group("held_out"))
    group["description"] = json.dumps(description, default=asdict)


def _read_sites(group: h5py.Group) -> SiteRecord:
    found = json.loads(group["description"][()])
    return SiteRecord(
        names=found["names"],
        of_patients=np.array(found["of_patients"]),
        label_from_site=Predictability(**found["label_from_site"]),
        site_from_features=(it := found["site_from_features"]) and Predictability(**it),
        held_out=_read_arms(HeldOutSites, group["held_out"]) if "held_out" in group else None,
    )
