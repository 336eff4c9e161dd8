"""Random streams keyed by what they are for, so that no draw depends on the order of work."""

from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    ROWS = 0
    SPLIT = 1
    SUBSETS = 2
    LABELS = 3
    MODELS = 4
    PILOTS = 5
    THINNING = 6
    BATCHES = 7
    SITES = 8
    BOOTSTRAP = 9


def stream(seed: int, purpose: Purpose, size: int = 0, repeat: int = 0) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, size, repeat)))
