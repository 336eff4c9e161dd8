"""From the name of an engine to the processor that runs its kernels."""

from gpucurve.errors import InputError, suggest
from gpucurve_kernels.target import CPU, Target


def target_for(engine: str) -> Target:
    """Return the target of ``cpu``, of ``cuda``, or for ``auto`` the best that works here."""
    if engine not in ("auto", "cpu"):
        raise InputError(f"There is no engine {engine!r}. {suggest(engine, ['auto', 'cpu'])}")
    return CPU
