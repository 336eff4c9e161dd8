"""Tell the columns that identify a row from those that measure it."""

import re
from collections.abc import Iterable
from enum import Enum, auto

import numpy as np

from gpucurve.io.tables.categories import FRACTION
from gpucurve.io.tables.frame import Column, Frame, distinct_texts


class Identifies(Enum):
    """What a column's name says that it identifies."""

    PATIENT = auto()  # PatientID, subject, mrn
    CASE = auto()  # id, case, an index: the patient, if it repeats
    SOMETHING = auto()  # slide_id, filename: perhaps the patient, if it repeats
    OTHER = auto()  # site_id, slice: never the patient


_PERSON = (
    "patient|patiente|patienten|paciente|paziente|subject|subj|participant|proband|person"
    "|individual|volunteer|donor|animal|mouse"
)
_THING = (
    "case|study|exam|accession|record|sample|specimen|biopsy|slide|scan|series|image|img|file"
    "|hospital|chart|lesion|tumou?r|nodule|roi|visit|session|serial"
)
_NEVER_PERSON = "site|cent(er|re)|scanner|vendor|reader|rater|batch|class|label|slice|fold|row"
_ID = "ids?|uu?id|identifier"
_NUMBER = f"{_ID}|no|nr|num|number|nummer|code|key|ref|name|index|idx|barcode"

# The first pattern to match the whole of a name's words decides.
_RULES = {
    Identifies.PATIENT: re.compile(
        rf"((anon\w*|pseudo\w*|study|unique) ?)?({_PERSON})s?"
        rf"|(.* )?({_PERSON}|pat|pt|sub)s? ?(({_ID})( .*)?|{_NUMBER})"
        rf"|({_NUMBER}) ?({_PERSON}|pat)"
        r"|p ?id|usubjid|mrn|medical record (no|number)|nhs (no|number)|pseudonym"
    ),
    Identifies.CASE: re.compile(
        rf"(anon\w* ?|pseudo ?)?({_ID})|cases?( ?({_NUMBER}))?"
        r"|index|idx|unnamed \d+( \d+)?|(index )?level \d+"
    ),
    Identifies.OTHER: re.compile(rf"({_NEVER_PERSON}) ?({_NUMBER})|slice|fold"),
    Identifies.SOMETHING: re.compile(
        rf"(.* )?({_ID})( \d+)?|({_ID}) .*|(.* )?({_THING}) ?({_NUMBER}|path)"
        r"|study|exam|accession|record|sample|specimen|slide|scan|image|file|path|groups?"
        r"|((first|last|full) ?|sur)?name|code|no|nr|number|[er]id|pat|sub"
    ),
}
_DIAGNOSTICS = re.compile(r"(^|[\s_.])(diagnostics|general[\s_]info)[\s_.]", re.IGNORECASE)


def words(name: str) -> str:
    """Part the words of a name with single spaces, in lower case.

    Examples
    --------
    >>> words("TCIAPatientID"), words("case_#"), words("subject2")
    ('tcia patient id', 'case no', 'subject 2')
    """
    spelled = re.sub("#|[nN][°º]", " no ", name)
    return " ".join(re.findall(r"[A-Z]+s?(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+", spelled)).lower()


def find_identifiers(frame: Frame, names: Iterable[str]) -> dict[str, Identifies]:
    """Return what each of the columns identifies, leaving out the measurements."""
    kinds = {}
    for name in names if frame.named else ():
        if kind := _identifies(name, frame.columns[name]):
            kinds[name] = kind
        elif name in frame.index:
            kinds[name] = Identifies.SOMETHING
    return kinds


def _identifies(name: str, column: Column) -> Identifies | None:
    text = words(name)
    kind = next((kind for kind, rule in _RULES.items() if rule.fullmatch(text)), None)
    # PyRadiomics calls the inverse difference of a texture "Id". No ID is a fraction.
    if kind not in (None, Identifies.PATIENT) and any(
        map(FRACTION.fullmatch, distinct_texts(column)[0])
    ):
        return None
    return kind


def is_diagnostic(name: str) -> bool:
    """Whether a column is PyRadiomics' record of an extraction, by its new or its old name."""
    return bool(_DIAGNOSTICS.search(name))


def counts_rows(values: np.ndarray) -> bool:
    """Whether numbers go up by one from each row to the next, too long for it to be chance."""
    first = float(values[0])
    return len(values) >= 10 and np.array_equal(values, first + np.arange(len(values)))
