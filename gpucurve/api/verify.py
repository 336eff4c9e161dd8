"""`gpucurve.verify`: forecast from pilots of a larger cohort, then measure what was forecast."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpucurve.api.inputs import read_input
from gpucurve.api.options import VERIFY, VerifyOptions
from gpucurve.classifiers.options import ClassifiersToStudy
from gpucurve.classifiers.spec import Classifier
from gpucurve.curves.question import Question
from gpucurve.data.dataset import Dataset
from gpucurve.engines.measurement import Measurement
from gpucurve.errors import InputError
from gpucurve.io.store.destinations import claim_files
from gpucurve.io.store.options import OutputOptions
from gpucurve.options.fields import Keywords, takes
from gpucurve.parallel.options import EngineOptions
from gpucurve.parallel.runtime import Runtime, no_progress, start
from gpucurve.sampling.pilot import arrange_pilot, draw_patients
from gpucurve.sampling.protocols.resampled import Resampled
from gpucurve.sampling.settings import Settings
from gpucurve.sampling.streams import Purpose, stream
from gpucurve.study.experiment import Experiment
from gpucurve.study.study import Study
from gpucurve.study.verification import FILES, Verification

TRUTH_REPEATS = 60
FEWEST_LEFT = 5  # patients to test on, beside those who train


@takes(*VERIFY)
def verify(
    X: Any, y: Any = None, patients: Any = None, *, pilot: int, at: int, **options: Any
) -> Verification:
    """Forecast from random pilots of a cohort, then train on `at` of its patients and measure.

    This is step 5 of the paper. The resampled protocol's forecast does not depend on random
    labellings, so here it has none unless `permutations` is given.

    Parameters
    ----------
    X, y, patients
        The whole cohort, as for `gpucurve.run`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> summary = verify(*load_wine(return_X_y=True), pilot=30, at=120, pilots=2).summary()
    >>> summary["classifiers"]["svm-rbf"]["mean_absolute_error"] < 0.05
    True
    """
    given = Keywords(options | {"pilot": pilot, "at": at}, VERIFY)
    draws, question, settings = (
        given.read(VerifyOptions),
        given.read(Question),
        given.read(Settings),
    )
    classifiers, out = (
        given.read(ClassifiersToStudy).or_else(settings.procedure.default_classifiers),
        given.read(OutputOptions),
    )
    if question.at <= draws.pilot:
        raise InputError(f"`at` must be larger than the pilot of {draws.pilot}, not {at}.")
    if settings.procedure.uses_prior and "permutations" not in given:
        settings = replace(settings, permutations=0)
    if out.output:
        claim_files(out.output, FILES, out.overwrite)
    with start(given.read(EngineOptions)) as runtime:
        read = read_input(X, y, patients, given, runtime, settings.seed, settings.rows_per_patient)
        verification = _verified(read.dataset, classifiers, settings, question, draws, runtime)
    if out.output:
        verification.save(out.output, overwrite=out.overwrite)
    return verification


def _verified(
    dataset: Dataset,
    classifiers: Sequence[Classifier],
    settings: Settings,
    question: Question,
    draws: VerifyOptions,
    runtime: Runtime,
) -> Verification:
    n_patients, at = len(np.unique(dataset.patient_index)), question.at
    if at > n_patients - FEWEST_LEFT:
        raise InputError(
            f"Training on {at:,} of the {n_patients:,} patients leaves too few to test on. "
            f"Use `at` up to {n_patients - FEWEST_LEFT:,}."
        )

    studies, quiet = [], replace(runtime, progress=no_progress)
    for number in range(draws.pilots):
        runtime.progress("Forecasting from pilots", number, draws.pilots)
        rng = stream(settings.seed, Purpose.PILOTS, draws.pilot, number)
        drawn = draw_patients(dataset, draws.pilot, rng)
        studies.append(
            Study(Experiment(drawn, classifiers, settings, question).conduct(quiet), drawn)
        )

    sizes = tuple(np.unique(np.geomspace(draws.pilot // 2, at, 4).round().astype(int)).tolist())
    # Whatever the pilots' protocol, the truth is measured on all the patients who do not train.
    repeats = settings.repeats or TRUTH_REPEATS
    at_sizes = settings.at_sizes(sizes, permutations=0, repeats=repeats)
    design = Resampled().design(arrange_pilot(dataset, settings.seed), at_sizes)
    counts = (
        Measurement("Measuring the whole cohort", design, classifiers, runtime).finish().counts()
    )
    values = settings.scored_by.value(settings.scored_by.loss(counts))
    return Verification(
        studies=studies,
        sizes=sizes,
        measured=dict(zip(studies[0].curves, values, strict=True)),
        n_patients=n_patients,
    )
