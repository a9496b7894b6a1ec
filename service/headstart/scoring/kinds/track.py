"""Video boxes. A track is one region, with a box on each frame between its key frames."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from headstart.errors import Unreadable
from headstart.scoring import limits
from headstart.scoring.arrays import Bools, Floats, Ints
from headstart.scoring.kinds.base import CandidatePairs, Kind, Regions, Value, checked
from headstart.scoring.kinds.box import corners, edges, shared_area
from headstart.scoring.kinds.geometry import Extents, collect, iou, touching
from headstart.scoring.kinds.runs import Runs

_BROKEN = "a video box needs key frames, each with a number for frame, x, y, width and height"
_FRAMES_AT_ONCE = 1 << 14


class KeyFrame(Struct, frozen=True, gc=False, omit_defaults=True):
    frame: float | None = None
    enabled: bool | None = False  # whether the box goes on after this frame
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    rotation: float | None = 0.0


class KeyFrames(NamedTuple):
    frames: Floats  # in order
    goes_on: Bools  # to the next key frame, or from the last one to the end of the video
    numbers: Floats  # (5, n): x, y, width, height, radians

    def boxes(self, frames: Floats) -> Floats:
        """Interpolates the boxes as the editor does. Off the track, a box has no area."""
        boxes = np.array([np.interp(frames, self.frames, row) for row in self.numbers])
        latest = np.searchsorted(self.frames, frames, "right") - 1
        boxes[2:4] *= (latest >= 0) & (self.goes_on[latest] | (self.frames[latest] == frames))
        return boxes


class Tracks(NamedTuple):
    group: Ints
    keys: list[KeyFrames]
    video_frames: Floats  # at least; a prediction seldom knows how long the video is


class Track(Kind[Tracks]):
    code = 7
    name = "track"
    plural = "tracks"
    types = ("videorectangle",)
    fields = {"sequence": tuple[KeyFrame, ...], "frames_count": float}

    def fits(self, value: Value) -> bool:
        return bool(value.sequence) and any(key.height is not None for key in value.sequence)

    def geometry(self, value: Value) -> Hashable:
        return tuple(value.sequence or ())

    def read(self, regions: Regions) -> Tracks:
        keys = [
            _key_frames(r.value, *size)
            for r, size in zip(regions.results, regions.size, strict=True)
        ]
        stated = np.array([result.value.frames_count for result in regions.results], np.float64)
        video_frames = np.fmax(np.floor(stated), [key.frames[-1] for key in keys])
        limits.check(video_frames.max(initial=0), limits.MOST_FRAMES, "frames in a video")
        return Tracks(regions.group, keys, video_frames)

    def areas(self, shapes: Tracks) -> Floats:
        return np.zeros(len(shapes.keys))  # a video's size in pixels is not known

    def outlines(self, shapes: Tracks) -> list[list[Floats]]:
        """Each track's first and last box."""
        return [list(np.transpose(corners(key.numbers[:, [0, -1]]))) for key in shapes.keys]

    def stretches(self, shapes: Tracks) -> list[Floats]:
        """The frames on which each track has a box."""
        found = []
        for (frames, goes_on, _), last in zip(shapes.keys, shapes.video_frames, strict=True):
            ends = np.where(goes_on, np.append(frames[1:], last + 1), frames + 1)
            runs = Runs.merged(frames.astype(np.int64), ends.astype(np.int64))
            found.append(np.array(runs, np.float64).T)
        return found

    def overlaps(self, predicted: Tracks, final: Tracks) -> CandidatePairs:
        groups = np.concatenate([predicted.group, final.group])
        video_end = np.zeros(groups.max() + 1)
        np.maximum.at(
            video_end, groups, np.concatenate([predicted.video_frames, final.video_frames])
        )
        (a, times_a), (b, times_b) = _bounds(predicted, video_end), _bounds(final, video_end)

        def frames_in_common(i: Ints, j: Ints) -> Floats:
            first = np.maximum(times_a[i, 0], times_b[j, 0])
            return np.column_stack([first, np.minimum(times_a[i, 1], times_b[j, 1])])

        meeting = (
            CandidatePairs(i, j, np.diff(frames_in_common(i, j))[:, 0]) for i, j in touching(a, b)
        )
        i, j, frames = collect(meeting, 1)
        work = frames.sum() + np.diff(times_a).sum() + np.diff(times_b).sum()
        limits.check(work, limits.MOST_FRAMES_COMPARED, "frames of tracks to compare")

        area_a = np.array(list(map(_summed_area, predicted.keys, times_a)))[i]
        area_b = np.array(list(map(_summed_area, final.keys, times_b)))[j]
        shared, same = np.zeros(len(i)), np.zeros(len(i), bool)
        for pair, times in enumerate(frames_in_common(i, j)):
            first, second = predicted.keys[i[pair]], final.keys[j[pair]]
            same[pair] = all(map(np.array_equal, first, second))
            for part in () if same[pair] else _frames(times):
                shared[pair] += shared_area(first.boxes(part), second.boxes(part)).sum()
        return CandidatePairs(i, j, np.where(same, 1, iou(shared, area_a, area_b)))


def _key_frames(value: Value, width: float, height: float) -> KeyFrames:
    if not value.sequence:
        raise Unreadable(_BROKEN)
    given = [
        (key.frame, bool(key.enabled), key.x, key.y, key.width, key.height, key.rotation or 0)
        for key in value.sequence
    ]
    table = checked(np.array(given, np.float64), _BROKEN)
    frames, first = np.unique(table[:, 0].round(), return_index=True)
    if frames[0] < 0:
        raise Unreadable("a video box has a key frame before the start of the video")
    numbers = table[first, 2:].T * np.array([[width], [height], [width], [height], [100]]) / 100
    numbers[4] = np.unwrap(np.radians(numbers[4] % 360))  # it turns the short way round
    return KeyFrames(frames, table[first, 1] > 0, numbers)


def _bounds(tracks: Tracks, video_end: Floats) -> tuple[Extents, Floats]:
    """Where on the picture each track can be, and its first frame and the one past its last."""
    places, times = [], []
    for group, (frames, goes_on, numbers) in zip(tracks.group, tracks.keys, strict=True):
        left, top, right, bottom = edges(numbers)
        # Between two key frames, a box that turns sweeps past both.
        swing = np.hypot(*numbers[2:4]).max() if np.ptp(numbers[4]) else 0
        places.append(
            (left.min() - swing, top.min() - swing, right.max() + swing, bottom.max() + swing)
        )
        times.append((frames[0], (video_end[group] if goes_on[-1] else frames[-1]) + 1))
    return Extents(tracks.group, *np.reshape(places, (-1, 4)).T), np.reshape(times, (-1, 2))


def _frames(times: Floats) -> Iterator[Floats]:
    first, end = map(int, times)
    for start in range(first, end, _FRAMES_AT_ONCE):
        yield np.arange(start, min(start + _FRAMES_AT_ONCE, end), dtype=np.float64)


def _summed_area(keys: KeyFrames, times: Floats) -> float:
    return float(sum(np.abs(keys.boxes(part)[2:4].prod(axis=0)).sum() for part in _frames(times)))
