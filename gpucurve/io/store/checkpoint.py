"""Unfinished work, saved every few seconds so that the same command can take it up again.

An entry is some named arrays, under a key that hashes all that they depend on. It is only ever a
shortcut: one that cannot be read is worked out again.
"""

import contextlib
import functools
import hashlib
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import gpucurve
from gpucurve.errors import InputError
from gpucurve.io.store.atomic import remove_drafts
from gpucurve.io.store.hdf5 import Format

CHECKPOINT = Format("checkpoint", version=1, command="run")
FILES = "[0-9a-f]" * 32 + ".h5"
SECONDS_APART = 2.0
SAVING_SHARE = 0.03  # of the time: a slow disk is written to less often


class Checkpoint:
    """Entries in the files of one folder, which is made on the first save. With none, none is kept.

    Attributes
    ----------
    owner : str
        The study that entries are saved for, if that is known yet.
    """

    def __init__(self, folder: Path | None = None, guard: Callable[[], None] | None = None) -> None:
        self.folder, self.owner, self._guard = folder, "", guard
        self._next_save = time.monotonic() + SECONDS_APART

    def is_due(self) -> bool:
        return self.folder is not None and time.monotonic() >= self._next_save

    def save(self, entries: Mapping[str, Mapping[str, np.ndarray]]) -> None:
        """Write one file. It replaces any whose first entry had the same key."""
        assert self.folder
        start = time.monotonic()
        if self._guard:
            self._guard()
        self.folder.mkdir(exist_ok=True)
        with CHECKPOINT.writing(self.folder / f"{next(iter(entries))}.h5") as file:
            file.attrs["owner"] = self.owner
            for key, arrays in entries.items():
                for name, array in arrays.items():
                    file.create_dataset(f"{key}/{name}", data=array, fletcher32=array.size > 0)
        now = time.monotonic()
        self._next_save = now + max(SECONDS_APART, (now - start) / SAVING_SHARE)

    def __contains__(self, key: str) -> bool:
        return key in self._found

    def entry(self, key: str) -> dict[str, np.ndarray] | None:
        """Return what an earlier run saved under a key."""
        if key in self._found:
            with contextlib.suppress(InputError), CHECKPOINT.reading(self._found[key][0]) as file:
                return {name: array[()] for name, array in file[key].items()}
        return None

    def earlier_owners(self) -> set[str]:
        return {owner for _, owner in self._found.values() if owner}

    def clear(self) -> None:
        """Delete our files, and the folder unless it holds others."""
        if self.folder and self.folder.is_dir():
            remove_drafts(self.folder, FILES)
            for path in self.folder.glob(FILES):
                path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                self.folder.rmdir()

    @functools.cached_property
    def _found(self) -> dict[str, tuple[Path, str]]:
        found: dict[str, tuple[Path, str]] = {}
        for path in self.folder.glob(FILES) if self.folder else ():
            with contextlib.suppress(InputError), CHECKPOINT.reading(path) as file:
                found |= dict.fromkeys(file, (path, str(file.attrs["owner"])))
        return found


def key_of(*causes: Any) -> str:
    """Hash, with this version, values whose `repr` tells all about them."""
    return hashlib.sha256(repr((gpucurve.__version__, causes)).encode()).hexdigest()[:32]
