"""Tells when training files are the frames just before and after test frames, in one clip.

Names cannot show that, since unrelated photos are numbered too. Nor can likeness, since all frames
of a fixed camera are alike. The evidence is that the two agree: of all test pictures, a file looks
most like the one that is numbered next to it, and that happens far more often than by chance.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from headstart.files.paths import file_name, path_parts, without_suffix
from headstart.files.suffixes import is_image
from headstart.text import counted

FALSE_ALARMS = 0.001
_NUMBERED = re.compile(r"(.*\D|)(\d{1,20})(\D*)")

Beside = dict[str, set[str]]  # for a training file's path, the test paths that are next in number


class Neighbour(Struct):
    file: str
    eval_file: str


class _Frame(NamedTuple):
    folder: str
    series: tuple[str, str]  # the name before and after the number
    number: int
    path: str


def numbered_beside(test: Iterable[str], train: Iterable[str]) -> Beside:
    """Pairs the paths of one series that have no other between them, however far their numbers
    are apart: frames are often thinned out."""
    sides = _frames(test), _frames(train)
    shared = {frame.folder for frame in sides[0]} & {frame.folder for frame in sides[1]}
    clips = defaultdict(list)
    for in_train, frames in enumerate(sides):
        for folder, series, number, path in frames:
            # A folder that both sides have may name a clip. Any other may just name the split.
            clips[folder if folder in shared else "", series].append((number, in_train, path))
    beside: Beside = defaultdict(set)
    for clip in clips.values():
        pairs = [(a, b) for a, b in pairwise(sorted(clip)) if a[1] != b[1]]
        if all(a[0] != b[0] for a, b in pairs):  # a number on both sides means two clips
            for (_, in_train, first), (_, _, second) in pairs:
                own, other = (first, second) if in_train else (second, first)
                beside[own].add(other)
    return dict(beside)


def beyond_chance(found: int, beside: Beside, test_pictures: int) -> bool:
    """If names meant nothing, each test picture would be as likely to be the nearest. The chance
    of `found` hits would then be at most expected ** found / found!."""
    if not found:
        return False
    expected = sum(map(len, beside.values())) / test_pictures
    return found * math.log(expected) - math.lgamma(found + 1) < math.log(FALSE_ALARMS)


def describe(found: list[Neighbour]) -> str:
    return (
        "The two sides seem to hold neighbouring frames of one clip. For "
        f"{counted(len(found), 'training file')}, the most similar test picture is also the next "
        f"one by number, as with {found[0].file} and {found[0].eval_file}. A model scores too well "
        "on such frames. Split by clip, or leave a gap in time between the sides."
    )


def _frames(paths: Iterable[str]) -> list[_Frame]:
    frames = []
    for path in filter(is_image, paths):
        if named := _NUMBERED.fullmatch(without_suffix(file_name(path))):
            folder = "".join(path_parts(path)[-2:-1])
            frames.append(_Frame(folder, (named[1], named[3]), int(named[2]), path))
    return frames
