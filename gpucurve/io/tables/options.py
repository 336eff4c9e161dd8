"""The options that give a table's columns their roles."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpucurve.io.store.options import as_path
from gpucurve.io.tables.patient_pattern import regular_expression
from gpucurve.options.fields import Options, option


@dataclass(frozen=True, kw_only=True)
class RoleOptions(Options):
    """Which columns hold the label and the patient, in a feature table or in a manifest."""

    title = "columns"

    label: str | None = option(
        None,
        "The column of classes. The default is the one named label, or a manifest's masks.",
        metavar="COLUMN",
    )
    labels: Path | None = option(
        None,
        "A second table that has the column of classes. Its rows are matched by patient.",
        metavar="TABLE",
        check=as_path,
    )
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
class FeatureColumns(Options):
    """Which columns are features."""

    title = "columns"

    columns: str | Sequence[str] | None = option(
        None, "The features to use. In their names, * and ? match any text.", metavar="LIST"
    )
    exclude: str | Sequence[str] | None = option(None, "The columns to leave out.", metavar="LIST")


@dataclass(frozen=True, kw_only=True)
class TreeColumns(FeatureColumns):
    """Which columns a readable tree predicts and splits on."""

    label: str = option("label", "The column to predict.", metavar="COLUMN")
    text: str | Sequence[str] | None = option(
        None, "The columns of numbers that stand for categories.", metavar="LIST"
    )


DEFAULT_ROLES, ALL_COLUMNS = RoleOptions(), FeatureColumns()
