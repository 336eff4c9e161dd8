"""Progress for the public functions whose work has a single stage."""

from dataclasses import replace
from typing import TypeVar

from gpucurve.parallel.options import LocalOptions

Where = TypeVar("Where", bound=LocalOptions)


def without_stages(options: Where) -> Where:
    """Adapt a `progress` function that takes the work done and the work in all, but no stage."""
    if report := options.progress:
        return replace(options, progress=lambda stage, done, total: report(done, total))
    return options
