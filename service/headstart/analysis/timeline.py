"""Puts compared images in order: by training session, then iteration."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from headstart.analysis.versions import CHALLENGER, parse_version, unrevised
from headstart.scoring.arrays import Bools, Ints, Table, ranges, run_starts
from headstart.scoring.names import Names

RESTART_FALL = 3  # a smaller step back is a replica that lags
RESTART_SECONDS = 10  # and so is any step back right after a new version came out


class Timeline(NamedTuple):
    """One entry for each compared image, in order."""

    rows: Ints  # of the images table
    session: Ints
    iteration: Ints
    challengers: tuple[int, ...] = ()  # their sessions, which are never the newest

    def only(self, wanted: Bools) -> "Timeline":
        columns = self.rows[wanted], self.session[wanted], self.iteration[wanted]
        return Timeline(*columns, self.challengers)

    def session_starts(self) -> Ints:
        return run_starts(self.session)


class Model(NamedTuple):
    name: str | None
    has_counter: bool  # without a counter, going back to an old version is no restart


_CHALLENGER = Model(CHALLENGER, has_counter=False)


@dataclass(slots=True)
class _Session:
    number: int
    highest: int
    highest_since: float


def build_timeline(images: Table, compared: Bools, names: Names, pattern: str | None) -> Timeline:
    rows = np.flatnonzero(compared)
    keys = [images[name][rows] for name in ("task", "annotation", "predicted_at")]
    rows = rows[np.lexsort(keys)]
    session, iteration, challengers = _sessions_and_iterations(
        images["version"][rows], images["predicted_at"][rows], names, pattern
    )
    order = np.lexsort((iteration, session))  # stable, so ties stay in the order of predicting
    return Timeline(rows[order], session[order], iteration[order], challengers)


def _sessions_and_iterations(
    versions: Ints, times: Table, names: Names, pattern: str | None
) -> tuple[Ints, Ints, tuple[int, ...]]:
    """Returns the session and the iteration of each prediction, given in the order they were
    made, and the sessions of challengers."""
    # One step for each run of predictions of one version.
    starts = run_starts(versions)
    keys = versions[starts].tolist()
    parsed = _parsed(keys, names, pattern)
    current: dict[Model, _Session] = {}
    opened = 0
    steps = []
    for key, (start, end) in zip(keys, pairwise([*starts.tolist(), len(versions)]), strict=True):
        model, counter = parsed[key]
        session = current.get(model)
        if session and model.has_counter and _has_fallen(counter, session.highest):
            restart = bisect_right(times, session.highest_since + RESTART_SECONDS, start, end)
            if restart < end:
                steps.append((start, session.number, counter))
                start, session = restart, None
        if session is None:
            opened += 1
            session = current[model] = _Session(opened, counter, times[start])
        elif counter > session.highest:
            session.highest, session.highest_since = counter, times[start]
        steps.append((start, session.number, counter))
    first, sessions, iterations = np.array(steps, np.int64).reshape(-1, 3).T
    lengths = np.diff(first, append=len(versions))
    challengers = (current[_CHALLENGER].number,) if _CHALLENGER in current else ()
    return np.repeat(sessions, lengths), np.repeat(iterations, lengths), challengers


def _parsed(keys: list[int], names: Names, pattern: str | None) -> dict[int, tuple[Model, int]]:
    """Reads each version's model and counter. Those with none are numbered as they appear.
    New answers under an old name are one more iteration, and later counters follow on from it."""
    parsed = {}
    numbers: dict[str | None, Iterator[int]] = defaultdict(count)
    revisions: Counter[str | None] = Counter()
    for key in dict.fromkeys(keys):
        version = names[key]
        own_name = unrevised(version)
        name, counter = parse_version(own_name, pattern)
        if version.startswith(CHALLENGER):
            name, counter = CHALLENGER, None
        revisions[name] += own_name != version
        number = next(numbers[name]) if counter is None else counter + revisions[name]
        parsed[key] = Model(name, counter is not None), number
    return parsed


def _has_fallen(counter: int, highest: int) -> bool:
    return counter <= highest - RESTART_FALL and counter <= highest / 2


def newest_session(timeline: Timeline, images: Table) -> int | None:
    """Finds the session that has the latest prediction, other than a challenger's."""
    if timeline.challengers:
        timeline = timeline.only(np.isin(timeline.session, timeline.challengers, invert=True))
    if not len(timeline.rows):
        return None
    times = images["predicted_at"][timeline.rows]
    return int(timeline.session[times == times.max()].max())


def cut(starts: Ints, length: int, size: int) -> Ints:
    """Splits the runs that begin at `starts` into pieces of `size`, and returns their starts."""
    pieces = -(-np.diff(starts, append=length) // size)
    return np.repeat(starts, pieces) + ranges(np.zeros_like(starts), pieces) * size
