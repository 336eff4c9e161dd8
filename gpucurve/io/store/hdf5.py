"""What all our HDF5 files share: a named format, a version, and a write that is all or nothing."""

import io
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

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
        """Yield a file in memory, then write its bytes: HDF5 crashes if a disk fills under it."""
        with _uninterrupted(), h5py.File(content := io.BytesIO(), "w") as file:
            file.attrs["format"] = self.name
            file.attrs["format_version"] = self.version
            file.attrs["gpucurve_version"] = gpucurve.__version__
            yield file
        with replacing(path) as draft:
            draft.write_bytes(content.getvalue())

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


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C, which h5py would swallow if it struck in one of its callbacks."""
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and callable(signal.getsignal(signal.SIGINT))):
        yield
        return
    caught: list[int] = []
    before = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if caught:
            signal.raise_signal(signal.SIGINT)
