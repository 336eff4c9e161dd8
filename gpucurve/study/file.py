"""study.h5: a `Record`, and the exhibits of its report. docs/formats.md gives the layout."""

import json
from dataclasses import asdict, fields
from pathlib import Path

import h5py

from gpucurve.curves.question import Question
from gpucurve.curves.record import ClassifierRecord, EngineUse, Record
from gpucurve.data.counts import Counts, FewerRows
from gpucurve.data.dataset import ClassBalance
from gpucurve.data.exhibits import Exhibits
from gpucurve.io.store.hdf5 import Format
from gpucurve.io.store.note_kinds import stored_notes
from gpucurve.sampling.settings import Settings

STUDY = Format("study", version=1, command="run")

STUDY_FILE = "study.h5"


def write_study(record: Record, exhibits: Exhibits, path: Path) -> None:
    description = {field.name: getattr(record, field.name) for field in fields(record)}
    counts, probes, fewer = map(description.pop, ("counts", "probes", "fewer_rows"))
    question, classifiers = description.pop("question"), description.pop("classifiers")
    description |= {
        "settings": asdict(record.settings)
        | {"at": question.at, "target_error": question.target_error},
        "definitions": [{"kind": it.kind, "settings": it.settings} for it in classifiers],
        "kinds": [it.behaves_as or "other" for it in classifiers],
        "engines": {it.name: it.engines for it in classifiers},
    }
    with STUDY.writing(path) as file:
        file["description"] = json.dumps(description, default=asdict)
        file["exhibits"] = json.dumps(asdict(exhibits))
        _write_counts(counts, file)
        if probes:
            _write_counts(probes, file.create_group("probes"))
        if fewer:
            group = file.create_group("fewer_rows")
            group.attrs.update(size=fewer.size, rows_per_patient=fewer.rows_per_patient)
            _write_counts(fewer.counts, group)


def read_study(path: Path) -> tuple[Record, Exhibits]:
    with STUDY.reading(path) as file:
        description = json.loads(file["description"][()])
        exhibits = Exhibits.from_json(json.loads(file["exhibits"][()]))
        counts, fewer = _read_counts(file), None
        probes = _read_counts(file["probes"]) if "probes" in file else None
        if group := file.get("fewer_rows"):
            size, rows = int(group.attrs["size"]), float(group.attrs["rows_per_patient"])
            fewer = FewerRows(size=size, rows_per_patient=rows, counts=_read_counts(group))
    settings = description.pop("settings")
    question = Question(at=settings.pop("at"), target_error=settings.pop("target_error"))
    engines, definitions, kinds = map(description.pop, ("engines", "definitions", "kinds"))
    description |= {
        "settings": Settings(**settings),
        "balance": [ClassBalance(**it) for it in description["balance"]],
        "notes": list(stored_notes(description["notes"])),
        "classifiers": [
            ClassifierRecord(
                name=name, behaves_as=kind, engines=[EngineUse(**it) for it in uses], **definition
            )
            for (name, uses), definition, kind in zip(
                engines.items(), definitions, kinds, strict=True
            )
        ],
    }
    record = Record(
        question=question, counts=counts, probes=probes, fewer_rows=fewer, **description
    )
    return record, exhibits


def _write_counts(counts: Counts, group: h5py.Group) -> None:
    for field in fields(counts):
        array = getattr(counts, field.name)
        group.create_dataset(field.name, data=array, compression=1, fletcher32=True)


def _read_counts(group: h5py.Group) -> Counts:
    return Counts(**{field.name: group[field.name][()] for field in fields(Counts)})
