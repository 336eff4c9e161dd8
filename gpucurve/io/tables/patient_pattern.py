"""Cut the patient out of a longer ID or a path, with the user's regular expression."""

import re
from typing import Any

from gpucurve.errors import InputError, keyword


def regular_expression(name: str, pattern: Any) -> Any:
    """Check an option whose value must be a regular expression."""
    try:
        re.compile(pattern)
    except (re.error, TypeError) as error:
        raise InputError(
            f"{keyword(name, pattern)} is not a regular expression: {error}."
        ) from error
    return pattern


def cut_patient(pattern: str, text: str) -> str:
    r"""Return the pattern's first group, or else its whole match, or "" if it does not match.

    Examples
    --------
    >>> [cut_patient(it, "scan_P07_left") for it in (r"P\d+", r"P(\d+)", "TCGA")]
    ['P07', '07', '']
    """
    match = re.search(pattern, text)
    return (match[min(match.re.groups, 1)] or "") if match else ""
