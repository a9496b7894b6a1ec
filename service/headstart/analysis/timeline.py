"""Puts compared images in order: by training session, then iteration."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from headstart.analysis.scored import Images
from headstart.analysis.versions import CHALLENGER, parse_version, unrevised
from headstart.scoring.arrays import Bools, Floats, Ints, ranges, run_starts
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
        if wanted.all():
            return self
        columns = self.rows[wanted], self.session[wanted], self.iteration[wanted]
        return Timeline(*columns, self.challengers)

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


class _Model(NamedTuple):
    name: str | None
    has_counter: bool  # without a counter, going back to an old version is no restart


_CHALLENGER = _Model(CHALLENGER, has_counter=False)


def build_timeline(images: Images, compared: Bools, names: Names, pattern: str | None) -> Timeline:
    rows, times = _as_predicted(images, np.flatnonzero(compared))
    runs, models = _parsed(images["version"][rows], names, pattern)
    opened_by, opened_at = _openings(runs, list(models), times)
    number = opened_at.argsort().argsort() + 1  # of each session

    # A step is a run, or its part before or after a restart. It is in its model's last session.
    start = np.sort(np.append(runs.start, opened_at), kind="stable")
    run = np.searchsorted(runs.start, start, "right") - 1
    openings, steps = opened_by * len(rows) + opened_at, runs.model[run] * len(rows) + start
    session, iteration = number[np.searchsorted(openings, steps, "right") - 1], runs.counter[run]

    order = np.lexsort((iteration, session))  # stable, so ties stay in the order of predicting
    length = np.diff(start, append=len(rows))[order]
    return Timeline(
        rows[ranges(start[order], length)],
        np.repeat(session[order], length),
        np.repeat(iteration[order], length),
        tuple(number[opened_by == models.get(_CHALLENGER, -1)].tolist()),
    )


def _openings(runs: _Runs, models: list[_Model], times: Floats) -> tuple[Ints, Ints]:
    """Gives each session's model and first prediction, sorted by both."""
    by_model, found = np.argsort(runs.model, kind="stable"), []
    for model, own in enumerate(np.split(by_model, run_starts(runs.model[by_model]))[1:]):
        found.append((model, int(runs.start[own[0]])))
        if models[model].has_counter:
            its_runs = _Runs._make(column[own] for column in runs)
            found += ((model, restart) for restart in _restarts(its_runs, times))
    opened_by, opened_at = np.array(found, np.int64).reshape(-1, 2).T
    return opened_by, opened_at


def _as_predicted(images: Images, rows: Ints) -> tuple[Ints, Floats]:
    """Sorts rows by the time of predicting, then annotation, then task. Gives those times too."""
    times = images["predicted_at"][rows]
    if (times[1:] < times[:-1]).any():
        order = np.argsort(times)  # several times as quick as a stable sort, so ties come after
        rows, times = rows[order], times[order]
    tied = np.append(times[1:] == times[:-1], False)
    tied = np.flatnonzero(tied | np.roll(tied, 1))
    own = rows[tied]
    rows[tied] = own[np.lexsort((own, images["task"][own], images["annotation"][own], times[tied]))]
    return rows, times


def _parsed(versions: Ints, names: Names, pattern: str | None) -> tuple[_Runs, dict[_Model, int]]:
    """Reads each version's model and counter. Those with none are numbered as they appear.
    New answers under an old name are one more iteration, and later counters follow on from it."""
    starts = run_starts(versions)
    keys = versions[starts].tolist()
    models: dict[_Model, int] = {}
    numbers: dict[str | None, Iterator[int]] = defaultdict(count)
    revisions: dict[str | None, int] = defaultdict(int)
    model_of, counter_of = {}, {}
    for key in dict.fromkeys(keys):
        model, counter, is_revision = _read_version(names[key], pattern)
        revisions[model.name] += is_revision
        model_of[key] = models.setdefault(model, len(models))
        counter_of[key] = (
            next(numbers[model.name]) if counter is None else counter + revisions[model.name]
        )
    columns = (np.fromiter(map(of.get, keys), np.int64, len(keys)) for of in (model_of, counter_of))
    return _Runs(starts, np.append(starts, len(versions))[1:], *columns), models


@lru_cache(maxsize=1 << 17)
def _read_version(version: str, pattern: str | None) -> tuple[_Model, int | None, bool]:
    """Returns the model, the counter, and whether the gateway named it a revision."""
    own_name = unrevised(version)
    of_challenger = version.startswith(CHALLENGER)
    name, counter = (CHALLENGER, None) if of_challenger else parse_version(own_name, pattern)
    return _Model(name, counter is not None), counter, own_name != version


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
    own = [number for number in range(1, len(starts) + 1) if number not in whole.challengers]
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
