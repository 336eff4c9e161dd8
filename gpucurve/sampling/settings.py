"""The options that decide which fits a study makes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from gpucurve.errors import InputError
from gpucurve.metrics import METRICS
from gpucurve.options.checks import listed, whole_number
from gpucurve.options.fields import Options, option
from gpucurve.sampling.protocols import PROTOCOLS

if TYPE_CHECKING:
    from gpucurve.metrics.metric import Metric
    from gpucurve.sampling.design import Design
    from gpucurve.sampling.pilot import Pilot
    from gpucurve.sampling.protocols.protocol import Protocol


def _sizes(name: str, given: Any) -> tuple[int, ...]:
    if isinstance(given, str):
        given = [int(it) if it.isdecimal() else it for it in given.replace(",", " ").split()]
    sizes = sorted({whole_number(name, size, least=1) for size in listed(given)})
    if len(sizes) < 3:
        raise InputError(
            f"A learning curve needs at least 3 different `sizes`, not {sizes}. "
            "Give numbers of training patients, such as 8,16,32."
        )
    return tuple(sizes)


@dataclass(frozen=True, kw_only=True)
class SeedOption(Options):
    seed: int = option(0, "Starts every random draw.", metavar="N", least=0)


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(SeedOption):
    """How rows are drawn and weighted, alike in a study and for a trained model."""

    title = "training"

    metric: str = option(
        None,
        "What to score by. The default is the balanced error, which trains with class weights, "
        "and for the paper protocol the error.",
        choices=METRICS,
    )
    rows_per_patient: int = option(
        50, "The most training rows from a patient, shared evenly between its classes.", metavar="N"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "metric", self.metric or self._default_metric())

    @property
    def scored_by(self) -> "Metric":
        return METRICS[self.metric]

    def _default_metric(self) -> str:
        return next(iter(METRICS))


@dataclass(frozen=True, kw_only=True)
class Settings(TrainingOptions):
    """Everything but the data and the classifiers that decides a study's counts."""

    title = "study"

    protocol: str = option("resampled", "How patients are split and tested.", choices=PROTOCOLS)
    sizes: tuple[int, ...] | None = option(
        None,
        "The numbers of training patients to measure at. The default is six across the pilot.",
        metavar="LIST",
        check=_sizes,
    )
    repeats: int = option(
        None,
        "The training subsets of each size. By default there are enough for the seed hardly to "
        "matter, and 50 for the paper protocol.",
        metavar="N",
        most=10_000,
    )
    permutations: int = option(
        None,
        "The random labellings for the test of signal. The default is 99, and 50 for the paper "
        "protocol.",
        metavar="N",
        least=0,
        most=10_000,
    )

    @property
    def procedure(self) -> "Protocol":
        return PROTOCOLS[self.protocol]

    def at_sizes(self, sizes: Sequence[int], **changes: int) -> Self:
        """Return a copy for sizes that gpucurve chose itself, of which there may be only one."""
        changed = replace(self, sizes=None, **changes)  # type: ignore[arg-type]
        object.__setattr__(changed, "sizes", tuple(sizes))
        return changed

    def design(self, pilot: "Pilot") -> "Design":
        return self.procedure.design(pilot, self)

    def _default_metric(self) -> str:
        return self.procedure.default_metric
