"""Accept the kind of `progress` function that `extract` and `predict` took in gpucurve 0.1."""

import inspect
from dataclasses import replace

from gpucurve.parallel.options import LocalOptions


def with_stages[Where: LocalOptions](options: Where) -> Where:
    """Adapt a `progress` function that takes the work done and the work in all, but no stage."""
    if report := options.progress:
        try:
            inspect.signature(report).bind("stage", 0, 1)
        except TypeError:
            return replace(options, progress=lambda stage, done, total: report(done, total))
        except ValueError:  # Some built-in functions have no signature.
            pass
    return options
