"""Let a Dask worker keep freed memory while our tasks run on it.

Dask starts workers with ``MALLOC_TRIM_THRESHOLD_=65536``, under which glibc hands every temporary
array back to the system and faults its pages in again. That makes a study half as long again.
"""

import ctypes
import os
import platform
import threading
from collections.abc import Callable
from typing import Any

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # of mallopt(3)
DEFAULT_MMAP, MOST_MMAP = 2**17, 2**25  # glibc's first threshold, and the most that it moves to

_lock = threading.Lock()
_running: list[Callable[..., Any]] = []


def keeping_memory(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function with glibc's usual thresholds. The last call to end restores the worker's."""
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not trim.isdecimal() or platform.libc_ver()[0] != "glibc":
        return function(*arguments)
    with _lock:
        _running.append(function)
        _set(2 * MOST_MMAP, MOST_MMAP)
    try:
        return function(*arguments)
    finally:
        with _lock:
            _running.pop()
            if not _running:
                _set(int(trim), int(os.environ.get("MALLOC_MMAP_THRESHOLD_", DEFAULT_MMAP)))


def _set(trim: int, mmap: int) -> None:
    libc = ctypes.CDLL(None)
    libc.mallopt(M_TRIM_THRESHOLD, trim)
    libc.mallopt(M_MMAP_THRESHOLD, mmap)
