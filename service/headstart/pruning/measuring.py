"""Measures footage on every core, and keeps the measurements for the next run."""

import hashlib
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

import cv2
import numpy as np

from headstart.errors import InputError
from headstart.files.images import ImageProblem
from headstart.files.pixels import eight_bit, full_scale
from headstart.files.videos import UnreadableVideo, announced_frames, is_cut_off
from headstart.progress import Progress
from headstart.pruning.difference import (
    REDUCTION,
    Area,
    BlockImage,
    FrameDifference,
    compare,
    picture_of,
)
from headstart.pruning.footage import Footage, Load, stamp_of, video_loads
from headstart.pruning.measurements import Rows, describe_frame, row_type
from headstart.pruning.runs import RunFinder

# Raise it with any change to what is measured, so that old measurements are not reused.
VERSION = 4

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class _Decoded:
    picture: BlockImage | None
    fields: dict[str, Any]
    step: FrameDifference | None = None


class Measurer:
    def __init__(
        self,
        footage: Footage,
        thresholds: Sequence[float],
        ignore: Sequence[Area],
        cache: Path | None,
        progress: Progress,
    ) -> None:
        self._footage = footage
        self._thresholds = thresholds
        self._ignore = ignore
        self._cache = cache
        self._progress = progress
        self._workers = cv2.getNumberOfCPUs()  # unlike os.cpu_count, it knows a container's limit
        self._row_type = row_type(len(thresholds))
        self.reused = 0
        self.warnings: list[str] = []
        # Decoding and OpenCV release the GIL. One frame a thread beats splitting each frame.
        cv2.setNumThreads(1)

    def measure_images(self) -> Rows:
        footage = self._footage
        rows = np.zeros(footage.images, self._row_type)
        rows["stamp"] = [stamp_of(footage.folder / name) for name in footage.names[: len(rows)]]
        with ThreadPoolExecutor(self._workers) as pool:
            for camera, frames in footage.cameras.items():
                if frames.start < footage.images:
                    self._measure_camera(pool, camera, rows[frames.start : frames.stop])
        return rows

    def measure_videos(self) -> list[Rows]:
        """Measures each video, and adds its frames to the footage."""
        footage, measured = self._footage, []
        with ThreadPoolExecutor(self._workers) as pool:
            for name in footage.video_names:
                try:
                    measured.append(self._measure_video(pool, name))
                except UnreadableVideo as error:
                    self.warnings.append(str(error))
                else:
                    footage.add_video(name, len(measured[-1]))
        if not footage.names:
            raise InputError(self.warnings[0])
        return measured

    def _measure_camera(self, pool: Executor, camera: str, rows: Rows) -> None:
        """Measures all frames with one full scale, or a dark one would be stretched to white.

        A frame that needs more bits than those before it starts the camera again.
        """
        reused = self._reuse(camera, rows)
        scale = float(rows["scale"][0])
        while (needed := self._measure_from(pool, camera, rows, reused, scale)) != scale:
            stamps = rows["stamp"].copy()
            rows[:], rows["stamp"], reused, scale = 0, stamps, 0, needed
        self.reused += reused
        if scale:
            self._footage.full_scales[camera] = scale

    def _measure_from(
        self, pool: Executor, camera: str, rows: Rows, start: int, scale: float
    ) -> float:
        """Returns the full scale that the frames need, as soon as that is above `scale`."""
        frames, done = self._footage.cameras[camera], start

        def reload(frame: int) -> BlockImage | None:
            load = next(self._footage.loads([frames[frame]], REDUCTION))
            return self._decode(scale, load).picture

        readable = np.flatnonzero(rows["problem"][:start] == ImageProblem.NONE)
        runs = RunFinder(self._thresholds, reload, int(readable[-1]) if len(readable) else None)
        loads = self._footage.loads(frames[start:], REDUCTION)
        try:
            for decoded in self._decode_all(pool, loads, scale):
                if (needed := float(decoded.fields.get("own_scale", 0))) > scale:
                    return needed
                _record(rows, done, decoded, runs)
                done += 1
                self._progress("Measuring", frames.start + done, self._footage.images)
        finally:  # Ctrl-C loses nothing
            if done > start:
                self._save(camera, rows[:done])
        return float(rows["own_scale"].max())

    def _measure_video(self, pool: Executor, name: str) -> Rows:
        path = self._footage.folder / name
        stamp, announced, rows = stamp_of(path), announced_frames(path), self._saved(name)
        if len(rows) and rows["stamp"][0] == stamp:
            self.reused += len(rows)
        else:
            rows, done = np.zeros(1024, self._row_type), 0
            runs = RunFinder(self._thresholds, lambda frame: None, None)  # nothing to take up
            for decoded in self._decode_all(pool, video_loads(path, REDUCTION), 0):
                if done == len(rows):
                    rows = np.concatenate([rows, np.zeros_like(rows)])
                _record(rows, done, decoded, runs)
                done += 1
                self._progress(f"Measuring {name}", done, max(done, announced))
            if not done:
                raise UnreadableVideo(path)
            rows = rows[:done].copy()
            rows["stamp"] = stamp
            self._save(name, rows)
        if is_cut_off(len(rows), announced):
            self.warnings.append(
                f"{name} announces {announced:,} frames, and {len(rows):,} could be read. It is "
                "cut off, or leaves out repeated frames."
            )
        return rows

    def _decode_all(
        self, pool: Executor, loads: Iterable[Load], scale: float
    ) -> Iterator[_Decoded]:
        """Decodes in order, with few frames in memory. Neighbours are compared in the pool too."""
        decoded = _ahead(pool, self._workers + 1, partial(self._decode, scale), loads)
        pairs = itertools.pairwise(itertools.chain([_Decoded(None, {})], decoded))
        return _ahead(pool, self._workers + 1, _with_step, pairs)

    def _decode(self, scale: float, load: Load) -> _Decoded:
        pixels = load()
        if isinstance(pixels, ImageProblem):
            return _Decoded(None, {"problem": pixels, "scale": scale})
        reduced = eight_bit(pixels, scale)
        scales = {"scale": scale, "own_scale": np.float32(full_scale(pixels))}
        return _Decoded(picture_of(reduced, self._ignore), describe_frame(reduced) | scales)

    def _reuse(self, camera: str, rows: Rows) -> int:
        """Fills in saved rows up to the first frame that differs: each rests on those before."""
        saved = self._saved(camera)[: len(rows)]
        valid = (saved["stamp"] == rows["stamp"][: len(saved)]) & (
            saved["problem"] != ImageProblem.NO_ACCESS
        )
        count = int(np.logical_and.accumulate(valid).sum())
        rows[:count] = saved[:count]
        return count

    def _file(self, camera: str) -> Path | None:
        key = (VERSION, str(self._footage.path.resolve()), camera, self._thresholds, self._ignore)
        name = hashlib.sha256(ascii(key).encode()).hexdigest()[:32]
        return self._cache / f"{name}.rows" if self._cache else None

    def _saved(self, camera: str) -> Rows:
        file = self._file(camera)
        if file and file.exists():
            return np.fromfile(file, self._row_type)
        return np.zeros(0, self._row_type)

    def _save(self, camera: str, rows: Rows) -> None:
        if file := self._file(camera):
            file.parent.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=file.parent, delete=False) as temporary:
                temporary.write(rows.data)
            Path(temporary.name).replace(file)


def _ahead(pool: Executor, count: int, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Maps with `count` items under way. `Executor.map` would start all, and hold the results."""
    pending: deque[Future[R]] = deque()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > count:
            yield pending.popleft().result()
    for future in pending:
        yield future.result()


def _with_step(pair: tuple[_Decoded, _Decoded]) -> _Decoded:
    before, decoded = pair
    if before.picture and decoded.picture:
        return _Decoded(decoded.picture, decoded.fields, compare(before.picture, decoded.picture))
    return decoded


def _record(rows: Rows, frame: int, decoded: _Decoded, runs: RunFinder) -> None:
    for field, value in decoded.fields.items():
        rows[field][frame] = value
    if decoded.picture:
        runs.add(rows, frame, decoded.picture, decoded.step)
