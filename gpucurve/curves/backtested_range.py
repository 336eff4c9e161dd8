"""The range in which forecasts were backtested."""

from gpucurve.curves.record import Record

PILOTS = (15, 100)  # patients
PILOTS_AHEAD = (2, 10)  # the size that is forecast for, as a multiple of the pilot
FEWEST_REPEATS = 20
HORIZON = 20  # pilots: no search for a sample size goes farther


def cautions(record: Record, at: int) -> list[str]:
    """Return a sentence for each way in which a study, or the size asked of it, lies outside."""
    n_patients, settings = record.n_patients, record.settings
    sizes = settings.sizes or ()
    least, most = (multiple * n_patients for multiple in PILOTS_AHEAD)
    found = []
    if not PILOTS[0] <= n_patients <= PILOTS[1]:
        found.append(
            f"A pilot of {n_patients:,} patients is outside the backtested range of {PILOTS[0]} "
            f"to {PILOTS[1]}."
        )
    if not least <= at <= most:
        found.append(
            f"A forecast for {at:,} patients is outside the backtested range of {PILOTS_AHEAD[0]} "
            f"to {PILOTS_AHEAD[1]} times the pilot ({least:,} to {most:,})."
        )
    if at < sizes[0]:
        found.append(
            f"No size below {sizes[0]:,} was measured, and the result there may be far worse."
        )
    if sizes[-1] < 0.65 * n_patients or sizes[0] > max(sizes[-1] / 3, 2):
        found.append(
            f"Sizes from {sizes[0]:,} to {sizes[-1]:,} span less of the pilot than the backtested "
            "ones, which are the default."
        )
    if settings.repeats < FEWEST_REPEATS:
        found.append(f"Fewer than {FEWEST_REPEATS} repeats were not backtested.")
    return found
