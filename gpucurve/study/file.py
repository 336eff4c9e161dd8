"""study.h5: a `Record`, and the exhibits of its report. docs/formats.md gives the layout.

The file can be sent to anyone: it holds no patient's or case's name, no path and no image.
"""

import json
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import h5py

from gpucurve.curves.question import Question
from gpucurve.curves.record import ClassifierRecord, EngineUse, Record
from gpucurve.data.counts import Counts, Mistakes, RowComparison
from gpucurve.data.dataset import ClassBalance
from gpucurve.data.exhibits import Exhibits
from gpucurve.io.store.hdf5 import Format
from gpucurve.io.store.note_kinds import stored_notes
from gpucurve.sampling.settings import Settings
from gpucurve.study.version_1 import upgraded

STUDY = Format("study", version=2, command="run")
STUDY_FILE = "study.h5"
IN_ARRAYS = ("counts", "mistakes", "probes", "rows")


def write_study(record: Record, exhibits: Exhibits, path: Path) -> None:
    description = {it.name: getattr(record, it.name) for it in fields(record)}
    counts, mistakes, probes, rows = map(description.pop, IN_ARRAYS)
    description["notes"] = [{"kind": it.kind, "text": it.shareable} for it in record.notes]
    with STUDY.writing(path) as file:
        file["description"] = json.dumps(description, default=asdict)
        file["exhibits"] = json.dumps(asdict(replace(exhibits, thumbnails={})))
        _write(counts, file)
        for name, arrays in (("signal", mistakes), ("probes", probes)):
            if arrays:
                _write(arrays, file.create_group(name))
        if rows:
            group = file.create_group("rows")
            group.attrs.update(size=rows.size, fewer_rows=rows.fewer_rows, more_rows=rows.more_rows)
            _write(rows.with_fewer, group.create_group("with_fewer"))
            _write(rows.with_more, group.create_group("with_more"))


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
            "rows": _read_rows(file["rows"]) if "rows" in file else None,
        }
        texts, kinds = ([it[key] for it in description["notes"]] for key in ("text", "kind"))
        return _record(description | {"notes": stored_notes(texts, kinds, texts)}), exhibits


def _record(values: dict[str, Any]) -> Record:
    typed: dict[str, Any] = {
        "settings": Settings(**values["settings"]),
        "question": Question(**values["question"]),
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


def _read_rows(group: h5py.Group) -> RowComparison:
    about: dict[str, Any] = {name: value.item() for name, value in group.attrs.items()}
    about |= {name: _read(Counts, own) for name, own in group.items()}
    return RowComparison(**about)
