"""Notice a damaged heap of text in an HDF5 file, on which the HDF5 library would loop for ever.

The layout is that of the global heap, in section III.E of the HDF5 file format specification.
"""

import mmap
import struct
from pathlib import Path

SIGNATURE = b"GCOL\x01\0\0\0"
HEADER = struct.Struct("<H6xQ")  # Both a heap and each object in it start with 16 bytes.
END_BYTES = 2**25  # Text is written before and after the arrays, so only the ends are searched.


def has_whole_heaps(path: Path) -> bool:
    """Return whether the objects in each heap follow one another up to its end."""
    if not path.stat().st_size:
        return True
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for start in {0, max(len(data) - END_BYTES, 0)}:
            heap = start - 1
            while (heap := data.find(SIGNATURE, heap + 1, start + END_BYTES)) >= 0:
                if not _is_whole(data, heap):
                    return False
    return True


def _is_whole(data: mmap.mmap, heap: int) -> bool:
    place = heap + HEADER.size
    end = heap + int.from_bytes(data[heap + len(SIGNATURE) : place], "little")
    while place + HEADER.size <= end <= len(data):
        index, size = HEADER.unpack_from(data, place)
        if index == 0:  # the free space, which fills the rest
            return place + size == end
        place += HEADER.size + -(-size // 8) * 8
    return place <= end <= len(data)
