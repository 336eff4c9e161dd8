"""Write a file so that it is either whole or absent."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a new name beside `path` to write to, and rename it to `path` on success."""
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:12]}-{path.name}")
    try:
        with naming(path):
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Let an error, such as a full disk, name the path that the user knows of and not a draft."""
    try:
        yield
    except OSError as error:
        if error.errno:
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise


def remove_drafts(folder: Path, pattern: str) -> None:
    """Delete what killed processes left of the files that match a pattern."""
    for draft in folder.glob(f".draft-{'[0-9a-f]' * 12}-{pattern}"):
        draft.unlink(missing_ok=True)


def write_json(values: Mapping[str, Any], path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(values, indent=2, allow_nan=False) + "\n")
