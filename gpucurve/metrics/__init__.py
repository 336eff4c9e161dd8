"""The metrics that score a classifier. To add one, add a module with a subclass of `Metric`."""

from typing import TYPE_CHECKING

from gpucurve.options.kinds import Kinds

if TYPE_CHECKING:
    from gpucurve.metrics.metric import Metric

METRICS: "Kinds[Metric]" = Kinds("metric", __name__, first=("balanced_error", "error"))
