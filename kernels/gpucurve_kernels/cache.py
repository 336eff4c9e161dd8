"""The folder that keeps compiled GPU kernels and measurements of this machine between runs."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path


def cache_folder() -> Path:
    """Return ``gpucurve`` in ``NUMBA_CACHE_DIR`` or, by default, in the user's cache folder."""
    chosen = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    return Path(chosen or os.path.expanduser("~/.cache"), "gpucurve")  # noqa: PTH111


def recall(name: str) -> bytes | None:
    """Return what was kept under a name, or None."""
    try:
        return (cache_folder() / name).read_bytes()
    except OSError:
        return None


def keep(name: str, content: bytes) -> None:
    """Keep bytes under a name if the folder can be written to. No reader sees a part of them."""
    with suppress(OSError):
        (folder := cache_folder()).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            (draft := Path(staging, name)).write_bytes(content)
            draft.replace(folder / name)
