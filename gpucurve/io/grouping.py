"""Tell patients apart by the folders and names of their files. In doubt, cases are joined."""

import re
from collections.abc import Sequence

from gpucurve.errors import InputError, listing

SPLIT = re.compile(r"train(ing)?|test(ing)?|val(id(ation)?)?|fold[ _-]?\d+", re.IGNORECASE)
TCGA_PATIENT = r"TCGA[-_]\w\w[-_][A-Z0-9]{4}"
LONG_NUMBER = r"\D*(\d{6,})"
MOST_CLASS_FOLDERS, FEWEST_GROUPS = 8, 6


def patients_of(
    keys: Sequence[Sequence[str]], has_masks: bool, pattern: str | None
) -> tuple[list[str], list[str], str]:
    """Return each case's patient, its class's folder or "", and a sentence on how they were told.

    A key is a case's folders, and then its name.
    """
    paths = [[part for part in key[:-1] if not SPLIT.fullmatch(part)] for key in keys]
    names, classes, source = [key[-1] for key in keys], [""] * len(keys), "file names"
    are_names_reused = 2 * len(set(names)) < len(names) or not all(names)
    for folders in zip(*paths, strict=False):
        n_folders, is_numbered = len(set(folders)), all(re.search(r"\d", it) for it in folders)
        if n_folders > MOST_CLASS_FOLDERS or (
            (is_numbered or are_names_reused) and n_folders >= (2 if has_masks else FEWEST_GROUPS)
        ):
            names, source = list(folders), "folder names"
            break
        classes = list(folders) if n_folders > 1 else classes

    if pattern is not None:
        return (
            _cut(["/".join(key) for key in keys], pattern),
            classes,
            f"Patients are cut out by {pattern!r}.",
        )
    remedy = "If that is wrong, edit the patient column or give --patient-pattern."
    patients, rule = _stems(names)
    example = next((pair for pair in zip(names, patients, strict=True) if pair[0] != pair[1]), None)
    if example:
        how = f"Patients are the {source} {rule}, as {example[1]!r} for {example[0]!r}."
    elif source == "folder names":
        how = f"Each folder is a patient: {listing(dict.fromkeys(patients), 2)}."
    else:
        how = "The file names share no patient ID, so each different name is taken for a patient."
    return patients, classes, f"{how} {remedy}"


def _stems(names: list[str]) -> tuple[list[str], str]:
    """Cut names after the first number that leaves enough different ones to be patients."""
    if all(re.search(TCGA_PATIENT, name) for name in names):
        return _cut(names, TCGA_PATIENT), "cut to their TCGA barcodes"
    if all(re.match(LONG_NUMBER, name) for name in names):  # an ID, whatever stands before it
        return _cut(names, LONG_NUMBER), "cut to their first number"
    enough = min(FEWEST_GROUPS, -(-len(set(names)) // 3) + 1)
    for n_numbers, ordinal in enumerate(("first", "second", "third")):
        start = re.compile(r"\D*\d+" + r"\D+\d+" * n_numbers)
        stems = [match[0] if (match := start.match(name)) else name for name in names]
        if len(set(stems)) >= enough:
            return stems, f"up to the end of their {ordinal} number"
    return names, ""


def _cut(names: Sequence[str], pattern: str) -> list[str]:
    try:
        matches = [re.search(pattern, name) for name in names]
    except re.error as error:
        raise InputError(
            f"--patient-pattern {pattern!r} is no regular expression: {error}."
        ) from error
    patients = [match[min(match.re.groups, 1)] if match else "" for match in matches]
    if missed := [name for name, patient in zip(names, patients, strict=True) if not patient]:
        raise InputError(
            f"--patient-pattern {pattern!r} finds no patient in {listing(missed, 3)}. "
            "Give a pattern that fits every case."
        )
    return patients
