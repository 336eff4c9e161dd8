"""The options that give a table's columns their roles."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpucurve.errors import InputError, keyword
from gpucurve.io.store.options import as_path
from gpucurve.io.tables.patient_pattern import regular_expression
from gpucurve.options.fields import Options, option

NO_COLUMN = "none"


def is_none(column: object) -> bool:
    """Whether the user said that there is no such column, and did not just leave it to be found."""
    return isinstance(column, str) and column.casefold() == NO_COLUMN


def text_encoding(name: str, encoding: Any) -> Any:
    """Check an option whose value must name an encoding."""
    try:
        "a".encode(encoding)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{keyword(name, encoding)} is not a known encoding. Give one such as 'cp1252'."
        ) from error
    return encoding


@dataclass(frozen=True, kw_only=True)
class TextEncoding(Options):
    """How to read a table that is not in Unicode."""

    title = "columns"

    encoding: str | None = option(
        None,
        "The encoding of any table that is not in UTF-8, such as cp1252, cp1251 or gbk.",
        metavar="NAME",
        check=text_encoding,
    )


@dataclass(frozen=True, kw_only=True)
class PatientColumn(TextEncoding):
    """Where a feature table or a manifest names its patients."""

    patient: str | None = option(
        None,
        "The column of patients, or none if every row is from a different patient. By default it "
        "is found by its name.",
        metavar="COLUMN",
    )
    patient_pattern: str | None = option(
        None,
        "A regular expression that cuts the patient out of a longer ID.",
        metavar="REGEX",
        check=regular_expression,
    )


@dataclass(frozen=True, kw_only=True)
class RoleOptions(PatientColumn):
    """Which columns hold the label, the patient and the site, in a feature table or a manifest."""

    label: str | None = option(
        None,
        "The column of classes. The default is the one named label, or a manifest's masks.",
        metavar="COLUMN",
    )
    labels: Path | None = option(
        None,
        "A second table with the classes, sites or covariates. Its rows are matched by patient.",
        metavar="TABLE",
        check=as_path,
    )
    site: str | None = option(
        None,
        "The column of hospitals, or none. By default it is the one named like site, centre, "
        "hospital or institution.",
        metavar="COLUMN",
    )
    covariates: str | Sequence[str] | None = option(
        None, "Columns of the second table, such as age, that join the features.", metavar="LIST"
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class GivenSites(Options):
    sites: Any = option(None, "The site of each row of an array or a dataset.", has_flag=False)


@dataclass(frozen=True, kw_only=True)
class FeatureColumns(Options):
    """Which columns are features."""

    title = "columns"

    columns: str | Sequence[str] | None = option(
        None, "The features to use. In their names, * and ? match any text.", metavar="LIST"
    )
    exclude: str | Sequence[str] | None = option(None, "The columns to leave out.", metavar="LIST")


@dataclass(frozen=True, kw_only=True)
class TreeColumns(FeatureColumns, TextEncoding):
    """Which columns a readable tree predicts and splits on."""

    label: str = option("label", "The column to predict.", metavar="COLUMN")
    text: str | Sequence[str] | None = option(
        None, "The columns of numbers that stand for categories.", metavar="LIST"
    )


DEFAULT_ROLES, ALL_COLUMNS = RoleOptions(), FeatureColumns()
