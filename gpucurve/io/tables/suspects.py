"""List what would join rows that are taken for different patients."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from gpucurve.io.tables.categories import Categories, categorise, is_determined
from gpucurve.io.tables.frame import Frame, Texts
from gpucurve.io.tables.id_forms import are_hashes, forms_of
from gpucurve.io.tables.id_parts import FEWEST_PATIENTS, name_parts
from gpucurve.io.tables.identifiers import DATE, Identifies

MOST_NAMES = 2000  # of a column, in which a shared part is looked for
# A column with fewer different codes, or numbers in scattered rows, holds categories or a score.
FEWEST_CODES, FEWEST_NUMBERS = 10, 20
# A numbered word, a hash or a path.
CODE = re.compile(r"([^\W\d]\S*\d\d|[\da-f]{8})\S*|.*[/\\].*\.[A-Za-z]\w*")


@dataclass(frozen=True, kw_only=True, eq=False)
class Suspect:
    """A column, or the part of it that a `pattern` cuts out, which could be the patient.

    Attributes
    ----------
    codes : ndarray of int, (n_rows,)
        The patient that each row would have, or -1.
    is_likely : bool
        Whether the names are evidence enough, whatever the features show.
    """

    column: str
    codes: np.ndarray
    evidence: str
    is_likely: bool
    pattern: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Suspects:
    """The `columns` that are in doubt, with what their names say that they identify.

    `labels` and `sites` have a code for each row. What only repeats them is no suspect.
    """

    frame: Frame
    columns: Mapping[str, Identifies | None]
    labels: np.ndarray | None = None
    sites: np.ndarray | None = None

    def joining(
        self, patients: Categories, own: str | None, *, only_likely: bool
    ) -> Iterator[Suspect]:
        """Yield the suspects that join some of the `patients`, who are from the column `own`."""
        for column in self.columns:
            for suspect in self._of_column(
                column, patients if column == own else None, only_likely
            ):
                is_known = suspect.codes >= 0
                codes = suspect.codes[is_known]
                others = (it[is_known] for it in (self.labels, self.sites) if it is not None)
                if (
                    (suspect.is_likely or not only_likely)
                    and not is_determined(patients.codes[is_known], by=codes)
                    and not any(is_determined(codes, by=other) for other in others)
                ):
                    yield suspect

    def _of_column(
        self, column: str, own: Categories | None, only_likely: bool
    ) -> Iterator[Suspect]:
        kind, cells = self.columns[column], self.frame.columns[column]
        is_number = kind is None and not isinstance(cells, Texts)
        is_blocks = is_number and self._is_in_blocks(np.asarray(cells))
        if is_number and only_likely and not is_blocks:
            return
        found = own or categorise(cells, are_ids=True)
        n_values, n_rows = len(found.names), self.frame.n_rows
        fewest = {None: FEWEST_PATIENTS, Identifies.PATIENT: 2}.get(kind, 3)
        if n_values < fewest or (kind is not Identifies.PATIENT and DATE.fullmatch(found.names[0])):
            return
        are_ids = kind is not None or all(map(CODE.fullmatch, found.names[:MOST_NAMES]))
        is_many = max(FEWEST_NUMBERS, n_rows / 20) <= n_values <= n_rows / 2
        if found.repeats and not own and (not is_number or is_blocks or is_many):
            yield Suspect(
                column=column,
                codes=found.codes,
                evidence=f"the column {column!r} repeats as patients would, with {n_values:,} "
                f"values in {n_rows:,} rows.",
                is_likely=kind is not None
                or is_blocks
                or (are_ids and n_values >= max(FEWEST_CODES, n_rows / 20)),
            )
        if not is_number and (are_ids or not only_likely) and (kind or 2 * n_values > n_rows):
            for suspect in self._of_parts(column, found, are_ids):
                yield suspect
                if only_likely and suspect.is_likely:
                    return

    def _of_parts(self, column: str, found: Categories, are_ids: bool) -> Iterator[Suspect]:
        names = found.names[:MOST_NAMES]
        forms = forms_of(names)
        # IDs that differ in one number alone, as K-107 and K-23 do, have no parts. Nor has a hash.
        if (len(forms) == 1 and forms.pop().count(b"0") == 1) or are_hashes(found.names):
            return
        rows = np.zeros(len(found.names) + 1, np.intp)
        rows[found.codes] = np.arange(self.frame.n_rows)
        others = (it if it is None else it[rows[: len(names)]] for it in (self.labels, self.sites))
        for part in name_parts(names, *others):
            groups = np.pad(
                part.groups.codes, (0, len(found.names) + 1 - len(names)), constant_values=-1
            )
            commonest = np.bincount(part.groups.codes).argmax()
            examples = (repr(names[at]) for at in np.flatnonzero(groups == commonest)[:2])
            yield Suspect(
                column=column,
                codes=groups[found.codes],
                evidence=f"in the column {column!r}, {' and '.join(examples)} share "
                f"{part.groups.names[commonest]!r}. That part makes {len(part.groups.names):,} "
                f"patients of the {len(names):,} IDs.",
                is_likely=part.is_likely and are_ids,
                pattern=part.pattern,
            )

    def _is_in_blocks(self, numbers: np.ndarray) -> bool:
        """Whether each number fills one block of rows, and not just because the rows are sorted."""
        starts = np.flatnonzero(numbers[1:] != numbers[:-1]) + 1
        if not self.frame.named or not FEWEST_PATIENTS <= len(starts) + 1 <= len(numbers) / 2:
            return False
        if len(np.unique(numbers[[0, *starts]])) <= len(starts):
            return False
        if np.ptp(np.diff([0, *starts, len(numbers)])) == 0:
            return True
        changes = (
            np.flatnonzero(np.diff(self.labels)) + 1 if self.labels is not None else starts[:0]
        )
        return len(changes) >= 5 and bool(np.isin(changes, starts).all())
