"""The options for drafting a manifest."""

from dataclasses import dataclass

from gpucurve.io.tables.patient_pattern import regular_expression
from gpucurve.options.fields import Options, option


@dataclass(frozen=True, kw_only=True)
class DraftOptions(Options):
    patient_pattern: str | None = option(
        None,
        "A regular expression that cuts the patient out of a case's folders and file name. By "
        "default the patient is guessed from them.",
        metavar="REGEX",
        check=regular_expression,
    )
