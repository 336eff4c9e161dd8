"""Train on more rows from each patient than a study does, where held-out patients show a gain."""

from collections.abc import Callable
from dataclasses import replace

from gpucurve.classifiers.spec import Classifier
from gpucurve.classifiers.workload import Workload
from gpucurve.curves.more_rows import SLIGHT
from gpucurve.models.model import Model
from gpucurve.sampling.pilot import Pilot
from gpucurve_kernels.fitted import Neighbours, Support

TIMES_AS_MANY = 20
MOST_SECONDS = 10  # for one fit on one core, as estimated
FIGURES = ("rows_per_patient", "held_out_error", "held_out_dice")


def with_more_rows_if_better(
    model: Model, pilot: Pilot, classifier: Classifier, fit: Callable[[int], Model]
) -> Model:
    """Return `model`, or a better one that `fit` gives for a larger number of rows a patient.

    A classifier that keeps its training rows is left as it is, since its maps would slow down.
    """
    n_rows = TIMES_AS_MANY * model.training["rows_per_patient"]
    load = Workload(
        n_train=int(pilot.quotas(n_rows).sum()),
        n_test=1,
        n_features=len(model.feature_names),
        n_classes=len(model.class_names),
        n_labellings=1,
    )
    keeps_rows = classifier.spec.fitted_type in (Support, Neighbours)
    has_more = load.n_train >= 2 * model.training["n_rows"]
    if keeps_rows or not has_more or classifier.seconds(load) > MOST_SECONDS:
        return model
    larger = fit(n_rows)
    if _loss(model) - _loss(larger) < SLIGHT:
        return model
    fewer = {name: model.training[name] for name in FIGURES if name in model.training}
    return replace(larger, training={**larger.training, "with_fewer_rows": fewer})


def _loss(model: Model) -> float:
    facts = model.training
    return 1 - facts["held_out_dice"] if "held_out_dice" in facts else facts["held_out_error"]
