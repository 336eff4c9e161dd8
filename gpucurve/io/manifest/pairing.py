"""Find a folder's images and masks, and pair each mask with its images."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gpucurve.errors import InputError
from gpucurve.io.images.formats.opening import OUTLINES, PICTURES, SLIDES, TIFFS
from gpucurve.io.manifest.dicom_files import is_dicom

VOLUMES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd", ".dcm")
SUFFIXES = "|".join(map(re.escape, (*VOLUMES, *PICTURES, *TIFFS, *SLIDES, *OUTLINES)))
FILE = re.compile(rf"(.*?)(\.ome)?({SUFFIXES})", re.IGNORECASE)
MASK_WORD = "masks?|segs?|segmentations?|labels?(tr)?|annotations?|gt|ground[ _-]?truths?"
IMAGE_WORD = "images?(tr)?|imgs?|imaging|scans?|slides?|volumes?"
ROLE_FOLDER = re.compile(f"(?P<mask>{MASK_WORD})|{IMAGE_WORD}|derivatives", re.IGNORECASE)
SKIPPED_FOLDER = re.compile(r"[._].*|(images|labels)Ts")
MOST_SEQUENCES = 8
NUMBERED_PART = re.compile(r"(slice|tile|patch|frame|im|img)?_?\d+")
SEPARATOR = "[ ._-]"
# A word that gives a file's role, at the end of its name or else at the start.
ROLE_IN_NAME = [
    re.compile(rf"(^|{SEPARATOR}+)({ROLE_FOLDER.pattern})$", re.IGNORECASE),
    re.compile(rf"^({ROLE_FOLDER.pattern})({SEPARATOR}+|(?<!gt)(?=\d))", re.IGNORECASE),
]

Key = tuple[str, ...]
"""A file's folders and name, without the words that say whether it is an image or a mask."""


@dataclass
class Pairing:
    """The files of one case: its images by the name of their sequence, and any mask."""

    key: Key
    images: dict[str, Path] = field(default_factory=dict)
    mask: Path | None = None


def pair_files(folder: Path) -> tuple[list[Pairing], list[Path]]:
    """Return the cases, and the masks for which no image was found.

    A mask that is alone in its case's folder is paired with all the sequences there. Any other mask
    is paired with the image of the same name, or else with those whose names begin with its own.
    """
    images: dict[Key, dict[str, Path]] = defaultdict(dict)
    masks: dict[Key, Path] = {}
    for path, key, is_mask in _files(folder.resolve()):
        if taken := masks.get(key) if is_mask else images[key[:-1]].get(key[-1]):
            raise InputError(f"{taken} and {path} seem to be two copies of one file. Move one.")
        if is_mask:
            masks[key] = path
        else:
            images[key[:-1]][key[-1]] = path

    n_masks, cases = Counter(key[:-1] for key in masks), []
    exact = {key: images[key[:-1]].pop(key[-1]) for key in masks if key[-1] in images[key[:-1]]}
    for key in sorted(masks, reverse=True):  # A longer name is paired before its prefix.
        unpaired, own = images[key[:-1]], {key[-1]: exact[key]} if key in exact else {}
        start = re.compile(re.escape(key[-1]) + f"{SEPARATOR}+" * bool(key[-1]))
        names = (
            {} if own else {it: start.sub("", it, count=1) for it in unpaired if start.match(it)}
        )
        if n_masks[key[:-1]] == 1 < len(n_masks) and len(names) < len(unpaired) <= MOST_SEQUENCES:
            whole = {it: it for it in [*own, *unpaired]}
            if not any(NUMBERED_PART.fullmatch(_sequence(it, key)) for it in whole):
                names = whole
        found = {
            _sequence(part, key): own.get(it) or unpaired.pop(it) for it, part in names.items()
        }
        cases.append(Pairing(key, found or ({"": exact[key]} if own else {}), masks[key]))
    unused = [case.mask for case in cases if case.mask and not case.images]
    cases = [case for case in cases if case.images]

    if all(len(case.images) == 1 for case in cases):  # Then the names are not those of sequences.
        for case in cases:
            case.images = {"": case.images.popitem()[1]}
    first = min((name for case in cases for name in case.images), default="")
    cases += [Pairing((*at, name), {first: it}) for at in images for name, it in images[at].items()]
    return sorted(cases, key=lambda case: case.key), unused


def _sequence(name: str, key: Key) -> str:
    """Return the name of an image's sequence: its file name, less any folder name at its start."""
    name = name.removeprefix("".join(key[-2:-1]))
    return re.sub(r"\W+", "_", name).strip("_").lower().removeprefix("image_")


def _files(root: Path) -> Iterator[tuple[Path, Key, bool]]:
    """Yield each file or DICOM folder, its key, and whether it is a mask."""
    for place, folders, names in os.walk(root):
        folders[:] = sorted(it for it in folders if not SKIPPED_FOLDER.fullmatch(it))
        here, names = Path(place), sorted(name for name in names if name[0] != ".")
        found = {here / it: match[1] for it in names if (match := FILE.fullmatch(it))}
        slices = [here / it for it in names if is_dicom(here / it)] if here != root else []
        if len(slices) > 1:
            found = {it: found[it] for it in found.keys() - slices} | {here: here.name}
        for path, name in sorted(found.items()):
            parts = path.parent.relative_to(root).parts
            roles = [*filter(None, map(ROLE_FOLDER.fullmatch, parts))]
            in_name = []  # The first gives the role: scan1_mask is the mask of scan1.
            while role := ROLE_IN_NAME[0].search(name) or ROLE_IN_NAME[1].search(name):
                name = name[: role.start()] + name[role.end() :]
                in_name.append(role)
            is_mask = any(role["mask"] for role in roles + in_name[:1])
            # A JSON file that is not named as a mask describes a data set or a scan.
            if path.suffix.lower() != ".json" or is_mask:
                key = *(part for part in parts if not ROLE_FOLDER.fullmatch(part)), name
                yield path, key, is_mask or path.suffix.lower() in OUTLINES
