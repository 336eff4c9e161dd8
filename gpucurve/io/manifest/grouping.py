"""Tell the patient and the class of each drafted case from its folders and its name."""

import re
from collections.abc import Sequence

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, keyword, listing
from gpucurve.io.tables.frame import Texts
from gpucurve.io.tables.id_parts import BETWEEN_PATIENTS, FEWEST_PATIENTS, name_parts
from gpucurve.io.tables.patient_pattern import cut_patient

SPLIT = re.compile(
    r"train(ing)?|test(ing)?|val(id(ation)?)?|fold[ _-]?\d+|(19|20)\d\d", re.IGNORECASE
)
MOST_CLASS_FOLDERS = 16


def class_folders(keys: Sequence[Sequence[str]]) -> list[str] | None:
    """Return each case's folder at the first level that could hold classes, if there is one.

    A key is a case's folders, and then its name.
    """
    folders = ([part for part in key[:-1] if not SPLIT.fullmatch(part)] for key in keys)
    levels = [list(level) for level in zip(*folders, strict=False) if len(set(level)) > 1]
    names = {key[-1] for key in keys}
    for level in levels:
        is_numbered = all(
            re.search(r"\d", it) and not BETWEEN_PATIENTS.fullmatch(it) for it in level
        )
        # Smith/1.png and Jones/1.png are patients, unless another level of folders holds those.
        are_patients = is_numbered or (len(levels) == 1 and 2 * len(names) <= len(keys))
        if len(set(level)) <= (FEWEST_PATIENTS - 1 if are_patients else MOST_CLASS_FOLDERS):
            return level
    return None


def patients_of(
    paths: Sequence[str], classes: Sequence[str] | None, stated: Sequence[str], pattern: str | None
) -> tuple[list[str], Note]:
    """Return each case's patient, and a note on how they were told.

    `stated` is what DICOM says. It is preferred, unless the paths join more of the cases.
    """
    if pattern is not None:
        patients = [cut_patient(pattern, path) for path in paths]
        if missed := [path for path, patient in zip(paths, patients, strict=True) if not patient]:
            raise InputError(
                f"{keyword('patient_pattern', pattern)} finds no patient in {listing(missed, 3)}. "
                "Give a pattern that fits every case."
            )
        text = "Patients are cut out by the pattern"
        return patients, Note(f"{text} {pattern!r}.", NoteKind.PATIENTS, f"{text}.")
    patients, parts = list(paths), name_parts(paths, Texts.of(classes).codes if classes else None)
    for n_doubtful, part in enumerate(parts):
        if part.is_likely:
            # After a doubtful part the whole path is kept, so that a study can test that part.
            if part.groups.repeats or not n_doubtful:
                patients = [part.groups.names[code] for code in part.groups.codes]
            break
    text = "Patients are taken from the paths"
    if stated and len(set(stated) - {""}) + stated.count("") <= len(set(patients)):
        patients = [own or other for own, other in zip(stated, patients, strict=True)]
        text = "Patients are taken from DICOM's patient IDs"
    example = f"as {patients[0]!r} in {paths[0]!r}"
    remedy = "To choose otherwise, edit the patient column or give `patient_pattern`."
    return patients, Note(f"{text}, {example}. {remedy}", NoteKind.PATIENTS, f"{text}.")
