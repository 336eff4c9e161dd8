"""Recognise a model's training rows without keeping them, so that none is taken for a test row."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpucurve.io.tables.categories import normalise_id

# One ID in this many matches by chance. That hides the patients among millions of possible IDs,
# though not among a few hundred.
IDS_A_MATCH = 2048


class Fingerprints(NamedTuple):
    """Salted BLAKE2 hashes of a training set.

    The salt is itself a hash of all the rows. So training twice gives the same file, while two
    models cannot be searched for the patients that they share.

    Attributes
    ----------
    hashes : uint64
        Of each row's features in single precision, once for each patient who has that row.
    ids : uint64
        Of each patient's ID, cut very short. It is empty if the patients had no IDs.

    Examples
    --------
    >>> known = Fingerprints.of(np.array([[1.5, np.nan]]), np.array([0]), ["P-01"])
    >>> known.match(np.array([[1.5, np.nan], [1.5, 0]])), known.match_ids(["p1", "p2"])
    (array([ True, False]), array([ True, False]))
    """

    salt: np.ndarray
    hashes: np.ndarray
    ids: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, patients: np.ndarray, ids: Sequence[str]) -> "Fingerprints":
        salt = np.frombuffer(hashlib.blake2b(_canonical(rows).data, digest_size=16).digest(), "u1")
        empty = cls(salt, np.zeros(0, np.uint64), np.zeros(len(ids), np.uint64))
        return cls(salt, empty.by_patient(rows, patients)[0], np.sort(empty._short_hashes(ids)))

    def match(self, rows: np.ndarray) -> np.ndarray:
        return np.isin(_hashes(rows, self.salt.tobytes()), self.hashes)

    def match_ids(self, ids: Sequence[str]) -> np.ndarray:
        return np.isin(self._short_hashes(ids), self.ids)

    def by_patient(self, rows: np.ndarray, patients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the hashes of each patient's distinct rows, in order, and the patient of each."""
        pairs = np.stack([_hashes(rows, self.salt.tobytes()), patients.astype(np.uint64)], axis=1)
        hashes, owners = np.unique(pairs, axis=0).T
        return hashes, owners.astype(np.intp)

    def _short_hashes(self, ids: Sequence[str]) -> np.ndarray:
        each = (
            hashlib.blake2b(normalise_id(it).encode(), digest_size=8, salt=self.salt.tobytes())
            for it in ids
        )
        whole = np.frombuffer(b"".join(it.digest() for it in each), "<u8")
        return whole % np.uint64(IDS_A_MATCH * max(len(self.ids), 1))


def _canonical(rows: np.ndarray) -> np.ndarray:
    """Give every missing value the same bytes, and -0.0 those of 0.0."""
    with np.errstate(over="ignore"):
        values = np.asarray(rows, np.float32) + np.float32(0)
    return np.ascontiguousarray(np.where(np.isfinite(values), values, np.inf), "<f4")


def _hashes(rows: np.ndarray, salt: bytes) -> np.ndarray:
    each = (
        hashlib.blake2b(row.data, digest_size=8, salt=salt).digest() for row in _canonical(rows)
    )
    return np.frombuffer(b"".join(each), "<u8")
