"""Tell the columns that identify a row from those that measure it."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import lru_cache

import numpy as np

from gpucurve.io.tables.frame import Column, Frame, as_texts
from gpucurve.io.tables.id_forms import DIGITS_TO_ZERO


class Identifies(Enum):
    """What a column's name says that it identifies."""

    PATIENT = auto()  # PatientID, subject, mrn
    CASE = auto()  # id, case, an index: the patient, if it repeats
    SOMETHING = auto()  # slide_id, filename: perhaps the patient, if it repeats
    SITE = auto()  # site, centre_id, hospital, but not tumour_site
    DATE = auto()  # StudyDate, DOB
    OTHER = auto()  # scanner, slice, fold: never the patient


ID_KINDS = (Identifies.PATIENT, Identifies.CASE, Identifies.SOMETHING)  # the surest first
DATE = re.compile(
    r"((19|20)\d\d([-/.])\d\d?\3\d\d?|\d\d?([-/.])(\d\d?|[A-Za-z]{3})\4(19|20)?\d\d)\b.*"
)

_PERSON = (
    "patient|patiente|patienten|paciente|paziente|subject|subj|participant|proband|person"
    "|individual|volunteer|donor|animal|mouse"
)
_THING = (
    "case|study|exam|accession|record|sample|specimen|biopsy|slide|scan|series|image|img|file"
    "|hospital|chart|lesion|tumou?r|nodule|roi|visit|session|serial"
)
_NEVER_PERSON = "scanner|vendor|manufacturer|reader|rater|batch|class|slice|fold|row"
_PLACE = "site|cent(er|re|ro|rum)|zentrum|hospital|institution|institute|clinic|klinik"
_OF_A_PLACE = (
    "study|trial|clinical|medical|recruit\\w*|enrol\\w*|acquisition|imaging|scan\\w*|collection"
    "|(tissue |data )?source|treat\\w*|referring|contributing|participating"
)
_ID = "ids?|uu?id|identifier"
_NUMBER = f"{_ID}|no|nr|num|number|nummer|code|key|ref|name|index|idx|barcode"

# The first pattern to match the whole of a name's words decides.
_RULES = {
    Identifies.PATIENT: re.compile(
        rf"((anon\w*|pseudo\w*|study|unique) ?)?({_PERSON})s?( ?(anon\w*|pseudo\w*|hash\w*))?"
        rf"|(.* )?({_PERSON}|pat|pt|sub)s? ?(({_ID})( .*)?|{_NUMBER})"
        rf"|({_NUMBER}) ?({_PERSON}|pat)"
        r"|p ?id|usubjid|mrn|medical record (no|number)|nhs (no|number)|pseudonym"
    ),
    Identifies.CASE: re.compile(
        rf"(anon\w* ?|pseudo ?)?({_ID})|cases?( ?({_NUMBER}))?"
        r"|index|idx|unnamed \d+( \d+)?|(index )?level \d+"
    ),
    # In Britain, a hospital number is a patient's.
    Identifies.SITE: re.compile(
        rf"(?!hospital ?(no|nr|num))(({_OF_A_PLACE}) ?)?({_PLACE})s?( ?({_NUMBER}))?"
        r"|redcap data access group"
    ),
    Identifies.DATE: re.compile(
        r"(.* )?(date|dob|d o b|dod|birth ?(date|day)|date ?time|timestamp|\w*datum)( .*)?"
    ),
    Identifies.OTHER: re.compile(
        rf"({_NEVER_PERSON}) ?({_NUMBER})|label ?({_NUMBER})|slice|fold|scanner|vendor|batch"
        r"|(scanner|redcap|icd) .*|icd|(zip|post(al)?) ?code|zip|(tele)?phone( .*)?"
    ),
    Identifies.SOMETHING: re.compile(
        rf"(.* )?({_ID})( \d+)?|({_ID}) .*|(.* )?({_THING}) ?({_NUMBER}|path)"
        r"|study|exam|accession|record|sample|specimen|slide|scan|image|file|path|groups?"
        r"|((first|last|full) ?|sur)?name|code|no|nr|number|[er]id|pat|pt|sub"
    ),
}
_MEASURED = re.compile(r"[-+]?(0?[.,]\d*[1-9]\d*|\d+[.,]\d\d+[1-9]\d*)([eE][-+]?\d+)?")
# A column of masks, in the form that `normalise_name` gives.
MASK = re.compile("(mask|seg|segmentation|annotation)s?(file|path|filename)?|label(file|path|map)")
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
        kind = _kind_by_name(name)
        if kind in (Identifies.PATIENT, Identifies.DATE) or (
            kind and not _has_fractions(frame.columns[name])
        ):
            kinds[name] = kind
        elif name in frame.index:
            kinds[name] = Identifies.SOMETHING
    return kinds


def places_of_ids(header: Sequence[str]) -> set[int]:
    """Return the places of the columns whose names say that they hold labels or IDs."""
    return {at for at, name in enumerate(header) if name == "label" or _kind_by_name(name)}


def _kind_by_name(name: str) -> Identifies | None:
    # Wide tables number their features, so the rules are run once for all of f1, f2 and so on.
    return _kind_by_shape(name.encode().translate(DIGITS_TO_ZERO))


@lru_cache(maxsize=2**14)
def _kind_by_shape(name: bytes) -> Identifies | None:
    text = words(name.decode())
    if name in (b"pT", b"PT"):  # a tumour's stage, and the prothrombin time
        return None
    return next((kind for kind, rule in _RULES.items() if rule.fullmatch(text)), None)


def _has_fractions(column: Column) -> bool:
    """PyRadiomics calls the inverse difference of a texture "Id". An ID may be 12.1, at most."""
    return any(map(_MEASURED.fullmatch, as_texts(column).values[:50]))


def is_row_number(frame: Frame, name: str) -> bool:
    """Whether a column only numbers the rows, and so would match any table's by chance."""
    is_bare = re.fullmatch(r"unnamed.*|index.*|idx|level.*|no|nr|#", name, re.IGNORECASE)
    return bool(is_bare) and all(map(str.isdecimal, as_texts(frame.columns[name]).values))


def is_diagnostic(name: str) -> bool:
    """Whether a column is PyRadiomics' record of an extraction, by its new or its old name."""
    return bool(_DIAGNOSTICS.search(name))


def are_dates(values: np.ndarray) -> bool:
    """Whether numbers are dates that are written like 19560312."""
    if not 19000101 <= values.item(0) <= 20991231:
        return False
    known = values[~np.isnan(values)]
    years, months, days = known // 10000, known // 100 % 100, known % 100
    is_date = (
        (abs(years - 2000) <= 100) & (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)
    )
    return len(known) >= 6 and bool((is_date & (known % 1 == 0)).all())


def counts_rows(values: np.ndarray) -> bool:
    """Whether numbers go up by one from each row to the next, too long for it to be chance."""
    if len(values) < 10 or values.item(-1) - (first := values.item(0)) != len(values) - 1:
        return False
    return np.array_equal(values, first + np.arange(len(values)))
