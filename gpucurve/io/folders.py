"""Claim output files and folders, so that no other work is replaced or written over."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from gpucurve.dataset import Dataset
from gpucurve.errors import InputError
from gpucurve.io.atomic import remove_drafts
from gpucurve.io.cohort import check_destination, read_cohort
from gpucurve.io.journal import Journal
from gpucurve.io.study_file import STUDY, read_study

STUDY_FILE, COHORT_FILE = "study.h5", "cohort.h5"
SUMMARY_FILE, CURVES_FILE, REPORT_FILE = "summary.json", "curves.csv", "report.html"
FIGURES, FIGURE_SUFFIXES = ("curves", "significance", "measures", "embedding"), (".png", ".svg")
STUDY_FILES = (
    *(STUDY_FILE, SUMMARY_FILE, CURVES_FILE, REPORT_FILE),
    *(figure + suffix for figure in FIGURES for suffix in FIGURE_SUFFIXES),
)
LOCK_FILE, JOURNAL_FOLDER = ".gpucurve.lock", ".gpucurve-unfinished"
REMEDY = "Choose another folder, or give --overwrite (overwrite=True in Python)."


class StudyFolder:
    """A folder whose lock this run holds or, with `overwrite`, will take when it is ready to."""

    def __init__(self, path: Path, overwrite: bool, locks: ExitStack) -> None:
        self.path, self._overwrite, self._locks = path, overwrite, locks
        self._lock: os.stat_result | None = None
        self.journal = Journal(path / JOURNAL_FOLDER, self.check_held)
        if not self._acquire() and not overwrite:
            raise InputError(f"Another run is writing to {path}. {REMEDY}")

    def check_held(self) -> None:
        if self._lock and not self._is_held():
            raise InputError(f"Another run has taken over {self.path}. Choose another folder.")

    def claim(self, fingerprint: str, cohort: Dataset | None = None) -> None:
        """Refuse the folder if it holds other work. Even `overwrite` replaces only our files."""
        owners, study = self.journal.earlier_owners(), self.path / STUDY_FILE
        if study.exists() and not (self._overwrite and STUDY.matches(study)):
            owners.add(read_study(study).fingerprint)
        if owners - {fingerprint} and not self._overwrite:
            raise InputError(f"{self.path} holds another study, finished or not. {REMEDY}")
        if cohort and (path := check_destination(self.path / COHORT_FILE)).exists():
            may_replace = self._overwrite or _is_saved(cohort, path)
            claim_files(self.path, [COHORT_FILE], may_replace)
        while not self._lock:  # the other run sees that its lock is gone before its next write
            (self.path / LOCK_FILE).unlink(missing_ok=True)
            self._acquire()
        self.journal.owner = fingerprint

    def tidy(self) -> None:
        """Remove what interrupted runs left."""
        self.journal.clear()
        for name in (*STUDY_FILES, COHORT_FILE):
            remove_drafts(self.path, name)

    def _acquire(self) -> bool:
        import filelock

        try:
            self._locks.enter_context(filelock.FileLock(self.path / LOCK_FILE, blocking=False))
        except filelock.Timeout:
            return False
        self._lock = (self.path / LOCK_FILE).stat()
        self._locks.callback(self._remove_lock)
        return True

    def _is_held(self) -> bool:
        path = self.path / LOCK_FILE
        return bool(self._lock and path.exists() and os.path.samestat(path.stat(), self._lock))

    def _remove_lock(self) -> None:
        with suppress(PermissionError):  # Windows deletes no file that is open
            if self._is_held():
                (self.path / LOCK_FILE).unlink()


def _is_saved(cohort: Dataset, path: Path) -> bool:
    saved = read_cohort(path)
    return np.array_equal(saved.features, cohort.features, equal_nan=True)


@contextmanager
def study_folder(path: Path, overwrite: bool) -> Iterator[StudyFolder]:
    """Make and lock a folder, unless it has files of the user's under our names."""
    make_folder(path)
    # study.h5 is written first, so where it is not, no file of these names is ours.
    foreign = [name for name in STUDY_FILES if (path / name).exists()]
    if foreign and not STUDY.matches(path / STUDY_FILE):
        raise InputError(
            f"{path / foreign[0]} is not part of a whole study, and would be replaced. Move it, "
            "or choose another folder."
        )
    with ExitStack() as locks:
        yield StudyFolder(path, overwrite, locks)


def claim_files(folder: Path, names: Iterable[str], may_replace: bool) -> None:
    """Make a folder, and refuse one that cannot take these files."""
    make_folder(folder)
    for name in names:
        if not may_replace and (folder / name).exists():
            raise InputError(f"{folder / name} is from other work, and would be replaced. {REMEDY}")


def make_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder} cannot be written to. Choose another folder.")
