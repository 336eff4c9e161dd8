"""Check that a labelled cohort is a fair test of a model: the same task, and other patients."""

import math

import numpy as np
from scipy.special import bdtrc

from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError, counted, keyword, listing
from gpucurve.features.origin import MEASURING_SETTINGS
from gpucurve.io.tables.categories import normalise_value
from gpucurve.models.fingerprints import IDS_A_MATCH, Fingerprints
from gpucurve.models.model import Model

BEYOND_CHANCE = 0.002
FEWEST_COMPARED, MOST_COMPARED = 20, 200  # rows, to tell how finely they are measured
OTHERWISE = f"If they are other patients, give {keyword('new_patients', True)}."


def labels_for(model: Model, cohort: Dataset) -> np.ndarray:
    """Return each row's place among the model's classes."""
    places = {normalise_value(name): place for place, name in enumerate(model.class_names)}
    own = np.array([places.get(normalise_value(name), -1) for name in cohort.class_names])
    if unknown := [cohort.class_names[it] for it in np.unique(cohort.labels) if own[it] < 0]:
        raise InputError(
            f"The cohort has the classes {listing(unknown)}, and the model knows only "
            f"{listing(model.class_names)}. Label it as the training set was labelled."
        )
    return own[cohort.labels]


def check_measured_alike(model: Model, cohort: Dataset) -> None:
    """Refuse a cohort whose features have the model's names, but do not mean the same."""
    compared = ("unit", "encoder_digest", "has_lesions", *MEASURING_SETTINGS)
    for name in sorted(compared & model.settings.keys() & cohort.settings.keys()):
        own, wanted = cohort.settings[name], model.settings[name]
        are_numbers = isinstance(own, float) and isinstance(wanted, float)
        if not (math.isclose(own, wanted, rel_tol=0.01) if are_numbers else own == wanted):
            what = "use of lesions" if name == "has_lesions" else name.replace("_", " ")
            raise InputError(
                f"The cohort was extracted with {own!r} for its {what}, and the "
                f"model's with {wanted!r}. Give its manifest, and it will be measured as the "
                "model's was."
            )


def check_other_patients(
    known: Fingerprints, rows: np.ndarray, cohort: Dataset, are_new: bool
) -> None:
    """Refuse a cohort that shares rows or IDs with the training set. `are_new` settles a doubt."""
    patients, p_value, others_repeat = _shared_rows(known, rows, cohort.patient_index)
    # Uniform parts of images are equal too, however finely they are measured.
    is_doubtful = not others_repeat or (cohort.coordinates is None and _are_finely_measured(rows))
    if len(patients) and (p_value < BEYOND_CHANCE or (is_doubtful and not are_new)):
        names = listing((cohort.patient_names[it] for it in patients), 3)
        remedy = "" if p_value < BEYOND_CHANCE else f" {OTHERWISE}"
        raise InputError(
            f"The cohort shares rows with the model's training set, in "
            f"{counted(len(patients), 'patient')}: {names}. Leave them out, because a model does "
            f"too well on its own training patients.{remedy}"
        )
    if are_new or not (cohort.has_patient_ids and known.ids.size):
        return
    ids = [cohort.patient_names[it] for it in np.unique(cohort.patient_index)]
    matched = [name for name, is_in in zip(ids, known.match_ids(ids), strict=True) if is_in]
    if matched and bdtrc(len(matched) - 1, len(ids), 1 / IDS_A_MATCH) < BEYOND_CHANCE:
        raise InputError(
            f"{len(matched):,} of the cohort's {len(ids):,} patient IDs seem to be in the model's "
            f"training set: {listing(matched, 3)}. Leave them out. {OTHERWISE}"
        )


def _shared_rows(
    known: Fingerprints, rows: np.ndarray, patients: np.ndarray
) -> tuple[np.ndarray, float, bool]:
    """Return the patients who have a training row, and the chance of that being a coincidence.

    Discrete features repeat between patients anyway. Of the rows that exactly two patients have,
    a known share would then span both sets. The last value says whether any such row does not.
    """
    hashes, owners = known.by_patient(rows, patients)
    values, places, n_owners = np.unique(
        np.concatenate([known.hashes, hashes]), return_inverse=True, return_counts=True
    )
    own = places[len(known.hashes) :]
    spans = (n_owners[own] == 2) & np.isin(values[own], known.hashes)
    n_pairs, n_spanning = int((n_owners == 2).sum()), int(spans.sum())
    usual = 2 * len(known.hashes) * len(hashes) / (len(places) * (len(places) - 1))
    p_value = float(bdtrc(n_spanning - 1, n_pairs, usual)) if n_spanning else 1
    return np.unique(owners[spans]), p_value, n_spanning < n_pairs


def _are_finely_measured(rows: np.ndarray) -> bool:
    """Whether two features each tell nearly all rows apart, so that no two agree by chance."""
    distinct = np.unique(np.nan_to_num(rows[:MOST_COMPARED]), axis=0)
    n_values = 1 + np.count_nonzero(np.diff(np.sort(distinct, axis=0), axis=0), axis=0)
    return bool(np.count_nonzero(n_values >= 0.9 * max(len(distinct), FEWEST_COMPARED)) >= 2)
