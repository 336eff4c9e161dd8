"""Claim a study's folder, so that no other work is replaced and no two runs write to it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from gpucurve.data.dataset import Dataset
from gpucurve.errors import InputError
from gpucurve.io.store.atomic import remove_drafts
from gpucurve.io.store.checkpoint import Checkpoint
from gpucurve.io.store.cohort_file import COHORT, read_cohort
from gpucurve.io.store.destinations import REMEDY, claim_files, claim_stored
from gpucurve.report.file_names import FIGURE_SUFFIXES, FIGURES, REPORT_FILE
from gpucurve.study.file import STUDY, STUDY_FILE, read_study

COHORT_FILE = "cohort.h5"
SUMMARY_FILE, CURVES_FILE = "summary.json", "curves.csv"
STUDY_FILES = (
    *(STUDY_FILE, SUMMARY_FILE, CURVES_FILE, REPORT_FILE),
    *(figure + suffix for figure in FIGURES for suffix in FIGURE_SUFFIXES),
)
LOCK_FILE, CHECKPOINT_FOLDER = ".gpucurve.lock", ".gpucurve-unfinished"


class StudyFolder:
    """A folder whose lock this run holds or, with `overwrite`, will take when it is ready to."""

    def __init__(self, path: Path, overwrite: bool, locks: ExitStack) -> None:
        self.path, self._overwrite, self._locks = path, overwrite, locks
        self._lock: os.stat_result | None = None
        self.checkpoint = Checkpoint(path / CHECKPOINT_FOLDER, self.check_held)
        if not self._acquire() and not overwrite:
            raise InputError(f"Another run is writing to {path}. {REMEDY}")

    def check_held(self) -> None:
        if self._lock and not self._is_held():
            raise InputError(f"Another run has taken over {self.path}. Choose another folder.")

    def claim(self, fingerprint: str, cohort: Dataset | None = None) -> None:
        """Refuse the folder if it holds other work. Even `overwrite` replaces only our files."""
        owners, study = self.checkpoint.earlier_owners(), self.path / STUDY_FILE
        if study.exists() and not (self._overwrite and STUDY.matches(study)):
            owners.add(read_study(study)[0].fingerprint)
        if owners - {fingerprint} and not self._overwrite:
            raise InputError(f"{self.path} holds another study, finished or not. {REMEDY}")
        if cohort and (path := self.path / COHORT_FILE).exists():
            is_same = COHORT.matches(path) and _is_saved(cohort, path)
            claim_stored(path, COHORT, self._overwrite or is_same)
        while not self._lock:  # the other run sees that its lock is gone before its next write
            (self.path / LOCK_FILE).unlink(missing_ok=True)
            self._acquire()
        self.checkpoint.owner = fingerprint

    def tidy(self) -> None:
        """Remove what interrupted runs left."""
        self.checkpoint.clear()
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
    claim_files(path, [], overwrite)
    # study.h5 is written first, so where it is not, no file of these names is ours.
    foreign = [name for name in STUDY_FILES if (path / name).exists()]
    if foreign and not STUDY.matches(path / STUDY_FILE):
        raise InputError(
            f"{path / foreign[0]} is not part of a whole study, and would be replaced. Move it, "
            "or choose another folder."
        )
    with ExitStack() as locks:
        yield StudyFolder(path, overwrite, locks)
