"""Pair the patients of two studies, neither of which stores a name."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np

from gpucurve.curves.record import Record, Roster
from gpucurve.errors import InputError, listing
from gpucurve.io.tables.categories import normalise_id
from gpucurve.metrics.metric import class_weights


def roster_of(patient_names: Sequence[str], has_ids: bool) -> Roster:
    ids = [normalise_id(name) for name in patient_names]
    order = sorted(range(len(ids)), key=ids.__getitem__)
    digest = hashlib.sha256(json.dumps(sorted(ids)).encode()).hexdigest()
    return Roster(digest=digest, order=order, has_ids=has_ids)


def paired(a: Record, b: Record) -> tuple[list[int], list[int]]:
    """Return an order of each study's patients in which they agree, or refuse the studies."""
    if a.roster is None or b.roster is None:
        raise InputError(
            "A study that gpucurve 0.1 saved does not record which patients it had. Run it again."
        )
    if a.roster.digest != b.roster.digest:
        raise InputError(f"The studies are of different patients: {_how_they_differ(a, b)}")
    if sorted(a.class_names) != sorted(b.class_names):
        raise InputError(
            f"The studies have different classes: {listing(a.class_names)} against "
            f"{listing(b.class_names)}. Give both the same labels."
        )
    own, other = (
        class_weights(it.counts)[order][:, np.argsort(it.class_names)] > 0
        for it, order in ((a, a.roster.order), (b, b.roster.order))
    )
    # A coarse grid can miss a small lesion, so it is enough that a patient's classes overlap.
    if n_unlike := int((own.any(axis=1) & other.any(axis=1) & ~(own & other).any(axis=1)).sum()):
        remedy = (
            "Check the labels."
            if a.roster.has_ids and b.roster.has_ids
            else "Without IDs, rows are paired in order: give both tables a column of patient IDs."
        )
        raise InputError(
            f"The studies are of different patients or labels: {n_unlike:,} of the "
            f"{a.n_patients:,} have another class in the second. {remedy}"
        )
    return a.roster.order, b.roster.order


def _how_they_differ(a: Record, b: Record) -> str:
    if a.n_patients != b.n_patients:
        return (
            f"the first has {a.n_patients:,} and the second {b.n_patients:,}. Run both on the "
            "patients that they share."
        )
    return f"each has {a.n_patients:,}, but their IDs differ. Give both the same column of IDs."
