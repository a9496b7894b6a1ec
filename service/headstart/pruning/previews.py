"""The pictures of the review page, as data URLs, so that it is one file and works offline."""

import base64
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from headstart.files.pixels import Pixels, scaled_down, shrink
from headstart.pruning.copies import at_size_of
from headstart.pruning.difference import REDUCTION, Area, difference_map, picture_of
from headstart.pruning.footage import Footage

LONGEST_SIDE, THUMBNAIL_SIDE = 560, 200
CLOSE_UP = 64  # pixels of the frame


@dataclass(frozen=True)
class ChangePreview:
    """Where the two frames differ most, in percent of the frame, and that place in each."""

    left: float
    top: float
    dropped: str
    stand_in: str


def previews(
    footage: Footage, frames: Collection[int], pairs: dict[int, int], ignore: Sequence[Area]
) -> tuple[dict[int, str], dict[int, ChangePreview]]:
    """Draws frames and pairs. `pairs` maps each dropped frame to the one that stands for it."""
    wanted = sorted({*frames, *pairs, *pairs.values()})
    pictures, comparisons = {}, {}
    # One pass, since a video is read from its start, holding only what is still to be compared.
    held: dict[int, Pixels] = {}
    for frame, pixels in footage.pictures(wanted):
        pictures[frame], held[frame] = _scaled(pixels, LONGEST_SIDE), pixels
        for dropped, stand_in in pairs.items():
            if frame == max(dropped, stand_in) and dropped in held and stand_in in held:
                comparisons[dropped] = _compare(held[stand_in], held[dropped], ignore)
        needed = {min(pair) for pair in pairs.items() if max(pair) > frame}
        held = {number: held[number] for number in needed & held.keys()}
    return pictures, comparisons


def thumbnails(footage: Footage, frames: Collection[int]) -> dict[int, str]:
    small = footage.pictures(sorted(frames), 2)
    return {frame: _scaled(pixels, THUMBNAIL_SIDE) for frame, pixels in small}


def _scaled(pixels: Pixels, longest: int) -> str:
    return _data_url(scaled_down(pixels, longest), "jpeg")


def _compare(stand_in: Pixels, dropped: Pixels, ignore: Sequence[Area]) -> ChangePreview:
    stand_in = at_size_of(stand_in, dropped)
    levels = difference_map(
        *(picture_of(shrink(pixels, REDUCTION), ignore) for pixels in (stand_in, dropped))
    )
    y, x = (int(place) * REDUCTION for place in np.unravel_index(levels.argmax(), levels.shape)[:2])
    height, width = dropped.shape[:2]
    top = max(0, min(y - CLOSE_UP // 2, height - CLOSE_UP))
    left = max(0, min(x - CLOSE_UP // 2, width - CLOSE_UP))
    place = np.s_[top : top + CLOSE_UP, left : left + CLOSE_UP]
    # PNG, since a second compression would hide the very difference that is to be judged.
    return ChangePreview(
        100 * x / width,
        100 * y / height,
        _data_url(dropped[place], "png"),
        _data_url(stand_in[place], "png"),
    )


def _data_url(pixels: Pixels, kind: str) -> str:
    options = [cv2.IMWRITE_JPEG_QUALITY, 75] if kind == "jpeg" else []
    _, encoded = cv2.imencode(f".{kind}", pixels, options)
    return f"data:image/{kind};base64,{base64.b64encode(encoded.tobytes()).decode()}"
