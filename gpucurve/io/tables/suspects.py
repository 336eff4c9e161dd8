"""List what would join rows that are taken for different patients."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from gpucurve.io.tables.categories import Categories, categorise, is_determined
from gpucurve.io.tables.frame import Frame
from gpucurve.io.tables.id_forms import are_hashes, forms_of
from gpucurve.io.tables.id_parts import FEWEST_PATIENTS, name_parts
from gpucurve.io.tables.identifiers import DATE, Identifies

MOST_NAMES = 2000  # of a column, in which a shared part is looked for
# A column with fewer different codes, or numbers in scattered rows, holds categories or a score.
FEWEST_CODES, FEWEST_NUMBERS = 10, 20
FEWEST_CHANGES = 5  # of the label, for it to show that it goes by blocks of rows
# A numbered word, a hash or a path.
CODE = re.compile(r"([^\W\d]\S*\d\d|[\da-f]{8})\S*|.*[/\\].*\.[A-Za-z]\w*")

# Some columns, each with what its name says that it identifies.
type Kinds = Mapping[str, Identifies | None]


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
    columns: Kinds
    labels: np.ndarray | None = None
    sites: np.ndarray | None = None

    def joining(
        self, patients: Categories, own: str | None, *, only_likely: bool
    ) -> Iterator[Suspect]:
        """Yield the suspects that join some of the `patients`, who are from the column `own`."""
        for column, kind in self.columns.items():
            if kind is None and isinstance(cells := self.frame.columns[column], np.ndarray):
                suspects = self._of_numbers(column, cells, only_likely)
            else:
                suspects = self._of_ids(column, patients if column == own else None, only_likely)
            for suspect in suspects:
                if (suspect.is_likely or not only_likely) and self._joins(suspect, patients):
                    yield suspect

    def _joins(self, suspect: Suspect, patients: Categories) -> bool:
        """Whether a suspect joins some patients, other than by their class or their site."""
        is_known = suspect.codes >= 0
        codes = suspect.codes[is_known]
        others = (it[is_known] for it in (self.labels, self.sites) if it is not None)
        return not is_determined(patients.codes[is_known], by=codes) and not any(
            is_determined(codes, by=other) for other in others
        )

    def _of_numbers(self, column: str, numbers: np.ndarray, only_likely: bool) -> Iterator[Suspect]:
        """Whole numbers under any name are likely IDs in blocks of rows, and possible if many."""
        is_in_blocks = self._is_in_blocks(numbers)
        if only_likely and not is_in_blocks:
            return
        found, n_rows = categorise(numbers, are_ids=True), len(numbers)
        are_many = max(FEWEST_NUMBERS, n_rows / 20) <= len(found.names) <= n_rows / 2
        if found.repeats and len(found.names) >= FEWEST_PATIENTS and (is_in_blocks or are_many):
            yield _repeating(column, found, is_likely=is_in_blocks)

    def _of_ids(self, column: str, own: Categories | None, only_likely: bool) -> Iterator[Suspect]:
        """Text, or a column named like an ID, is suspected whole and then in its parts."""
        kind = self.columns[column]
        found = own or categorise(self.frame.columns[column], are_ids=True)
        n_values, n_rows = len(found.names), len(self.frame)
        # The surer the name, the fewer values it takes.
        fewest = {None: FEWEST_PATIENTS, Identifies.PATIENT: 2}.get(kind, 3)
        if n_values < fewest or (kind is not Identifies.PATIENT and DATE.fullmatch(found.names[0])):
            return
        is_named = kind is not None
        are_ids = is_named or all(map(CODE.fullmatch, found.names[:MOST_NAMES]))
        if found.repeats and not own:
            are_many = n_values >= max(FEWEST_CODES, n_rows / 20)
            yield _repeating(column, found, is_likely=is_named or (are_ids and are_many))
        if (are_ids or not only_likely) and (is_named or 2 * n_values > n_rows):
            for suspect in self._of_parts(column, found, are_ids):
                yield suspect
                if only_likely and suspect.is_likely:  # No other part can be.
                    return

    def _of_parts(self, column: str, found: Categories, are_ids: bool) -> Iterator[Suspect]:
        names = found.names[:MOST_NAMES]
        forms = forms_of(names)
        # IDs that differ in one number alone, as K-107 and K-23 do, have no parts. Nor has a hash.
        if (len(forms) == 1 and forms.pop().count(b"0") == 1) or are_hashes(found.names):
            return
        # A row for each name. The last place, here and in `groups`, is that of blanks.
        rows = np.zeros(len(found.names) + 1, np.intp)
        rows[found.codes] = np.arange(len(self.frame))
        others = (it if it is None else it[rows[: len(names)]] for it in (self.labels, self.sites))
        for part in name_parts(names, *others):
            groups = np.full(len(rows), -1)
            groups[: len(names)] = part.groups.codes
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
        if len(np.unique(numbers[[0, *starts]])) <= len(starts):  # A number comes again.
            return False
        if np.ptp(np.diff([0, *starts, len(numbers)])) == 0:  # The blocks are of one length.
            return True
        if self.labels is None:
            return False
        # In a table that is only sorted by these numbers, the label would change within blocks.
        changes = np.flatnonzero(np.diff(self.labels)) + 1
        return len(changes) >= FEWEST_CHANGES and bool(np.isin(changes, starts).all())


def _repeating(column: str, found: Categories, is_likely: bool) -> Suspect:
    return Suspect(
        column=column,
        codes=found.codes,
        evidence=f"the column {column!r} repeats as patients would, with {len(found.names):,} "
        f"values in {len(found.codes):,} rows.",
        is_likely=is_likely,
    )
