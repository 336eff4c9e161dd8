"""What all our HDF5 files share: a named format, a version, and a write that is all or nothing."""

import io
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py

import gpucurve
from gpucurve.errors import InputError
from gpucurve.io.store.atomic import replacing
from gpucurve.io.store.heaps import has_whole_heaps


@dataclass(frozen=True)
class Format:
    """One kind of file. `command` is the one that makes it."""

    kind: str
    version: int
    command: str

    @property
    def name(self) -> str:
        return f"gpucurve-{self.kind}"

    def matches(self, path: Path) -> bool:
        try:
            if not has_whole_heaps(path):
                return False
            with h5py.File(path) as file:
                return str(file.attrs.get("format")) == self.name
        except (OSError, RuntimeError, KeyError, ValueError):
            return False

    @contextmanager
    def writing(self, path: Path) -> Iterator[h5py.File]:
        """Yield a file that takes the name `path` once it is whole."""
        with self.writing_in_steps(path) as (file, _):
            yield file

    @contextmanager
    def writing_in_steps(self, path: Path) -> Iterator[tuple[h5py.File, Callable[[], None]]]:
        """Also yield a function to call between steps, which raises on a full disk or Ctrl-C."""
        with replacing(path) as name, _Draft(name, "w+") as draft:
            with _uninterrupted() as allow_interrupt, h5py.File(draft, "w") as file:

                def check() -> None:
                    allow_interrupt()
                    draft.raise_if_failed()

                file.attrs["format"] = self.name
                file.attrs["format_version"] = self.version
                file.attrs["gpucurve_version"] = gpucurve.__version__
                yield file, check
            draft.raise_if_failed()

    @contextmanager
    def reading(self, path: Path) -> Iterator[h5py.File]:
        """Open a file, and turn a foreign, newer or damaged one into an `InputError`."""
        remedy = f"Make one with gpucurve {self.command}."
        if not self.matches(path):
            raise InputError(f"{path} is not a whole {self.kind} file. {remedy}")
        try:
            with h5py.File(path) as file:
                if (version := file.attrs["format_version"]) > self.version:
                    raise InputError(
                        f"{path} has format version {version}, and this gpucurve reads up to "
                        f"{self.version}. Upgrade gpucurve."
                    )
                yield file
        except InputError:
            raise
        except (OSError, RuntimeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged ({error}). {remedy}") from error


class _Draft(io.FileIO):
    """A file on which no write seems to fail, because HDF5 crashes if a disk fills under it.

    What follows a failure is kept in memory, so that HDF5 can read it back and close in good order.
    """

    def __init__(self, path: Path, mode: str) -> None:
        super().__init__(path, mode)
        self._error: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def raise_if_failed(self) -> None:
        if self._error:
            raise self._error

    def write(self, data: Any) -> int:
        start, content, n_written = self.tell(), bytes(data), 0
        with self._noting_failure():
            while not self._error and n_written < len(content):
                n_written += super().write(content[n_written:])
        if self._error:
            self._unwritten.append((start, content))
            self.seek(start + len(content))
        return len(content)

    def readinto(self, buffer: Any) -> int:
        start, view = self.tell(), memoryview(buffer).cast("B")
        n_read = super().readinto(view) or 0
        view[n_read:] = bytes(len(view) - n_read)
        for place, content in self._unwritten:
            low, high = max(place, start), min(place + len(content), start + len(view))
            if low < high:
                view[low - start : high - start] = content[low - place : high - place]
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        with self._noting_failure():
            super().truncate(size)
        return size or 0

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Its traceback would keep a view of HDF5's buffer alive.
            self._error = self._error or OSError(error.errno, error.strerror)


@contextmanager
def _uninterrupted() -> Iterator[Callable[[], None]]:
    """Put off Ctrl-C, which h5py would swallow if it struck in one of its callbacks.

    It takes effect at the end of the block, or when the function that is yielded is called.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and callable(before := signal.getsignal(signal.SIGINT))):
        yield lambda: None
        return
    caught: list[int] = []
    signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield lambda: before(caught.pop(), None) if caught else None
    finally:
        signal.signal(signal.SIGINT, before)
        if caught:
            signal.raise_signal(signal.SIGINT)
