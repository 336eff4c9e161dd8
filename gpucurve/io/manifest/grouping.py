"""Guess, for a user to check, which patient each file is of from its folders and its name."""

import re
from collections.abc import Sequence

from gpucurve.errors import InputError, keyword, listing
from gpucurve.io.tables.patient_pattern import cut_patient
from gpucurve.io.tables.patients import TCGA_PATIENT

# What names a patient wherever in a path it stands, the surest first.
NAMED = (
    TCGA_PATIENT,
    r"(?i)(?<![a-z])(?:patient|pat|pt|subject|subj|sub|donor|participant)[-_ ]?\d+",
    r"(?i)(?<![a-z\d])p[-_]?\d+",
)
# Numbered things that are never patients: parts of a study, magnifications and dates.
OTHER = re.compile(
    r"(?i)(?<![a-z\d])(?:(?:slice|tile|patch|frame|level|visit|session|ses|day|week|time|batch|fold"
    r"|site|cent(?:er|re)|grade|class|stage|series)[-_ ]?\d+|\d+x|train(?:ing)?|test(?:ing)?"
    r"|val(?:id(?:ation)?)?|(?:19|20)\d\d-?(?:0\d|1[0-2])-?[0-3]\d)(?![a-z\d])[-_ .]*"
)
SPLIT = re.compile(r"train(ing)?|test(ing)?|val(id(ation)?)?|fold[ _-]?\d+", re.IGNORECASE)
LONG_NUMBER = r"\D*(\d{6,})"
MOST_CLASS_FOLDERS, FEWEST_GROUPS = 16, 6
REMEDY = "If that is wrong, edit the patient column or give `patient_pattern`."


def patients_of(
    keys: Sequence[Sequence[str]], has_masks: bool, pattern: str | None
) -> tuple[list[str], list[str], str]:
    """Return each case's patient, its class's folder or "", and a sentence on how they were told.

    A key is a case's folders, and then its name.
    """
    paths = ["/".join(filter(None, key)) for key in keys]
    folders = ([part for part in key[:-1] if not SPLIT.fullmatch(part)] for key in keys)
    levels = [list(level) for level in zip(*folders, strict=False) if len(set(level)) > 1]
    names, source = _sources(levels, [key[-1] for key in keys], has_masks)
    named = (it for it in NAMED if all(re.search(it, path) for path in paths))
    if pattern is not None:
        patients, how = _cut(paths, pattern), f"Patients are cut out by {pattern!r}."
    elif found := next((ids for it in named if len(set(ids := _cut(paths, it))) > 1), None):
        patients = found
        how = f"Patients are named in the paths, as {found[0]!r} in {paths[0]!r}. {REMEDY}"
    else:
        patients = _stems(names)
        n_joined = len(keys) - len(set(patients))
        how = f"Patients are taken from the {source}, as {patients[0]!r} for {paths[0]!r}"
        how += f"{'' if n_joined else ', and no two cases share one'}. {REMEDY}"

    def is_of_classes(level: list[str]) -> bool:
        is_of_patients = level is names or all(
            it in own for it, own in zip(patients, level, strict=True)
        )
        return not is_of_patients and len(set(level)) <= MOST_CLASS_FOLDERS

    return patients, next(filter(is_of_classes, levels), [""] * len(keys)), how


def _sources(levels: list[list[str]], names: list[str], has_masks: bool) -> tuple[list[str], str]:
    """Return the folders that seem to be patients', or else the files' names."""
    levels = [level for level in levels if all(OTHER.sub("", folder) for folder in level)]
    for level in levels:
        if all(re.search(r"\d", it) for it in level) and (
            has_masks or len(set(level)) >= FEWEST_GROUPS
        ):
            return level, "folder names"
    are_reused = len({OTHER.sub("", name) for name in names}) < min(FEWEST_GROUPS, len(names))
    for level in sorted(levels, key=lambda level: -len(set(level))):
        n_folders, n_names = len(set(level)), len(set(names))
        is_many = n_folders > MOST_CLASS_FOLDERS or (
            has_masks and n_folders >= FEWEST_GROUPS and 2 * n_names < len(names)
        )
        if is_many or are_reused:
            return level, "folder names"
    return names, "file names"


def _stems(names: list[str]) -> list[str]:
    """Cut names after the first part that leaves enough different ones to be patients."""
    plain = [OTHER.sub("", name).strip("-_ .") for name in names]
    names = plain if all(plain) else names
    rests = [re.sub(r"^\d+[-_ .]+", "", name) for name in names]
    counters = {name.removesuffix(rest) for name, rest in zip(names, rests, strict=True)}
    if len(counters) == len(names) > len(set(rests)) >= FEWEST_GROUPS:  # a running number
        names = rests
    if all(re.match(LONG_NUMBER, name) for name in names):  # an ID, whatever stands before it
        return _cut(names, LONG_NUMBER)
    words = [re.split(r"[-_ .]*\d", name)[0] for name in names]
    if all(words) and len(set(words)) >= FEWEST_GROUPS:
        return words
    enough = min(FEWEST_GROUPS, -(-len(set(names)) // 10) + 1)
    for n_more in range(3):
        start = re.compile(r"\D*\d+" + r"\D+\d+" * n_more)
        stems = [match[0] if (match := start.match(name)) else name for name in names]
        if len(set(stems)) >= enough:
            return stems
    return names


def _cut(names: Sequence[str], pattern: str) -> list[str]:
    patients = [cut_patient(pattern, name) for name in names]
    if missed := [name for name, patient in zip(names, patients, strict=True) if not patient]:
        raise InputError(
            f"{keyword('patient_pattern', pattern)} finds no patient in {listing(missed, 3)}. "
            "Give a pattern that fits every case."
        )
    return patients
