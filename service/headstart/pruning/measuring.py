"""Measures footage on every core, and keeps the measurements for the next run."""

import hashlib
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

import cv2
import numpy as np

from headstart.files.images import ImageProblem
from headstart.progress import Progress
from headstart.pruning.difference import (
    REDUCTION,
    Area,
    BlockImage,
    FrameDifference,
    compare,
    picture_of,
)
from headstart.pruning.footage import Folder, Footage, Load, Video
from headstart.pruning.measurements import Rows, looks_of, row_type
from headstart.pruning.runs import RunFinder

# Raise it with any change to what is measured, so that old measurements are not reused.
VERSION = 2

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

    def measure(self) -> Rows:
        # Decoding and OpenCV release the GIL. One frame a thread beats splitting each frame.
        cv2.setNumThreads(1)
        with ThreadPoolExecutor(self._workers) as pool:
            if isinstance(self._footage, Video):
                return self._measure_video(pool, self._footage)
            return self._measure_folder(pool, self._footage)

    def _measure_folder(self, pool: Executor, folder: Folder) -> Rows:
        all_rows = np.zeros(len(folder.names), self._row_type)
        all_rows["stamp"] = [folder.stamp(frame) for frame in range(len(all_rows))]
        for camera, frames in folder.cameras.items():
            rows = all_rows[frames.start : frames.stop]
            reused = done = self._reuse(camera, rows)
            self.reused += reused
            try:
                runs = self._runs(frames, rows[:done])
                for decoded in self._decode_all(pool, folder.loads(frames[done:], REDUCTION)):
                    _record(rows, done, decoded, runs)
                    done += 1
                    self._progress("Measuring", frames.start + done, len(all_rows))
            finally:  # Ctrl-C loses nothing
                if done > reused:
                    self._save(camera, rows[:done])
        return all_rows

    def _measure_video(self, pool: Executor, video: Video) -> Rows:
        stamp = video.stamp(0)
        rows = self._saved("")
        if len(rows) and rows["stamp"][0] == stamp:
            self.reused = len(rows)
        else:
            rows, done = np.zeros(1024, self._row_type), 0
            runs = self._runs(range(0), rows[:0])
            for decoded in self._decode_all(pool, video.loads(itertools.count(), REDUCTION)):
                if done == len(rows):
                    rows = np.concatenate([rows, np.zeros_like(rows)])
                _record(rows, done, decoded, runs)
                done += 1
                self._progress("Measuring", done, max(done, video.announced_frames))
            rows = rows[:done]
            rows["stamp"] = stamp
            self._save("", rows)
        video.set_length(len(rows))
        return rows

    def _runs(self, frames: range, known: Rows) -> RunFinder:
        def reload(frame: int) -> BlockImage | None:
            return self._decode(next(self._footage.loads([frames[frame]], REDUCTION))).picture

        readable = np.flatnonzero(known["problem"] == ImageProblem.NONE)
        return RunFinder(self._thresholds, reload, int(readable[-1]) if len(readable) else None)

    def _decode_all(self, pool: Executor, loads: Iterable[Load]) -> Iterator[_Decoded]:
        """In order, with only a few frames in memory. Neighbours are compared in the pool too."""
        decoded = _ahead(pool, self._workers + 1, self._decode, loads)
        pairs = itertools.pairwise(itertools.chain([_Decoded(None, {})], decoded))
        return _ahead(pool, self._workers + 1, _with_step, pairs)

    def _decode(self, load: Load) -> _Decoded:
        reduced = load()
        if isinstance(reduced, ImageProblem):
            return _Decoded(None, {"problem": reduced})
        return _Decoded(picture_of(reduced, self._ignore), looks_of(reduced))

    def _reuse(self, camera: str, rows: Rows) -> int:
        """Each frame's result rests on those before it, so reuse ends at the first that differs."""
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
    """`Executor.map` would start on every item at once and hold all the results."""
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
