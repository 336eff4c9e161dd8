"""The table of a seam's kinds: its metrics, classifiers, protocols or units."""

import importlib
import pkgutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from gpucurve.errors import InputError, suggest


class Kinds[Kind](Mapping[str, Kind]):
    """Finds the kinds that the modules of a package declare with `add`.

    Looking up an unknown name is an `InputError`, so it can never be taken for another kind.
    The modules are imported on first use.

    Parameters
    ----------
    noun : str
        What one kind is called in messages.
    package : str
    first : sequence of str
        The names to list before the others.
    in_each_folder : str, optional
        If given, kinds are declared only in the module of this name in each of the package's
        folders, and nothing else is imported.
    """

    def __init__(
        self, noun: str, package: str, first: Sequence[str] = (), in_each_folder: str | None = None
    ) -> None:
        self._noun, self._package, self._first = noun, package, first
        self._in_each_folder = in_each_folder
        self._kinds: dict[str, Kind] = {}
        self._is_complete, self._lock = False, threading.RLock()

    def add[Class: type](self, kind: Class) -> Class:
        """Decorate a class that has a `name`, to put an instance of it in the table."""
        instance: Any = kind()
        self._kinds[instance.name] = instance
        return kind

    def __getitem__(self, name: str) -> Kind:
        if name not in self:
            raise InputError(f"There is no {self._noun} {name!r}. {suggest(str(name), self)}")
        return self._kinds[name]

    def __contains__(self, name: object) -> bool:
        return name in self._all()

    def __iter__(self) -> Iterator[str]:
        return iter([*self._first, *sorted(set(self._all()) - set(self._first))])

    def __len__(self) -> int:
        return len(self._all())

    def _all(self) -> dict[str, Kind]:
        with self._lock:
            if not self._is_complete:
                folder = importlib.import_module(self._package).__path__
                for module in pkgutil.iter_modules(folder, f"{self._package}."):
                    if self._in_each_folder is None:
                        importlib.import_module(module.name)
                    elif module.ispkg and find_spec(own := f"{module.name}.{self._in_each_folder}"):
                        importlib.import_module(own)
                self._is_complete = True
        return self._kinds
