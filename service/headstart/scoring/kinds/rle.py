"""Reads Label Studio's brush format straight into runs of painted pixels.

It is a stream of bits. The header has the number of values (32 bits; four a pixel, RGBA), their
width less one (5), and four widths of a length field, each less one (4 x 4). A record has a
repeat flag (1), which length field it uses (2), its length less one, and then one value to repeat
or that many values.
"""

from array import array
from collections.abc import Sequence

import numpy as np

from headstart.errors import Unreadable
from headstart.scoring import limits
from headstart.scoring.kinds.runs import Runs

_HEADER_BITS = 53
_BROKEN = "a mask's rle is cut off, or not in Label Studio's brush format"


def painted(rle: Sequence[int]) -> tuple[Runs, int]:
    """The runs, row after row, and the number of pixels in the image.

    A brush has a soft edge: a pixel is painted from half of the mask's highest opacity up.
    """
    limits.check(len(rle), limits.MOST_MASK_BYTES, "bytes in a mask")
    try:
        data = bytes(rle)
    except ValueError:
        raise Unreadable(_BROKEN) from None
    header = int.from_bytes(data[:7]) >> 3
    values = header >> 21
    if len(data) < 7 or (header >> 16) & 31 != 7 or values % 4 or not values:
        raise Unreadable(_BROKEN)
    limits.check(values // 4, limits.MOST_MASK_PIXELS, "pixels in a mask")

    widths = [((header >> shift) & 15) + 1 for shift in (12, 8, 4, 0)]
    try:
        pieces = np.frombuffer(_pieces(data, values, widths), np.int64)
    except IndexError:
        raise Unreadable(_BROKEN) from None
    ends = np.minimum(pieces >> 8, values) // 4  # the pixels whose opacity has been read
    starts = np.append(0, ends[:-1])
    opacity = np.where(ends > starts, pieces & 255, 0)
    on = opacity > opacity.max() // 2
    return Runs.merged(starts[on], ends[on]), values // 4


def _pieces(data: bytes, values: int, widths: list[int]) -> "array[int]":
    """For each stretch of one value: where it ends, times 256, plus the value."""
    # The 40 bits from each byte on, which hold any record's flag, length and first value.
    overlapping = np.ndarray(len(data), ">u8", data + bytes(7), strides=(1,))
    windows = (overlapping >> 24).astype(np.int64).data
    fields = [(3 + width, 37 - width, (1 << width) - 1) for width in widths]
    pieces = array("q")
    bit, done = _HEADER_BITS, 0
    while done < values:
        window = windows[bit >> 3] << (bit & 7)
        used, shift, mask = fields[(window >> 37) & 3]
        length = ((window >> shift) & mask) + 1
        if window & (1 << 39):
            done += length
            pieces.append(done << 8 | (window >> (shift - 8)) & 255)
            bit += used + 8
        else:
            bit += used
            for skipped in range(3 - done % 4, length, 4):  # only opacities matter
                value = windows[(bit >> 3) + skipped] >> (32 - (bit & 7))
                pieces.append((done + skipped + 1) << 8 | value & 255)
            done += length
            bit += 8 * length
    if bit > 8 * len(data):
        raise IndexError
    return pieces
