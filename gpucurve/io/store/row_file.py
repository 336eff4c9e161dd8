"""Gather the rows of a matrix, in memory while it is small and in a temporary file after that."""

import contextlib
import mmap
import tempfile
from pathlib import Path
from typing import IO

import numpy as np

from gpucurve.data.stored_rows import read_rows
from gpucurve.io.store.atomic import naming

MOST_HELD_BYTES = 2**28
RUN_BYTES = 2**24


class RowFile:
    """Rows of single precision. The file has no name, so that not even a kill leaves it behind."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder or Path(tempfile.gettempdir())
        self._held: list[np.ndarray] = []
        self._file: IO[bytes] | None = None
        self._n_rows = self._n_columns = 0

    def append(self, rows: np.ndarray) -> None:
        self._held.append(np.ascontiguousarray(rows, np.float32))
        self._n_rows, self._n_columns = self._n_rows + len(rows), rows.shape[1]
        if 4 * self._n_rows * self._n_columns > MOST_HELD_BYTES:
            with naming(self._folder):
                self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
                while self._held:
                    self._file.write(self._held.pop(0).data)
                self._file.flush()

    def matrix(self) -> np.ndarray:
        """Return all the rows. If they are in the file, the array is mapped from it."""
        if self._file is None:
            return np.concatenate(self._held)
        mapped = mmap.mmap(self._file.fileno(), 0)
        return np.ndarray((self._n_rows, self._n_columns), np.float32, mapped)

    def close(self) -> None:
        """Let go of the rows. An array that `matrix` returned stays valid."""
        self._held.clear()
        if self._file:
            with contextlib.suppress(OSError):  # The disk is full, which has been reported.
                self._file.close()


def with_columns(features: np.ndarray, added: np.ndarray, folder: Path | None) -> np.ndarray:
    """Return a matrix of any size with further columns."""
    step = max(RUN_BYTES // features[0].nbytes, 1)
    with contextlib.closing(RowFile(folder)) as joined:
        for run in (slice(start, start + step) for start in range(0, len(features), step)):
            joined.append(np.hstack([read_rows(features, run), added[run]]))
        return joined.matrix()
