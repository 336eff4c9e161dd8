"""Recognise CuPy arrays among a user's inputs, without importing CuPy."""

from typing import Any


def on_device(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] == "cupy"


def on_host(value: Any) -> Any:
    """Return a CuPy array as a NumPy array, and anything else as it is."""
    return value.get() if on_device(value) else value
