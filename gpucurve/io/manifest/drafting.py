"""Draft a manifest from a folder of images and masks in one of the usual layouts."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, counted, listing
from gpucurve.io.manifest.dicom_files import stated_patients
from gpucurve.io.manifest.grouping import class_folders, patients_of
from gpucurve.io.manifest.options import DraftOptions
from gpucurve.io.manifest.pairing import Pairing, pair_files
from gpucurve.io.manifest.second_outlines import outlines_among
from gpucurve.io.store.csv_writer import write_csv
from gpucurve.io.store.destinations import claim_files
from gpucurve.io.tables.categories import is_determined
from gpucurve.io.tables.frame import Texts


def write_draft(folder: Path, output: Path, options: DraftOptions) -> list[Note]:
    """Write the manifest. Return a note on what it holds, followed by notes on what to check."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the one that holds the images.")
    if output.suffix.lower() != ".csv" or output.exists():
        raise InputError(f"{output} exists, or is not a CSV file. Give a new name, ending in .csv.")
    cases, unused = pair_files(folder)
    names = (os.path.relpath(path, folder.resolve()) for path in unused)
    text = f"No image was found for {counted(len(unused), 'mask')}"
    notes = (
        [Note(f"{text}: {listing(names, 3)}.", NoteKind.MISSING_FILES, f"{text}.")]
        if unused
        else []
    )
    if not cases:
        raise InputError(" ".join([f"No image was found in {folder}.", *notes]))
    sequences = sorted({name for case in cases for name in case.images})
    if outlines := outlines_among(cases, sequences):
        sequences = [name for name in sequences if name not in outlines]
        text = "were left out, because they are outlines and would give the mask away."
        notes.append(
            Note(f"The files {listing(outlines)} {text}", NoteKind.LEFT_OUT, f"Some files {text}")
        )

    has_masks, keys = any(case.mask for case in cases), [case.key for case in cases]
    paths, classes = (
        ["/".join(filter(None, key)) for key in keys],
        None if has_masks else class_folders(keys),
    )
    stated = stated_patients([next(iter(case.images.values())) for case in cases])
    patients, patient_note = patients_of(paths, classes, stated, options.patient_pattern)
    if not classes or is_determined(Texts.of(patients).codes, by=Texts.of(classes).codes):
        classes = [""] * len(cases)
    headers = _image_headers(folder, sequences)

    def cell(path: Path | None) -> str:
        # With "./" in front, a name such as -1.png is not taken for a formula.
        relative = Path(os.path.relpath(path, output.parent.resolve())).as_posix() if path else ""
        return re.sub(r"^(?=[-+=@\s])", "./", relative)

    claim_files(output.parent, [], may_replace=False)
    write_csv(
        output,
        ["case", "patient", *headers, "mask" if has_masks else "label"],
        (
            [
                path,
                patient,
                *(cell(case.images.get(name)) for name in sequences),
                cell(case.mask) if has_masks else label,
            ]
            for case, path, patient, label in zip(cases, paths, patients, classes, strict=True)
        ),
    )
    contents = f"{counted(len(cases), 'case')} of {counted(len(set(patients)), 'patient')}"
    return [
        Note(
            f"{contents}, with the image columns {listing(headers)}.",
            NoteKind.READING,
            f"{contents}.",
        ),
        patient_note,
        *notes,
        *_gap_notes(cases, sequences, classes),
    ]


def _image_headers(folder: Path, sequences: Sequence[str]) -> list[str]:
    """Name nnU-Net's numbered channels as its dataset.json does."""
    if len(sequences) == 1:
        return ["image"]
    names = {}
    if (file := folder / "dataset.json").exists():
        try:
            about = json.loads(file.read_bytes())
            channels = about.get("channel_names") or about.get("modality") or {}
            names = {f"{int(number):04}": str(name) for number, name in channels.items()}
        except (AttributeError, ValueError) as error:
            raise InputError(
                f"{file} is not an nnU-Net dataset file ({error}). Move it away."
            ) from error
    names = names if len(set(map(str.casefold, names.values()))) == len(names) else {}
    return [f"image_{names.get(name, name)}".removesuffix("_") for name in sequences]


def _gap_notes(
    cases: Sequence[Pairing], sequences: Sequence[str], classes: Sequence[str]
) -> Iterator[Note]:
    """Yield notes on the cells of the manifest that the user has to fill in."""
    if not any(case.mask for case in cases):
        taken = f"The labels are the folders' names: {listing(sorted(set(classes)))}."
        remedy = taken if all(classes) else "Fill in the label column."
        yield Note(f"No mask was found. {remedy}", NoteKind.LABELS, "No mask was found.")
    elif bare := ["/".join(case.key) for case in cases if not case.mask]:
        yield Note(
            f"No mask was found for {counted(len(bare), 'case')} ({listing(bare, 3)}). Fill in "
            "each path, or write 'none' if nothing is marked, or delete the row.",
            NoteKind.MISSING_FILES,
            f"No mask was found for {counted(len(bare), 'case')}.",
        )
    if short := ["/".join(case.key) for case in cases if set(sequences) - set(case.images)]:
        yield Note(
            f"A sequence is missing in {counted(len(short), 'case')} ({listing(short, 3)}). Fill "
            "in its path.",
            NoteKind.MISSING_FILES,
            f"A sequence is missing in {counted(len(short), 'case')}.",
        )
