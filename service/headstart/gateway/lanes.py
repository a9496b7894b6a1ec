"""Shares the threads that wait for backends, so that one project cannot take them all."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from headstart.errors import UnavailableError

LEFT_FREE = 4  # a project gets another thread only while this many times its own are free


class Lane(NamedTuple):
    """Calls that share threads. Label Studio gives up long before `seconds`, by its own limits."""

    threads: int
    seconds: float


PREDICTING, TRAINING, BRIEF = Lane(320, 600), Lane(240, 120), Lane(240, 30)
_BRIEF_PATHS = ("health", "setup", "validate", "versions", "job_status", "is_training", "metrics")
LANES = {
    "predict": PREDICTING,
    **dict.fromkeys(("webhook", "train"), TRAINING),
    **dict.fromkeys((*_BRIEF_PATHS, "delete", "duplicate_model"), BRIEF),
}
THREADS = sum(lane.threads for lane in set(LANES.values()))
"""The most that wait for backends. The server has this many more than the rest needs."""


class OpenCalls:
    """Counts the calls that wait for each project's backend.

    A project whose backend hangs ends up with a fifth of the threads that were free. So it takes
    over twenty such projects to use a lane up.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open = {lane: Counter[int]() for lane in LANES.values()}

    def count(self, lane: Lane, project: int) -> int:
        return self._open[lane][project]

    @contextmanager
    def one_more(self, lane: Lane, project: int) -> Iterator[None]:
        """Counts a call for as long as the block runs, or refuses it."""
        counts = self._open[lane]
        with self._lock:
            if counts[project] * LEFT_FREE >= lane.threads - counts.total():
                raise UnavailableError(
                    f"{counts[project]} such calls already wait for this project's ML backend."
                )
            counts[project] += 1
        try:
            yield
        finally:
            with self._lock:
                counts[project] -= 1
