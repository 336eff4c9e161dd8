"""Draft a manifest from a folder of images and masks in one of the usual layouts."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gpucurve.errors import InputError, listing
from gpucurve.io.csv_writer import write_csv
from gpucurve.io.folders import make_folder
from gpucurve.io.formats.opening import OUTLINES, PICTURES, SLIDES, TIFFS
from gpucurve.io.grouping import patients_of

VOLUMES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd", ".dcm")
SUFFIXES = "|".join(map(re.escape, (*VOLUMES, *PICTURES, *TIFFS, *SLIDES, *OUTLINES)))
FILE = re.compile(rf"(.*?)(\.ome)?({SUFFIXES})", re.IGNORECASE)
MASK_WORD = "masks?|segs?|segmentations?|labels?(tr)?|annotations?|gt|ground[ _-]?truths?"
IMAGE_WORD = "images?(tr)?|imgs?|imaging|scans?|slides?|volumes?"
ROLE_FOLDER = re.compile(f"(?P<mask>{MASK_WORD})|{IMAGE_WORD}", re.IGNORECASE)
APART = "[ ._-]"
# A word that gives a file's role, at the end of its name or else at the start.
ROLE_IN_NAME = [
    re.compile(rf"(^|{APART}+)({ROLE_FOLDER.pattern})$", re.IGNORECASE),
    re.compile(rf"^({ROLE_FOLDER.pattern})({APART}+|(?<!gt)(?=\d))", re.IGNORECASE),
]

Key = tuple[str, ...]
"""A file's folders and name, without the words that say whether it is an image or a mask."""


@dataclass
class _Case:
    key: Key
    images: dict[str, Path] = field(default_factory=dict)
    mask: Path | None = None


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
    cases, notes = _pair(folder)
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

    make_folder(output.parent)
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


def _pair(folder: Path) -> tuple[list[_Case], list[str]]:
    """Give each mask the image of its name, or else those whose names go on from it."""
    images: dict[Key, dict[str, Path]] = defaultdict(dict)
    masks: dict[Key, Path] = {}
    for path, key, is_mask in _files(folder.resolve()):
        taken = masks.get(key) if is_mask else images[key[:-1]].get(key[-1])
        if taken:
            raise InputError(f"{taken} and {path} seem to be the same thing twice. Move one.")
        if is_mask:
            masks[key] = path
        else:
            images[key[:-1]][key[-1]] = path
    exact = {key: images[key[:-1]].pop(key[-1]) for key in masks if key[-1] in images[key[:-1]]}
    cases, unused = [], []
    for key in sorted(masks, reverse=True):  # the longest name has the first pick
        case, beside = _Case(key, mask=masks[key]), images[key[:-1]]
        if key in exact:
            case.images[""] = exact[key]
        start = re.compile(re.escape(key[-1]) + f"{APART}+" * bool(key[-1]))
        for name in [] if case.images else [*filter(start.match, beside)]:
            sequence = start.sub("", name, count=1).removeprefix("".join(key[-2:-1]))
            sequence = re.sub(r"\W+", "_", sequence).strip("_").lower().removeprefix("image_")
            case.images[sequence] = beside.pop(name)
        if case.images:
            cases.append(case)
        else:
            unused.append(masks[key].name)
    if (
        all(len(case.images) == 1 for case in cases)
        and len({n for it in cases for n in it.images}) > 3
    ):
        for case in cases:  # these are names of cases, and not of sequences
            case.images = {"": case.images.popitem()[1]}
    first = min((name for case in cases for name in case.images), default="")
    cases += [_Case((*at, name), {first: it}) for at in images for name, it in images[at].items()]
    notes = [f"No image was found for the masks {listing(unused, 3)}."] if unused else []
    return sorted(cases, key=lambda case: case.key), notes


def _files(root: Path) -> Iterator[tuple[Path, Key, bool]]:
    """Yield each file or DICOM folder, its key, and whether it is a mask."""
    for place, folders, names in os.walk(root):
        folders[:] = sorted(
            it for it in folders if not re.fullmatch(r"[._].*|(images|labels)Ts", it)
        )
        here = Path(place)
        found = {
            here / it: match[1]
            for it in sorted(names)
            if (match := FILE.fullmatch(it)) and it[0] != "."
        }
        if (
            len(slices := [path for path in found if path.suffix.lower() == ".dcm"]) > 1
            and here != root
        ):
            found = {path: name for path, name in found.items() if path not in slices} | {
                here: here.name
            }
        for path, name in found.items():
            parts = path.parent.relative_to(root).parts
            roles = [*filter(None, map(ROLE_FOLDER.fullmatch, parts))]
            if role := ROLE_IN_NAME[0].search(name) or ROLE_IN_NAME[1].search(name):
                name, roles = name[: role.start()] + name[role.end() :], [*roles, role]
            is_mask = any(role["mask"] for role in roles)
            if path.suffix.lower() != ".json" or is_mask:  # others describe a data set or a scan
                key = *(part for part in parts if not ROLE_FOLDER.fullmatch(part)), name
                yield path, key, is_mask or path.suffix.lower() in OUTLINES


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
    cases: Sequence[_Case], sequences: Sequence[str], classes: Sequence[str]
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
