"""The pictures of the review page, as data URLs, so that it is one file and works offline."""

import base64
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from headstart.files.images import ImageProblem, shrink
from headstart.files.pixels import Pixels
from headstart.pruning.difference import REDUCTION, Area, difference_map, picture_of
from headstart.pruning.footage import Footage

LONGEST_SIDE = 560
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
    """`pairs` maps each dropped frame to the earlier one that stands for it."""
    stands_for = defaultdict(list)
    for dropped, stand_in in pairs.items():
        stands_for[stand_in].append(dropped)
    wanted = sorted({*frames, *pairs, *stands_for})
    pictures, comparisons = {}, {}
    # One pass, since a video is read from its start, holding only what is still to be compared.
    waiting: dict[int, Pixels] = {}
    for frame, load in zip(wanted, footage.loads(wanted), strict=False):
        pixels = load()
        if isinstance(pixels, ImageProblem):
            continue
        scale = min(1.0, LONGEST_SIDE / max(pixels.shape))
        size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
        pictures[frame] = _data_url(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), "jpeg")
        waiting.update(dict.fromkeys(stands_for.get(frame, []), pixels))
        if frame in waiting:
            comparisons[frame] = _compare(waiting.pop(frame), pixels, ignore)
    return pictures, comparisons


def _compare(stand_in: Pixels, dropped: Pixels, ignore: Sequence[Area]) -> ChangePreview:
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
