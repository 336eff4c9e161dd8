"""Draft a manifest from a folder of images and masks in one of the usual layouts."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gpucurve.errors import InputError, listing
from gpucurve.io.manifest.grouping import patients_of
from gpucurve.io.manifest.pairing import Pairing, pair
from gpucurve.io.store.csv_writer import write_csv
from gpucurve.io.store.destinations import claim_files


def draft_manifest(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    patient_pattern: str | None = None,
) -> list[str]:
    """Write a manifest of a folder's images, and return sentences on what to check in it.

    Parameters
    ----------
    folder : path
        With ``images/`` and ``masks/``, masks named like ``x_mask.png``, a folder a patient, a
        folder a class, or nnU-Net's layout.
    output : path
        A CSV file that does not exist yet.
    patient_pattern : str, optional
        A regular expression that cuts the patient out of a case's folders and name.
    """
    folder, output = Path(folder), Path(output)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the one that holds the images.")
    if output.suffix.lower() != ".csv" or output.exists():
        raise InputError(f"{output} exists, or is not a CSV file. Give a new name, ending in .csv.")
    cases, unused = pair(folder)
    names = (os.path.relpath(path, folder.resolve()) for path in unused)
    notes = [f"No image was found for the masks {listing(names, 3)}."] if unused else []
    if not cases:
        raise InputError(" ".join([f"No image was found in {folder}.", *notes]))
    has_masks = any(case.mask for case in cases)
    patients, classes, how = patients_of([case.key for case in cases], has_masks, patient_pattern)
    sequences = sorted({name for case in cases for name in case.images})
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
                "/".join(filter(None, case.key)),
                patient,
                *(cell(case.images.get(name)) for name in sequences),
                cell(case.mask) if has_masks else label,
            ]
            for case, patient, label in zip(cases, patients, classes, strict=True)
        ),
    )
    found = f"{len(cases):,} cases of {len(set(patients)):,} patients, with {listing(headers)}."
    return [found, how, *notes, *_gaps(cases, sequences, classes)]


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
            raise InputError(f"{file} is not nnU-Net's description ({error}). Move it.") from error
    names = names if len(set(map(str.casefold, names.values()))) == len(names) else {}
    return [f"image_{names.get(name, name)}".removesuffix("_") for name in sequences]


def _gaps(
    cases: Sequence[Pairing], sequences: Sequence[str], classes: Sequence[str]
) -> Iterator[str]:
    if not any(case.mask for case in cases):
        taken = f"The labels are the folders' names: {listing(sorted(set(classes)))}."
        yield f"No mask was found. {taken if all(classes) else 'Fill in the label column.'}"
    elif bare := ["/".join(case.key) for case in cases if not case.mask]:
        yield (
            f"No mask was found for {len(bare):,} ({listing(bare, 3)}). Fill in each path, or "
            "'none' if nothing is marked, or delete the row."
        )
    if short := ["/".join(case.key) for case in cases if len(case.images) < len(sequences)]:
        yield f"A sequence is missing in {len(short):,} ({listing(short, 3)}). Fill it in."
