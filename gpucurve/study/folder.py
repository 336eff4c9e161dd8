"""A study's folder, in which nothing of the user's is lost and no stale file is left."""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gpucurve.errors import InputError
from gpucurve.io.store.atomic import naming, remove_drafts, write_json
from gpucurve.io.store.checkpoint import Checkpoint
from gpucurve.io.store.cohort_file import COHORT
from gpucurve.io.store.destinations import REMEDY, claim_files, claim_stored
from gpucurve.report.file_names import AUDIT_FILE, REPORT_FILE, figure_files
from gpucurve.study.file import STUDY, STUDY_FILE, read_study

COHORT_FILE, SUMMARY_FILE, CURVES_FILE = "cohort.h5", "summary.json", "curves.csv"
LOCK_FILE, WRITTEN_FILE = ".gpucurve.lock", ".gpucurve-files.json"
CHECKPOINT_FOLDER, DRAFT_FOLDER = ".gpucurve-unfinished", ".gpucurve-draft"
HASHED_BYTES = 2**25  # of a file. Only a cohort is ever larger.


def study_files(with_test: bool = True) -> list[str]:
    """Return the names of a study's files, apart from its cohort."""
    return [
        STUDY_FILE,
        SUMMARY_FILE,
        CURVES_FILE,
        REPORT_FILE,
        AUDIT_FILE,
        *figure_files(with_test),
    ]


class StudyFolder:
    """A folder whose lock this run holds or, with `overwrite`, will take when it is ready to.

    The folder keeps a hash of each file as gpucurve wrote it, which tells those files from any that
    the user has added or edited.
    """

    def __init__(self, path: Path, overwrite: bool, locks: ExitStack) -> None:
        self.path, self._overwrite, self._locks = path, overwrite, locks
        self._lock: os.stat_result | None = None
        self._names: Collection[str] = ()
        self._kept: set[str] = set()
        self.checkpoint = Checkpoint(path / CHECKPOINT_FOLDER, self.check_held)
        if not self._acquire() and not overwrite:
            raise InputError(f"Another run is writing to {path}. {REMEDY}")

    def check_held(self) -> None:
        if self._lock and not self._is_held():
            raise InputError(f"Another run has taken over {self.path}. Choose another folder.")

    def claim(self, fingerprint: str, names: Collection[str], reads_cohort: bool = False) -> None:
        """Refuse the folder if it holds other work, or if writing `names` would lose an edit."""
        owners, study = self.checkpoint.earlier_owners(), self.path / STUDY_FILE
        if study.exists():
            with suppress(*[InputError] if self._overwrite else []):
                owners.add(read_study(study)[0].fingerprint)
        if owners - {fingerprint} and not self._overwrite:
            raise InputError(f"{self.path} holds another study, finished or not. {REMEDY}")
        self._names = names
        if reads_cohort or owners <= {fingerprint}:
            self._kept = {COHORT_FILE, AUDIT_FILE} if owners == {fingerprint} else {COHORT_FILE}
        self._check_replaceable()
        while not self._lock:  # the other run sees that its lock is gone before its next write
            (self.path / LOCK_FILE).unlink(missing_ok=True)
            self._acquire()
        self.checkpoint.owner = fingerprint

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield a folder to write the new files in, and then swap them for all the old ones.

        The old files go before the first new one comes, so a kill never leaves a mixture.
        """
        self.check_held()
        shutil.rmtree(drafts := self.path / DRAFT_FOLDER, ignore_errors=True)
        drafts.mkdir()
        try:
            with naming(self.path):
                yield drafts
            self.check_held()
            self._check_replaceable()  # a file may have been edited while the study ran
            self._swap(drafts)
        finally:
            shutil.rmtree(drafts, ignore_errors=True)
        self.checkpoint.clear()
        remove_drafts(self.path, WRITTEN_FILE)

    def _swap(self, drafts: Path) -> None:
        new = {it.relative_to(drafts).as_posix(): _hash(it) for it in drafts.rglob("*.*")}
        ours = self._unchanged()
        if not (self.path / WRITTEN_FILE).exists() and STUDY.matches(self.path / STUDY_FILE):
            ours = dict.fromkeys(study_files(), "")  # gpucurve 0.1 kept no hashes
        edited = [name for name in self._written() if self._overwrite and name != COHORT_FILE]
        kept = {name: it for name, it in ours.items() if name in self._kept and name not in new}
        for name in sorted({*ours, *edited, *new} - {*kept}, key=STUDY_FILE.__eq__):
            (self.path / name).unlink(missing_ok=True)
        write_json(kept | new, self.path / WRITTEN_FILE)
        for name in sorted(new, key=STUDY_FILE.__ne__):
            (self.path / name).parent.mkdir(exist_ok=True)
            (drafts / name).replace(self.path / name)

    def _check_replaceable(self) -> None:
        ours = self._unchanged()
        for name in self._names:
            if name == COHORT_FILE:
                claim_stored(self.path / name, COHORT, self._overwrite or name in ours)
            elif name not in ours and not self._overwrite and (self.path / name).exists():
                raise InputError(
                    f"{self.path / name} is not as gpucurve wrote it, and would be replaced. Move "
                    f"it. {REMEDY.replace('Choose', 'Or choose')}"
                )

    def _unchanged(self) -> dict[str, str]:
        return {name: it for name, it in self._written().items() if _hash(self.path / name) == it}

    def _written(self) -> dict[str, str]:
        with suppress(OSError, ValueError, AttributeError):
            hashes = json.loads((self.path / WRITTEN_FILE).read_bytes())
            return {
                name: it for name, it in hashes.items() if name in (*study_files(), COHORT_FILE)
            }
        return {}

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


@contextmanager
def study_folder(path: Path, overwrite: bool) -> Iterator[StudyFolder]:
    """Make and lock a folder. One that never held a study must have no file under our names."""
    claim_files(path, [], overwrite)
    foreign = [name for name in study_files() if (path / name).exists()]
    if foreign and not ((path / WRITTEN_FILE).exists() or STUDY.matches(path / STUDY_FILE)):
        raise InputError(
            f"{path / foreign[0]} is not part of a whole study, and would be replaced. Move it, "
            "or choose another folder."
        )
    with ExitStack() as locks:
        yield StudyFolder(path, overwrite, locks)


def _hash(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return f"{path.stat().st_size}:{hashlib.sha256(file.read(HASHED_BYTES)).hexdigest()}"
