"""Find the hospital, or other site, that each patient is from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, counted, keyword, listing
from gpucurve.io.tables.categories import Categories, categorise, is_determined
from gpucurve.io.tables.frame import Column, Frame
from gpucurve.io.tables.identifiers import Identifies, words
from gpucurve.io.tables.options import NO_COLUMN, is_none
from gpucurve.io.tables.patients import Patients

UNKNOWN = "unknown"
# If a larger share of the patients is at several sites, each site probably has its own numbering.
MOST_MOVED = 0.2
# Such a column may hold the hospital's ID, or else what the hospital calls the patient.
ID_OF_EITHER = re.compile(r"(hospital|clinic) ?(id|no|nr|num|number)")
MANY_SITES, NEARLY_ALL = 10, 0.95
ANATOMY = re.compile(
    r"((left|right|upper|lower|anterior|posterior|distal|proximal)\b[ _]?)*"
    r"(|head|neck|head (and|&|/) ?neck|brain|lungs?|liver|breast|colon|rectum|c?a?ecum|sigmoid"
    r"|stomach|o?esophagus|pancreas|kidney|bladder|prostate|ovary|uterus|cervix|thyroid|skin|bone"
    r"|spine|(lymph )?nodes?|(oro|naso|hypo)?pharynx|larynx|oral cavity|tongue|tonsil|chest|thorax"
    r"|abdomen|pelvis|trunk|torso|back|face|scalp|arm|leg|hand|foot|limb|extremity|femur|hip|knee"
    r"|(frontal|parietal|temporal|occipital|middle|)[ _]?(lobe)?|[rl][uml]l|[ul][io]q|[pt]z"
    r"|primary|metastasis|c\d\d\.\d)",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Sites:
    """Each row's site as it was stated, with -1 for a blank.

    `column` is None for an array. It `is_guessed` if it was taken for its name alone.
    """

    found: Categories
    column: str | None = None
    is_guessed: bool = False

    def refuse_if_patients(self, patients: Patients, source: str) -> None:
        """Refuse a guess that may be the patients, whom it would split and list in reports."""
        n_sites, n_patients = len(self.found.names), len(patients.ids.names)
        if not self.is_guessed or n_sites < MANY_SITES:
            return
        are_known = patients.is_grouping or patients.is_confirmed
        is_doubtful = _may_name_patients(self) and (2 * n_sites > n_patients or not are_known)
        if is_doubtful or n_sites > NEARLY_ALL * n_patients:
            raise InputError(
                f"{source}: the column {self.column!r} is named like a site, but has {n_sites:,} "
                f"values in {len(self.found.codes):,} rows, as patients would. If it holds the "
                f"patients, give {keyword('patient', self.column)}. If it holds their hospitals, "
                f"give {keyword('site', self.column)}. If neither, give "
                f"{keyword('site', NO_COLUMN)}."
            )

    def of_patients(self, patients: Categories, source: str) -> tuple[Categories, list[Note]]:
        """Return each row's site, so that every patient has one, and notes on how that was done.

        A patient's site is the commonest one in its rows, or the first in order where there is a
        tie. The patients who have none make up the site "unknown".
        """
        names, codes, n_patients = self.found.names, self.found.codes, len(patients.names)
        is_stated = codes >= 0
        pairs = patients.codes[is_stated].astype(np.int64) * len(names) + codes[is_stated]
        pairs, counts = np.unique(pairs, return_counts=True)
        pairs = pairs[np.lexsort((-pairs, counts))]
        own = np.full(n_patients, -1)
        own[pairs // len(names)] = pairs % len(names)

        texts = [f"The column {self.column!r} was taken for the site."] if self.column else []
        moved = np.flatnonzero(np.bincount(pairs // len(names)) > 1)
        if len(moved) > max(MOST_MOVED * n_patients, 1):
            raise InputError(
                f"{source}: {len(moved):,} of the {n_patients:,} patients are at more than one "
                f"site ({listing((patients.names[it] for it in moved), 3)}). If each site numbers "
                "its own patients, put the site into their IDs. If they are the same people, give "
                f"{keyword('site', NO_COLUMN) if self.column else 'no `sites`'}."
            )
        if len(moved):
            texts.append(
                f"Patients at several sites were put at their commonest one: {len(moved):,}."
            )
        if n_unknown := int(np.count_nonzero(own < 0)):
            texts.append(
                f"The site {UNKNOWN!r} stands for {counted(n_unknown, 'patient')} with none."
            )
            names = names if UNKNOWN in names else (*names, UNKNOWN)
            own[own < 0] = names.index(UNKNOWN)
        used, own = np.unique(own, return_inverse=True)
        notes = [Note.public(text, NoteKind.SITES) for text in texts]
        sites = Categories(tuple(names[code] for code in used), own[patients.codes])
        return sites, notes + self.found.notes("Sites", NoteKind.SITES)


def given_sites(cells: Column, column: str | None = None) -> Sites | None:
    """Return the sites in a column, or None if it is blank throughout."""
    found = categorise(cells)
    return Sites(found, column) if found.names else None


def find_sites(
    frame: Frame, option: str | None, kinds: Mapping[str, Identifies | None], patient: str | None
) -> Sites | None:
    """Return the sites in the column that the user named, or else in one named like them."""
    if option is not None:
        if is_none(option) and option not in frame.columns:
            return None
        column = frame.require(option)
        return given_sites(frame.texts(column), column)
    named = [name for name, kind in kinds.items() if kind is Identifies.SITE]
    if named and patient is not None:
        named = [name for name in named if name != frame.find(str(patient))]
    found = [it for name in named if (it := given_sites(frame.texts(name), name))]
    found = [it for it in found if not _are_anatomy(it) and not _are_patients(it)]
    for other in found[1:]:
        ours, theirs = found[0].found.codes, other.found.codes
        if not (is_determined(ours, by=theirs) and is_determined(theirs, by=ours)):
            raise InputError(
                f"{frame.source}: the site could be any of {listing(it.column for it in found)}, "
                f"and they disagree. Name one, as in {keyword('site', found[0].column)}, or give "
                f"{keyword('site', NO_COLUMN)}."
            )
    return replace(found[0], is_guessed=True) if found else None


def _are_anatomy(sites: Sites) -> bool:
    """A column that is called just "site" may say where the lesion is."""
    names = sites.found.names
    return 2 * sum(bool(ANATOMY.fullmatch(name)) for name in names) > len(names)


def _may_name_patients(sites: Sites) -> bool:
    return bool(ID_OF_EITHER.fullmatch(words(sites.column or "")))


def _are_patients(sites: Sites) -> bool:
    return _may_name_patients(sites) and 2 * len(sites.found.names) > len(sites.found.codes)
