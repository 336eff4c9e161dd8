"""The primitives with which a kernel uses parallel hardware, and what each does on a CPU.

A kernel is a plain Python function. It is run by several *teams*, which share out its tasks
(a fit, a tile), and each team has `LANES` *lanes*, which share out the loops of one task::

    for task in range(team(), n_tasks, teams()):
        for row in range(lane(), n_rows, LANES):
            ...

On a GPU a team is a warp, or a few. On a CPU there is one team of one lane, so the compiler sees
plain loops and vectorises them. `build` swaps the names below for each target's own.

Rules for a kernel:

- It allocates nothing. The caller supplies outputs, and scratch space for each team.
- Its arguments are arrays, numbers and tuples of those. CUDA cannot pass None to a launch.
- A `range` yields no negative number.
- All lanes of a team reach every `sync` and ``*_of_lanes`` call together.
- A `sync` stands between one lane's write and another's read, and between a read and a rewrite.
- Ties break by index, so that the number of lanes cannot change an answer.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

type Array = Any
"""A NumPy or CuPy array."""

type Scalar = Any
"""A number whose width matters: Numba would widen a plain ``int`` or ``float`` to 64 bits."""

# Casts, whose results a type checker should take as `Scalar`.
uint8: Scalar = np.uint8
int32: Scalar = np.int32
int64: Scalar = np.int64
uint32: Scalar = np.uint32
uint64: Scalar = np.uint64
float32: Scalar = np.float32
float64: Scalar = np.float64


LANES = 1


def lane() -> int:
    """Return this lane's index within its team."""
    return 0


def team() -> int:
    """Return this team's index in the launch, which is also its index into scratch arrays."""
    return 0


def teams() -> int:
    """Return the number of teams in the launch."""
    return 1


def sync() -> None:
    """Wait for the team's other lanes, and see what they wrote."""


def max_of_lanes(value: Scalar) -> Scalar:
    """Return the largest of the lanes' values, to every lane."""
    return value


def min_of_lanes(value: Scalar) -> Scalar:
    """Return the smallest of the lanes' values, to every lane."""
    return value


def sum_of_lanes(value: Scalar) -> Scalar:
    """Return the sum of the lanes' values, to every lane."""
    return value


def add_to(array: Array, index: Scalar, value: Scalar) -> None:
    """Add to an element of a 1-D array that other lanes may be adding to as well."""
    array[index] += value


def lowest_bit(word: Scalar) -> Scalar:
    """Return the position of the lowest set bit of a uint64 that is not 0."""
    return int64(math.log2(word & (~word + uint64(1))))


def inlined[Routine: Callable[..., Any]](routine: Routine) -> Routine:
    """Have the CPU build inline this routine, because a call would cost more than its work."""
    routine.__dict__["inlined"] = True
    return routine


def optimised_alone[Routine: Callable[..., Any]](routine: Routine) -> Routine:
    """Have the CPU build vectorise this routine's loops before it joins its caller.

    Afterwards, LLVM would test whether its arrays overlap only once for a whole loop of calls.
    """
    routine.__dict__["optimised_alone"] = True
    return routine


def any_order[Routine: Callable[..., Any]](routine: Routine) -> Routine:
    """Let the CPU build reorder this routine's floating-point sums, so that they vectorise."""
    routine.__dict__["any_order"] = True
    return routine


def crowded[Routine: Callable[..., Any]](kernel: Routine) -> Routine:
    """Mark a kernel that needs all of a GPU's registers, and has none to spare for `cuda_range`."""
    kernel.__dict__["crowded"] = True
    return kernel


@inlined
def rough_ratio(top: Scalar, bottom: Scalar) -> Scalar:
    """Divide two float32s where the last two bits do not matter, which spares a GPU a branch."""
    return top / bottom
