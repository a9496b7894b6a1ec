"""Puts compared images in order: by training session, then iteration."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from headstart.analysis.scored import Images
from headstart.analysis.versions import CHALLENGER, read_version
from headstart.scoring.arrays import Bools, Floats, Ints, ranges, run_starts
from headstart.scoring.names import Names

RESTART_FALL = 3  # a smaller step back is a replica that lags
RESTART_SECONDS = 10  # and so is any step back right after a new version came out


class Timeline(NamedTuple):
    """One entry for each compared image, in order."""

    rows: Ints  # of the images table
    session: Ints
    iteration: Ints
    challenger: int | None = None  # the session of all challengers, which is never the newest

    def only(self, wanted: Bools) -> "Timeline":
        if wanted.all():
            return self
        columns = self.rows[wanted], self.session[wanted], self.iteration[wanted]
        return Timeline(*columns, self.challenger)

    def session_starts(self) -> Ints:
        return run_starts(self.session)

    def version_starts(self) -> Ints:
        """Where each iteration of each session starts."""
        new = np.ones(len(self.rows), bool)
        new[1:] = self.session[1:] != self.session[:-1]
        new[1:] |= self.iteration[1:] != self.iteration[:-1]
        return np.flatnonzero(new)


class _Runs(NamedTuple):
    """One entry for each run of predictions of one version, in the order they were made."""

    start: Ints
    end: Ints
    model: Ints
    counter: Ints

    def split_at(self, positions: Ints) -> "_Runs":
        """Also starts a run at each of the positions. Some of the runs may then be empty."""
        start = np.sort(np.append(self.start, positions), kind="stable")
        part_of = np.searchsorted(self.start, start, "right") - 1
        end = np.append(start[1:], self.end[-1:])
        return _Runs(start, end, self.model[part_of], self.counter[part_of])


class _Sessions(NamedTuple):
    """One entry for each training session, sorted by model and then by start."""

    model: Ints
    start: Ints  # the position of its first prediction
    number: Ints

    def number_of(self, runs: _Runs, predictions: int) -> Ints:
        """Finds each run's session, which is the last that its model had opened by then."""
        session_keys = self.model * predictions + self.start  # which sort as (model, start) does
        run_keys = runs.model * predictions + runs.start
        return self.number[np.searchsorted(session_keys, run_keys, "right") - 1]


class _Model(NamedTuple):
    backend: str
    name: str | None
    has_counter: bool  # without a counter, going back to an old version is no restart


_CHALLENGER = _Model(CHALLENGER, None, has_counter=False)  # all their versions are one session


def build_timeline(images: Images, compared: Bools, names: Names, pattern: str | None) -> Timeline:
    """Sorts whole runs of one version, which are far fewer than their images."""
    rows, times = _in_order_of_predicting(images, np.flatnonzero(compared))
    runs, models = _runs_of(images["version"][rows], names, pattern)
    sessions = _find_sessions(runs, list(models), times)
    runs = runs.split_at(sessions.start)
    session = sessions.number_of(runs, len(rows))

    order = np.lexsort((runs.counter, session))  # stable, so ties stay in the order of predicting
    length = (runs.end - runs.start)[order]
    return Timeline(
        rows[ranges(runs.start[order], length)],
        np.repeat(session[order], length),
        np.repeat(runs.counter[order], length),
        next(iter(sessions.number[sessions.model == models.get(_CHALLENGER, -1)].tolist()), None),
    )


def _find_sessions(runs: _Runs, models: list[_Model], times: Floats) -> _Sessions:
    """A model opens a session with its first prediction, and with each restart."""
    by_model, found = np.argsort(runs.model, kind="stable"), []
    for model, own in enumerate(np.split(by_model, run_starts(runs.model[by_model]))[1:]):
        found.append((model, int(runs.start[own[0]])))
        if models[model].has_counter:
            its_runs = _Runs._make(column[own] for column in runs)
            found += ((model, restart) for restart in _restarts(its_runs, times))
    model_of, start = np.array(found, np.int64).reshape(-1, 2).T
    rank_by_start = start.argsort().argsort()
    return _Sessions(model_of, start, rank_by_start + 1)


def _in_order_of_predicting(images: Images, rows: Ints) -> tuple[Ints, Floats]:
    """Sorts rows by the time of predicting, then annotation, then task. Gives those times too."""
    times = images["predicted_at"][rows]
    if (times[1:] < times[:-1]).any():
        order = np.argsort(times)  # several times as quick as a stable sort, so ties come after
        rows, times = rows[order], times[order]
    same_as_next = np.append(times[1:] == times[:-1], False)
    tied = np.flatnonzero(same_as_next | np.roll(same_as_next, 1))
    of_tied = rows[tied]
    sort_keys = times[tied], images["annotation"][of_tied], images["task"][of_tied], of_tied
    rows[tied] = of_tied[np.lexsort(sort_keys[::-1])]
    return rows, times


def _runs_of(versions: Ints, names: Names, pattern: str | None) -> tuple[_Runs, dict[_Model, int]]:
    """Reads each version's model and counter. Those with none are numbered as they appear.
    New answers under an old name are one more iteration, and later counters follow on from it."""
    starts = run_starts(versions)
    keys = versions[starts].tolist()
    models: dict[_Model, int] = {}
    numbers: dict[_Model, Iterator[int]] = defaultdict(count)
    revisions: dict[_Model, int] = defaultdict(int)
    model_of, counter_of = {}, {}
    for key in dict.fromkeys(keys):
        model, counter, is_revision = _read_version(names[key], pattern)
        revisions[model] += is_revision
        model_of[key] = models.setdefault(model, len(models))
        counter_of[key] = next(numbers[model]) if counter is None else counter + revisions[model]
    columns = (np.fromiter(map(of.get, keys), np.int64, len(keys)) for of in (model_of, counter_of))
    return _Runs(starts, np.append(starts, len(versions))[1:], *columns), models


@lru_cache(maxsize=1 << 17)
def _read_version(version: str, pattern: str | None) -> tuple[_Model, int | None, bool]:
    """Returns the model, the counter, and whether the gateway named it a revision."""
    backend, name, counter, is_revision = read_version(version, pattern)
    if backend == CHALLENGER:
        return _CHALLENGER, None, False
    return _Model(backend, name, counter is not None), counter, is_revision


def _restarts(runs: _Runs, times: Floats) -> Iterator[int]:
    """Finds the predictions with which one model's training starts again."""
    if not _has_fallen(runs.counter, np.maximum.accumulate(runs.counter)).any():
        return
    highest, since = -1, 0.0
    for start, end, _, counter in zip(*(column.tolist() for column in runs), strict=True):
        if counter > highest:
            highest, since = counter, times[start]
        elif _has_fallen(counter, highest):
            restart = bisect_right(times, since + RESTART_SECONDS, start, end)
            if restart < end:
                yield restart
                highest, since = counter, times[restart]


def _has_fallen(counter: Any, highest: Any) -> Any:
    """Takes numbers or arrays."""
    return (counter <= highest - RESTART_FALL) & (counter <= highest // 2)


def newest_session(whole: Timeline, images: Images) -> int | None:
    """Finds the session that has the latest prediction, other than a challenger's."""
    starts = whole.session_starts()
    own = [number for number in range(1, len(starts) + 1) if number != whole.challenger]
    if len(own) < 2:
        return own[0] if own else None
    latest = np.maximum.reduceat(images["predicted_at"][whole.rows], starts)
    return max(own, key=lambda number: (latest[number - 1], number))


def version_span(versions: Ints, names: Names) -> tuple[str, str, int]:
    """Names the first and the last version to appear, and counts them. They may take turns."""
    distinct = list(dict.fromkeys(versions[run_starts(versions)].tolist()))
    return names[distinct[0]], names[distinct[-1]], len(distinct)


def cut(starts: Ints, length: int, size: int) -> Ints:
    """Splits the runs that begin at `starts` into pieces of `size`, and returns their starts."""
    pieces = -(-np.diff(starts, append=length) // size)
    return np.repeat(starts, pieces) + ranges(np.zeros_like(starts), pieces) * size
