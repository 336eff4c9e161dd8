"""Check where output is to go before the work starts, so that nothing else is replaced."""

import os
from collections.abc import Iterable
from pathlib import Path

from gpucurve.errors import InputError
from gpucurve.io.store.hdf5 import Format

REMEDY = "Choose another folder, or give `overwrite=True`."


def claim_files(folder: Path, names: Iterable[str], may_replace: bool) -> None:
    """Make a folder, and refuse one that cannot take these files."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder} cannot be written to. Choose another folder.")
    for name in names:
        if not may_replace and (folder / name).exists():
            raise InputError(f"{folder / name} is from other work, and would be replaced. {REMEDY}")


def claim_stored(path: Path, format: Format, may_replace: bool) -> None:
    """Claim the name of an HDF5 file. A file of any other format is never replaced."""
    if path.exists() and not format.matches(path):
        raise InputError(
            f"{path} exists and is not a {format.kind} file. Give a new name, ending in .h5."
        )
    claim_files(path.parent, [path.name], may_replace)
