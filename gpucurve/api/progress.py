"""Progress for the public functions whose work has a single stage."""

from dataclasses import replace

from gpucurve.parallel.options import LocalOptions


def without_stages[Where: LocalOptions](options: Where) -> Where:
    """Adapt a `progress` function that takes the work done and the work in all, but no stage."""
    if report := options.progress:
        return replace(options, progress=lambda stage, done, total: report(done, total))
    return options
