"""Puts compared images in order: by training session, then iteration."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from headstart.analysis.versions import parse_version
from headstart.scoring.arrays import Bools, Ints, Table, ranges
from headstart.scoring.names import Names

RESTART_FALL = 3  # a smaller step back is a replica that lags
RESTART_SECONDS = 10  # and so is any step back right after a new version came out


class Timeline(NamedTuple):
    """One entry for each compared image, in order."""

    rows: Ints  # of the images table
    session: Ints
    iteration: Ints

    def only(self, wanted: Bools) -> "Timeline":
        return Timeline(self.rows[wanted], self.session[wanted], self.iteration[wanted])

    def session_starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.session, prepend=0))


@dataclass(slots=True)
class _Session:
    number: int
    highest: int
    highest_since: float


def build_timeline(images: Table, compared: Bools, names: Names, pattern: str | None) -> Timeline:
    rows = np.flatnonzero(compared)
    keys = [images[name][rows] for name in ("task", "annotation", "predicted_at")]
    rows = rows[np.lexsort(keys)]
    session, iteration = _walk(
        images["version"][rows], images["predicted_at"][rows], names, pattern
    )
    order = np.lexsort((iteration, session))  # stable, so ties stay in the order of predicting
    return Timeline(rows[order], session[order], iteration[order])


def _walk(versions: Ints, times: Table, names: Names, pattern: str | None) -> tuple[Ints, Ints]:
    """The session and the iteration of each prediction, given in the order they were made."""
    parsed: dict[int, tuple[tuple[str | None, bool], int]] = {}
    uncounted: dict[str | None, int] = {}
    for key in dict.fromkeys(versions.tolist()):
        name, counter = parse_version(names[key], pattern)
        if counter is None:
            uncounted[name] = uncounted.get(name, -1) + 1
        parsed[key] = (name, counter is not None), uncounted[name] if counter is None else counter

    current: dict[tuple[str | None, bool], _Session] = {}
    opened = 0
    sessions, iterations = [], []
    for key, time in zip(versions.tolist(), times.tolist(), strict=True):
        model, counter = parsed[key]
        session = current.get(model)
        if session is None or (
            counter <= session.highest - RESTART_FALL
            and counter <= session.highest / 2
            and time > session.highest_since + RESTART_SECONDS
            and model[1]  # an old version that has no counter is just an old version
        ):
            opened += 1
            session = current[model] = _Session(opened, counter, time)
        elif counter > session.highest:
            session.highest, session.highest_since = counter, time
        sessions.append(session.number)
        iterations.append(counter)
    return np.array(sessions, np.int64), np.array(iterations, np.int64)


def newest_session(timeline: Timeline, images: Table) -> int | None:
    """The one with the latest prediction."""
    if not len(timeline.rows):
        return None
    times = images["predicted_at"][timeline.rows]
    return int(timeline.session[times == times.max()].max())


def cut(starts: Ints, length: int, size: int) -> Ints:
    """Where pieces of `size` start, if each stretch from one of `starts` on is cut by itself."""
    pieces = -(-np.diff(starts, append=length) // size)
    return np.repeat(starts, pieces) + ranges(np.zeros_like(starts), pieces) * size
