"""Tell whether two runs have the same classifiers, users' own estimators included."""

import hashlib
import io
import pickle
import re
import sys
from collections.abc import Sequence
from types import FunctionType
from typing import Any, NamedTuple

from gpucurve.classifiers.spec import Classifier


class Identity(NamedTuple):
    """A hash of all the settings, and whether equal hashes guarantee equal fits.

    They do not if an estimator contains the user's own code, which may have been edited.
    """

    digest: str
    is_sure: bool


class _ByName(pickle.Pickler):
    """Writes classes and functions as their names. What it writes is hashed, and never loaded."""

    is_installed = True

    def persistent_id(self, value: Any) -> str | None:
        if not isinstance(value, type | FunctionType):
            return None
        package = value.__module__.partition(".")[0]
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        is_library = package in sys.stdlib_module_names or re.search("(site|dist)-packages", file)
        self.is_installed &= bool(is_library) and package != "__main__"
        return f"{value.__module__}.{value.__qualname__}"


def identify(classifiers: Sequence[Classifier]) -> Identity:
    pickler = _ByName(content := io.BytesIO(), protocol=5)
    pickler.fast = True  # no memo, which depends on whether equal objects are the same object
    for one in classifiers:
        try:
            pickler.dump((one.name, one.kind, dict(one.settings), one.estimator))
        except (TypeError, ValueError, RecursionError, pickle.PicklingError):
            content.write(re.sub(r" at 0x\w+", "", repr(one)).encode())
            pickler.is_installed = False
    return Identity(hashlib.sha256(content.getvalue()).hexdigest(), pickler.is_installed)
