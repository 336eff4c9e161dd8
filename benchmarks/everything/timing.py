"""What a case is, and how it is timed."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

LONG_ENOUGH, MOST_TURNS = 0.5, 5
COMPILING = 18  # seconds: up to this long, a first turn may have been mostly compilation


@dataclass(frozen=True)
class Part:
    """Some of the work of a peer that is too slow to run whole, and the whole's multiple of it."""

    work: Callable
    times: float


@dataclass(frozen=True)
class Case:
    """`check` is given our result and the first peer's, and says how they compare."""

    name: str
    ours: Callable | None = None
    command: Sequence | None = None
    peers: dict[str, Callable | Part] = field(default_factory=dict)
    check: Callable | None = None


def timed(work, long=4):
    """Return the least seconds of a few turns, and the result. `long` work gets just one."""
    if isinstance(work, Part):
        seconds, result = timed(work.work)
        return seconds * work.times, result
    turns = []
    while len(turns) < MOST_TURNS and sum(turns[1:]) < LONG_ENOUGH and sum(turns) < long:
        start = time.perf_counter()
        result = work()
        turns.append(time.perf_counter() - start)
    return min(turns), result


def command_line(*arguments):
    command = [sys.executable, "-m", "gpucurve", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def figure(seconds):
    return f"{seconds:.2g}" if seconds < 10 else f"{seconds:,.0f}"


def row(case):
    cells = [case.name, "", "", "", "", ""]
    if case.ours:
        ours, result = timed(case.ours, COMPILING)
        cells[1] = figure(ours)
    if case.command:
        cells[2] = figure(timed(lambda: command_line(*case.command), COMPILING)[0])
    if peers := {name: timed(peer) for name, peer in case.peers.items()}:
        ratio = min(seconds for seconds, _ in peers.values()) / ours
        cells[3] = "; ".join(f"{name} {figure(seconds)}" for name, (seconds, _) in peers.items())
        cells[4] = f"{ratio:,.{int(ratio < 10)}f}x"
        cells[5] = case.check(result, next(iter(peers.values()))[1])
    return f"| {' | '.join(cells)} |"


def equal(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6)
    return "equal"
