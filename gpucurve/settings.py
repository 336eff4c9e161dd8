"""The options of a study, checked."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from gpucurve.errors import InputError, one_of, whole_number

PROTOCOLS = ("resampled", "paper")
METRICS = ("balanced_error", "error")
ENGINES = ("auto", "cpu", "cuda", "sklearn", "cuml")

MAX_REPEATS = 10_000
MAX_PERMUTATIONS = 10_000
MAX_PATIENTS = 10**9


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything but the data and the classifiers that decides a study's numbers.

    `gpucurve.run` describes each. `sizes` is None until the protocol has chosen them.
    """

    protocol: str
    metric: str
    sizes: tuple[int, ...] | None
    repeats: int
    permutations: int
    rows_per_patient: int
    at: int
    target_error: float | None
    seed: int

    @property
    def deciding(self) -> "Settings":
        """Those that decide the counts: `at` and `target_error` are only questions about them."""
        return replace(self, at=1, target_error=None)

    @classmethod
    def checked(
        cls,
        *,
        protocol: str,
        metric: str | None,
        sizes: Any,
        repeats: int,
        permutations: int,
        rows_per_patient: int,
        at: int,
        target_error: float | None,
        seed: int,
    ) -> "Settings":
        protocol = one_of("protocol", protocol, PROTOCOLS)
        default_metric = "error" if protocol == "paper" else "balanced_error"
        return cls(
            protocol=protocol,
            metric=one_of("metric", metric or default_metric, METRICS),
            sizes=None if sizes is None else _sizes(sizes),
            repeats=whole_number("repeats", repeats, least=1, most=MAX_REPEATS),
            permutations=whole_number("permutations", permutations, least=0, most=MAX_PERMUTATIONS),
            rows_per_patient=whole_number("rows_per_patient", rows_per_patient, least=1),
            at=patient_count("at", at),
            target_error=None if target_error is None else error_rate(target_error),
            seed=whole_number("seed", seed, least=0),
        )


def patient_count(name: str, value: object) -> int:
    return whole_number(name, value, least=1, most=MAX_PATIENTS)


def error_rate(value: object, name: str = "target error") -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"The {name} must be between 0 and 1, such as 0.1 for 10%, not {value!r}.")
    return float(value)


def statistical_power(value: object) -> float:
    if not isinstance(value, Real) or not 0.5 <= float(value) < 1:
        raise InputError(f"The power must be from 0.5 to under 1, such as 0.8, not {value!r}.")
    return float(value)


def _sizes(given: Any) -> tuple[int, ...]:
    if isinstance(given, str):
        given = [
            int(word) if word.isdecimal() else word for word in given.replace(",", " ").split()
        ]
    listed = given if isinstance(given, Iterable) else [given]
    sizes = sorted({whole_number("Each training size", size, least=1) for size in listed})
    if len(sizes) < 3:
        raise InputError(
            f"A learning curve needs at least 3 different training sizes, not {sizes}. "
            "Give numbers of patients, such as 8,16,32."
        )
    return tuple(sizes)
