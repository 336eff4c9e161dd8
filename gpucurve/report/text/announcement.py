"""What a user is told before training starts: the data as it was understood, and the cost."""

from gpucurve.data.dataset import Dataset
from gpucurve.engines.measurement import Measurement
from gpucurve.errors import counted
from gpucurve.features.origin import Origin
from gpucurve.parallel.speed import slowness

UNITS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}


def announcement(dataset: Dataset, training: Measurement, afterwards: float, n_threads: int) -> str:
    """`afterwards` is one core's estimated seconds for the stages that follow `training`."""
    n_rows, n_features = dataset.features.shape
    n_patients = int(dataset.class_counts().any(axis=1).sum())
    rows = f"{(origin := Origin.of(dataset.settings)).row_noun}s"
    n_cases = 0 if origin.recipe.is_pooled else len(dataset.case_names)
    counts = {"patients": n_patients, "cases": n_cases, rows: n_rows, "features": n_features}
    lines = [", ".join(f"{count:,} {noun}" for noun, count in counts.items() if count)]
    lines += [
        f"  {it.name}: {it.rows:,} {rows} from {it.patients:,} patients; {it.share:.1%} of all"
        for it in dataset.balance()
    ]
    lines += [f"- {note}" for note in dataset.notes]
    return "\n".join([*lines, _cost(training, afterwards, n_threads)])


def _cost(training: Measurement, afterwards: float, n_threads: int) -> str:
    done, total = training.microseconds
    fits = f"{training.n_fits:,} fits" + (f", resuming from {done / total:.0%}" if done else "")
    time = duration(slowness() * ((total - done) / 1e6 + afterwards) / n_threads)
    cores = counted(n_threads, "core")
    if any(task.on_gpu for task in training.pending.values()):
        return f"{fits}, on a GPU. On {cores} they would take {time}."
    return f"{fits}: {time} on {cores}."


def duration(seconds: float) -> str:
    """Write an estimate with no more precision than it has.

    Examples
    --------
    >>> duration(0.2), duration(47), duration(1000), duration(1e6)
    ('a second or so', 'roughly 50 seconds', 'roughly 20 minutes', 'roughly 10 days')
    """
    for unit, length in UNITS.items():
        if seconds >= 2 * length:
            return f"roughly {float(f'{seconds / length:.1g}'):,.0f} {unit}"
    return "a second or so"
