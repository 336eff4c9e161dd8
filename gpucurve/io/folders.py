"""Claim output files and folders, so that no other work is replaced or written over."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpucurve.errors import InputError
from gpucurve.io.atomic import remove_drafts
from gpucurve.io.cohort import check_destination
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
    """A folder that this run holds the lock of."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        self.path, self._overwrite = path, overwrite
        self._lock = (path / LOCK_FILE).stat()
        self.journal = Journal(path / JOURNAL_FOLDER, self.check_held)

    @property
    def is_held(self) -> bool:
        lock = self.path / LOCK_FILE
        return lock.exists() and os.path.samestat(lock.stat(), self._lock)

    def check_held(self) -> None:
        if not self.is_held:
            raise InputError(f"Another run has taken over {self.path}. Choose another folder.")

    def claim(self, fingerprint: str, with_cohort: bool = False) -> None:
        """Refuse the folder if it holds other work. Even `overwrite` replaces only our files."""
        owners, study = self.journal.earlier_owners(), self.path / STUDY_FILE
        if study.exists() and not (self._overwrite and STUDY.matches(study)):
            owners.add(read_study(study).fingerprint)
        if owners - {fingerprint} and not self._overwrite:
            raise InputError(f"{self.path} holds another study, finished or not. {REMEDY}")
        if with_cohort:
            check_destination(self.path / COHORT_FILE)
            claim_files(self.path, [COHORT_FILE], self._overwrite or bool(owners))
        self.journal.owner = fingerprint

    def tidy(self) -> None:
        """Remove what interrupted runs left."""
        self.journal.clear()
        for name in (*STUDY_FILES, COHORT_FILE):
            remove_drafts(self.path, name)


@contextmanager
def study_folder(path: Path, overwrite: bool) -> Iterator[StudyFolder]:
    """Lock a folder. With `overwrite`, a run that holds it stops before its next write."""
    import filelock

    make_folder(path)
    # study.h5 is written first, so where it is not, no file of these names is ours.
    foreign = [name for name in STUDY_FILES if (path / name).exists()]
    if foreign and not STUDY.matches(path / STUDY_FILE):
        raise InputError(
            f"{path / foreign[0]} is not part of a whole study, and would be replaced. Move it, "
            "or choose another folder."
        )
    if overwrite:
        (path / LOCK_FILE).unlink(missing_ok=True)
    try:
        held = filelock.FileLock(path / LOCK_FILE).acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(f"Another run is writing to {path}. {REMEDY}") from error
    with held:
        folder = StudyFolder(path, overwrite)
        try:
            yield folder
        finally:
            with suppress(PermissionError):  # Windows deletes no file that is open
                if folder.is_held:
                    (path / LOCK_FILE).unlink()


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
