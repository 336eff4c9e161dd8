"""Forecast a classifier's AUC, Dice or error on more patients from a small annotated pilot."""

import importlib
import pathlib
import re

__version__ = "0.2.0"

# The public names are listed in __init__.pyi, and each is imported on first use.
_STUB = pathlib.Path(__file__).with_suffix(".pyi").read_text()
_HOMES = {name: home for home, name in re.findall(r"from (\S+) import \(?\s*(\w+)", _STUB)}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_HOMES[name], __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
