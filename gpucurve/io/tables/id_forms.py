"""Recognise IDs that a machine wrote, all in one form. They need no closer look, one by one."""

import re
from collections.abc import Sequence

import numpy as np

DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
HEX_TO_ZERO = [bytes.maketrans(b"123456789" + it, b"0" * 15) for it in (b"abcdef", b"ABCDEF")]
HASH = re.compile(rb"0{8,}\n|0{8}(-0{4}){3}-0{12}\n")
# Keeps a zero, turns any other digit into 1, and anything else into a space.
ZEROS_AND_ONES = bytes(48 if it == 48 else 49 if 48 < it < 58 else 32 for it in range(256))
MOST_DIGITS = 18  # that an int64 holds


def forms_of(ids: Sequence[str]) -> set[bytes]:
    """Return the forms that some IDs have, with a 0 in place of each number.

    Examples
    --------
    >>> sorted(forms_of(["K-107", "K-23", "K-23_2"]))
    [b'K-0', b'K-0_0']
    """
    shapes = set(_lines(ids).translate(DIGITS_TO_ZERO)[:-1].split(b"\n"))
    return {re.sub(b"0+", b"0", shape) for shape in shapes}


def are_hashes(ids: Sequence[str]) -> bool:
    """Whether IDs are UUIDs or hexadecimal hashes, with no prefix or suffix.

    Examples
    --------
    >>> are_hashes(["4b2bac3c", "e41f7213"]), are_hashes(["a001b001", "a001b002"])
    (True, False)
    """
    text = _lines(ids)
    for table in HEX_TO_ZERO:
        first = text[: len(ids[0]) + 1].translate(table)
        if HASH.fullmatch(first) and text.translate(table) == first * len(ids):
            ends = np.frombuffer(text, np.uint8).reshape(len(ids), -1)[:, [0, -2]]
            is_digit = ends <= ord("9")
            return bool((is_digit.any(axis=0) & ~is_digit.all(axis=0)).all())
    return False


def order_if_regular(ids: Sequence[str]) -> np.ndarray | None:
    """Return the order of different IDs, if their form shows that none is a spelling of another.

    Plain numbers are in order of size, and other IDs in that of the alphabet.

    Examples
    --------
    >>> order_if_regular(["10", "9"]), order_if_regular(["P9", "P10"])
    (array([1, 0]), array([1, 0]))
    >>> order_if_regular(["P9", "P09"]) is None
    True
    """
    text = _lines(ids)
    if not all(ids) or not text.isascii() or b"." in text or b"," in text or text[:1] in b"-\n":
        return None
    shapes = text.translate(DIGITS_TO_ZERO)
    first = shapes[: len(ids[0]) + 1]
    if (b"0" in first and shapes == first * len(ids)) or (first.strip(b"0\n") and are_hashes(ids)):
        return np.frombuffer(text, f"S{len(first)}").argsort(kind="stable")
    digits = b" " + text.translate(ZEROS_AND_ONES)
    if b" 00" in digits or b" 01" in digits or b" " in text:
        return None
    if not shapes.translate(None, b"0\n") and b"0" * (MOST_DIGITS + 1) not in shapes:
        numbers = np.fromstring(text, np.int64, sep="\n")
        return numbers.argsort() if len(numbers) == len(ids) else None
    if len(forms := forms_of(ids)) == 1 and forms.pop().strip(b"0e"):
        return np.array(sorted(range(len(ids)), key=ids.__getitem__))
    return None


def _lines(ids: Sequence[str]) -> bytes:
    return ("\n".join(ids) + "\n").encode()
