"""Refuse, before any of it is built, a study that no machine could hold."""

from gpucurve.errors import InputError
from gpucurve.sampling.pilot import Pilot
from gpucurve.sampling.settings import Settings

MOST_CELLS = 2**28  # in any one array
MOST_TRAINING_ROWS = 1_000_000
N_DEFAULT_SIZES = 6


def check_size(pilot: Pilot, settings: Settings, n_classifiers: int) -> None:
    n_rows, n_features = pilot.features.shape
    n_classes, n_labellings = len(pilot.class_names), 1 + settings.permutations
    n_sizes = len(settings.sizes) if settings.sizes else N_DEFAULT_SIZES
    largest = settings.sizes[-1] if settings.sizes else 0.9 * pilot.n_patients
    n_train = round(min(largest, pilot.n_patients) * pilot.n_train.mean())
    n_points = n_classifiers * n_sizes
    limits = [
        (
            "fits",
            n_points * settings.repeats * n_labellings,
            MOST_CELLS // n_classes,
            "`repeats` or `permutations`",
        ),
        (
            "training rows in a subset",
            n_train,
            min(MOST_TRAINING_ROWS, MOST_CELLS // n_features),
            "`rows_per_patient` or `sizes`, or the features with `columns`",
        ),
        (
            "labellings of each subset",
            n_labellings,
            max(1, MOST_CELLS // max(n_rows, n_train * n_classes * (n_classes - 1) // 2)),
            "`permutations`",
        ),
        ("repeats", settings.repeats, MOST_CELLS // (n_sizes * pilot.n_patients), "`repeats`"),
        (
            "points on its curves",
            n_points,
            MOST_CELLS // (n_classes * max(n_rows, pilot.n_patients * n_classes)),
            "the number of `sizes` or of `classifiers`",
        ),
    ]
    for what, found, most, options in limits:
        if found > most:
            raise InputError(
                f"The study would have {found:,} {what}, and for this pilot the limit is "
                f"{most:,}. Lower {options}."
            )
