"""Find the part of IDs or paths that names the patient, as ``Smith`` does in ``Smith_L``."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from gpucurve.io.tables.categories import Categories, categorise, is_determined
from gpucurve.io.tables.frame import Texts

FEWEST_PATIENTS = 6  # Fewer groups are classes, sides or hospitals, unless a word says otherwise.
LEAST_SHARED = 1 / 3  # of the names, if only their heads differ: fewer share a part by chance
# What names a patient wherever it stands, the surest first.
NAMED = (
    r"TCGA[-_]\w\w[-_][A-Z0-9]{4}",
    r"(?i)(?<![a-z])(?:patient|pat|pt|subject|subj|sub|donor|participant)[-_ ]?\d+",
    r"(?<![^/\\])(?:P|[Cc]ase)[-_ ]?\d+",
)
_TOKEN = r"(?i)(?<![a-z\d])(?:{})(?![a-z\d])"
# What tells the cases of one patient apart, and what tells groups of patients apart.
WITHIN_PATIENTS = re.compile(
    _TOKEN.format(
        r"(?:slice|tile|patch|frame|level|visit|session|ses|day|week|month|time|tp|batch|series)"
        r"[-_ ]?\d+|\d+x|(?:19|20)\d\d-?(?:0\d|1[0-2])-?[0-3]\d"
        r"|pre(?:op)?|post(?:op)?|before|after|baseline|follow[-_ ]?up|left|right|cc|mlo"
    )
)
BETWEEN_PATIENTS = re.compile(
    _TOKEN.format(r"(?:fold|site|cent(?:er|re)|hospital|grade|class|stage)[-_ ]?\d+|20[0-3]\d(?=/)")
)


@dataclass(frozen=True, eq=False)
class Part:
    """What a `pattern` cuts from each name, and whether the names alone make it the patient."""

    pattern: str
    groups: Categories
    is_likely: bool


def name_parts(
    names: Sequence[str], labels: np.ndarray | None = None, sites: np.ndarray | None = None
) -> Iterator[Part]:
    """Yield the parts that could be the patient, from left to right. Only one is the likely one.

    `labels` and `sites` have a code for each name. A part that only repeats them is passed over.

    Examples
    --------
    >>> names = [f"{when}_{number}.png" for when in ("pre", "post") for number in range(101, 107)]
    >>> next(name_parts(names)).groups.names
    ('101', '102', '103', '104', '105', '106')
    """
    for pattern in NAMED:
        if (cut := _Cut.of(pattern, names)) and cut.n_groups > 1:
            # "P1" and "case1" also number the pictures of one patient.
            is_clear = cut.n_groups == cut.n_starts or cut.n_groups >= FEWEST_PATIENTS
            if pattern != NAMED[-1] or (cut.groups.repeats and is_clear):
                yield Part(pattern, cut.groups, cut.joins_enough(sites))
                return
    has_likely = False
    for _, patterns in groupby(_patterns(names), key=lambda it: it[0]):
        cuts = filter(None, (_Cut.of(pattern, names) for _, pattern in patterns))
        for cut in sorted(cuts, key=lambda cut: cut.n_groups):
            others = (it for it in (labels, sites) if it is not None)
            is_known = any(is_determined(cut.groups.codes, by=other) for other in others)
            if cut.n_groups >= FEWEST_PATIENTS and not is_known:
                is_likely = not has_likely and cut.looks_like_patients() and cut.joins_enough(sites)
                has_likely |= is_likely
                yield Part(cut.pattern, cut.groups, is_likely)


def _n_pairs(first: np.ndarray, second: np.ndarray) -> int:
    return len(set(zip(first.tolist(), second.tolist(), strict=True)))


def _patterns(names: Sequence[str]) -> list[tuple[int, str]]:
    """Return patterns for each folder, word and number, by where they end in the first name.

    Folders that have a number in their names come first, as those are the likeliest patients.
    """
    slash = r"/\\" if any("\\" in name for name in names) else "/"
    depth = min(len(re.findall(f"[{slash}]", name)) for name in names)
    start, word = f"^(?:.*[{slash}])?+" if depth else "^", "[^-_ .]+"
    folders = [f"([^{slash}]+)(?:[{slash}][^{slash}]+){{{n + 1}}}$" for n in range(min(depth, 5))]
    in_file_names = [
        # All up to the end of the first, second, third or fourth number
        *(rf"(\D*\d+(?:\D+\d+){{0,{n}}})" if n else r"(\D*\d+)" for n in range(4)),
        # The first one, two or three words
        *(f"((?:{word}[-_ .]+){{{n}}}{word})" if n else f"({word})" for n in range(3)),
        # The second or the third word alone
        *(f"(?:{word}[-_ .]+){{{n}}}({word})" for n in (1, 2)),
        # The first, second or third number alone
        *(rf"(?:\D*\d+\D){{{n}}}\D*(\d+)" if n else r"\D*(\d+)" for n in range(3)),
        # The opening letters, and all but the last word
        r"([^\W\d_]{2,})",
        rf"(.+)[-_ ]{word}(?:\.|$)",
    ]
    ends = []
    for pattern in [*folders, *(start + pattern for pattern in in_file_names)]:
        if match := re.search(pattern, names[0]):
            is_numbered_folder = pattern in folders and re.search(r"\d", match[1])
            ends.append((match.end(1) - len(names[0]) * bool(is_numbered_folder), pattern))
    return sorted(ends, key=lambda it: it[0])


class _Cut:
    """Names, each cut into a head, the part that a pattern picks out, and a tail.

    Attributes
    ----------
    groups : Categories
        The parts, of which there are `n_groups` different ones.
    n_starts : int
        How many different names there are if the tails are cut off.
    first, end : str and int
        The first name, and where its part ends.
    """

    def __init__(self, pattern: str, matches: Sequence[re.Match[str]]) -> None:
        self.pattern, self.first = pattern, matches[0].string
        spans = [(match.string, *match.span(min(match.re.groups, 1))) for match in matches]
        self.end = spans[0][2]
        self.heads = [name[:start] for name, start, _ in spans]
        self.tails = [name[end:] for name, _, end in spans]
        self.groups = categorise(Texts.of(name[at:end] for name, at, end in spans), are_ids=True)
        self.n_groups = len(self.groups.names)
        self.n_starts = _n_pairs(self.groups.codes, Texts.of(self.heads).codes)

    @classmethod
    def of(cls, pattern: str, names: Sequence[str]) -> "_Cut | None":
        """Return None unless the pattern cuts something from every name."""
        search, matches = re.compile(pattern).search, []
        for name in names:
            if (match := search(name)) is None:
                return None
            matches.append(match)
        cut = cls(pattern, matches)
        return cut if cut.groups.codes.min() >= 0 else None

    def joins_enough(self, sites: np.ndarray | None) -> bool:
        """Whether the names that share the part do so by more than chance or a site's numbering."""
        codes = self.groups.codes
        if sites is not None and self.groups.repeats and _n_pairs(codes, sites) == len(codes):
            return False
        if self.n_starts < len(codes):  # Some names differ only in their tails.
            return True
        is_shared = np.bincount(codes)[codes] > 1
        return not is_shared.any() or is_shared.mean() >= LEAST_SHARED

    def looks_like_patients(self) -> bool:
        """Whether the part is a whole ID, and what is around it only tells its cases apart."""
        others = (*WITHIN_PATIENTS.finditer(self.first), *BETWEEN_PATIENTS.finditer(self.first))
        if any(other.start() < self.end <= other.end() for other in others):
            return False
        if self.tails[0].startswith(("/", "\\")):
            return True
        part = self.first[len(self.heads[0]) : self.end]
        if not self.groups.repeats:  # A running number may stand before the ID.
            return not (part.isdecimal() and self.tails[0].startswith(("-", "_", " ")))
        is_whole = _are_reused(self.tails) or all(
            tail[:1] in "-_ ." and (part[-1].isdigit() or WITHIN_PATIENTS.match(tail[1:]))
            for tail in self.tails
        )
        return is_whole and (self.n_starts == self.n_groups or not self._is_counted_afresh())

    def _is_counted_afresh(self) -> bool:
        """Whether the part comes again under other heads, as benign/1 and malignant/1 do."""
        if any(map(WITHIN_PATIENTS.search, set(self.heads))):
            return False
        if not _are_reused(self.heads):
            return not all(re.search(r"(^|/)\d+[-_ .]\D*$", head) for head in self.heads)
        return any(re.search(r"(?<!\d)0*[01]\D*$", name) for name in self.groups.names)


def _are_reused(texts: Sequence[str]) -> bool:
    return 2 * len(set(texts)) <= len(texts)
