"""Turn a launch's arguments into the flat list of parameters that a compiled kernel takes.

numba-cuda's own launcher does the same, but takes longer than most of the kernels do.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np


class ArrayKind(NamedTuple):
    dtype: np.dtype
    ndim: int
    is_contiguous: bool


class TupleKind(NamedTuple):
    cls: Any
    items: tuple[Hashable, ...]


def flatten(value: Any, parameters: list[Any]) -> Any:
    """Append a value's parameters, and return its *kind*: all that the compiled code depends on.

    An array is laid out as Numba's array model has it. The first two fields are for the CPU alone.
    """
    if isinstance(value, tuple):
        return TupleKind(type(value), tuple([flatten(item, parameters) for item in value]))
    if isinstance(value, int | float | np.generic):
        parameters.append(np.bool_(value) if isinstance(value, bool) else value)
        return type(value)
    shape = value.shape
    parameters += (0, 0, value.size, value.itemsize, value.data.ptr, *shape, *value.strides)
    return ArrayKind(value.dtype, len(shape), value.flags.c_contiguous)
