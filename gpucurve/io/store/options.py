"""The options that say where a result is saved."""

import os
from dataclasses import dataclass
from pathlib import Path

from gpucurve.errors import InputError
from gpucurve.options.fields import Options, option


def as_path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"`{name}` must be a path, not {value!r}.")
    return Path(value)


@dataclass(frozen=True, kw_only=True)
class OutputOptions(Options):
    output: Path | None = option(None, "Where to save the result.", metavar="PATH", check=as_path)
    overwrite: bool = option(False, "Replace an earlier result that is there.")
