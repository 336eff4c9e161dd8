"""Refuse, before any of it is built, a study that no machine could hold."""

from gpucurve.errors import InputError
from gpucurve.sampling.pilot import Pilot
from gpucurve.sampling.settings import Settings
from gpucurve_kernels.tallies import N_MARGINS

MOST_CELLS = 2**28  # in any one array
MOST_TRAINING_ROWS = 1_000_000


def check_size(pilot: Pilot, settings: Settings) -> None:
    """Check settings whose sizes, repeats and permutations have all been chosen."""
    sizes, n_features = settings.sizes or (), pilot.features.shape[1]
    n_classes, n_labellings = len(pilot.class_names), 1 + settings.permutations
    n_train = round(sizes[-1] * pilot.quotas(settings.rows_per_patient).sum(axis=1).mean())
    n_sizes, n_pairs = len(sizes), n_classes * (n_classes - 1) // 2
    limits = [
        (
            "fits of each classifier",
            n_sizes * settings.repeats * n_labellings,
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
            max(1, MOST_CELLS // max(pilot.counts.size, n_train * n_pairs)),
            "`permutations`",
        ),
        ("repeats", settings.repeats, MOST_CELLS // (n_sizes * pilot.n_patients), "`repeats`"),
        (
            "sizes",
            n_sizes,
            MOST_CELLS // (pilot.counts.size * (n_classes + 2 * N_MARGINS * pilot.has_masks)),
            "the number of `sizes`, or of patients",
        ),
    ]
    for what, found, most, options in limits:
        if found > most:
            raise InputError(
                f"The study would have {found:,} {what}, and for this pilot the limit is "
                f"{most:,}. Lower {options}."
            )
