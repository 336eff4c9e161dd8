"""Recognise a model's training rows without keeping them, so that none is taken for a test row."""

import hashlib
from typing import NamedTuple

import numpy as np


class Fingerprints(NamedTuple):
    """Eight bytes of a salted BLAKE2 hash of each row's features, in single precision.

    The salt is itself a hash of all the rows. So training twice gives the same file, while two
    models cannot be searched for the patients that they share.

    Examples
    --------
    >>> Fingerprints.of(np.array([[1.5, np.nan]])).match(np.array([[1.5, np.nan], [1.5, 0]]))
    array([ True, False])
    """

    salt: np.ndarray
    hashes: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Fingerprints":
        salt = hashlib.blake2b(_canonical(rows).data, digest_size=16).digest()
        return cls(np.frombuffer(salt, np.uint8), np.unique(_hashes(rows, salt)))

    def match(self, rows: np.ndarray) -> np.ndarray:
        return np.isin(_hashes(rows, self.salt.tobytes()), self.hashes)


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
