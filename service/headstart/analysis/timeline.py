"""Puts compared images in order: by training session, then iteration."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from headstart.analysis.scored import Images
from headstart.analysis.versions import CHALLENGER, parse_version, unrevised
from headstart.scoring.arrays import Bools, Floats, Ints, owners, ranges, run_starts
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


# A model is its name, and whether it has a counter. With none, an old version is no restart.
_Model = tuple[str | None, bool]
_CHALLENGER: _Model = CHALLENGER, False


def build_timeline(images: Images, compared: Bools, names: Names, pattern: str | None) -> Timeline:
    rows, times = _as_predicted(images, np.flatnonzero(compared))
    runs, models = _parsed(images["version"][rows], names, pattern)

    # A session opens with each model's first prediction, and with each restart.
    by_model = np.argsort(runs.model, kind="stable")
    openings = []  # of each model
    for (_, has_counter), own in zip(
        models, np.split(by_model, run_starts(runs.model[by_model]))[1:], strict=True
    ):
        restarts = (
            _restarts(_Runs._make(column[own] for column in runs), times) if has_counter else ()
        )
        openings.append([int(runs.start[own[0]]), *restarts])
    opening = np.array(list(chain(*openings)), np.int64)
    number = opening.argsort().argsort() + 1

    # A step is a run, or its part before or after a restart.
    start = np.sort(np.append(runs.start, opening), kind="stable")
    length, run = np.diff(start, append=len(rows)), np.searchsorted(runs.start, start, "right") - 1
    opened = owners(list(map(len, openings))) * len(rows) + opening
    session = number[np.searchsorted(opened, runs.model[run] * len(rows) + start, "right") - 1]
    iteration = runs.counter[run]

    order = np.lexsort((iteration, session))  # stable, so ties stay in the order of predicting
    start, length = start[order], length[order]
    if (start[1:] < start[:-1]).any():
        rows = rows[ranges(start, length)]
    challengers = session[runs.model[run] == models.get(_CHALLENGER, -1)][:1].tolist()
    session, iteration = (np.repeat(column[order], length) for column in (session, iteration))
    return Timeline(rows, session, iteration, tuple(challengers))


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
        name, counter, is_revision = _read_version(names[key], pattern)
        revisions[name] += is_revision
        model_of[key] = models.setdefault((name, counter is not None), len(models))
        counter_of[key] = next(numbers[name]) if counter is None else counter + revisions[name]
    columns = (np.fromiter(map(of.get, keys), np.int64, len(keys)) for of in (model_of, counter_of))
    return _Runs(starts, np.append(starts, len(versions))[1:], *columns), models


@lru_cache(maxsize=1 << 17)
def _read_version(version: str, pattern: str | None) -> tuple[str | None, int | None, bool]:
    """Returns the model's name, the counter, and whether the gateway named it a revision."""
    own_name = unrevised(version)
    of_challenger = version.startswith(CHALLENGER)
    name, counter = (CHALLENGER, None) if of_challenger else parse_version(own_name, pattern)
    return name, counter, own_name != version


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


def newest_session(timeline: Timeline, images: Images) -> int | None:
    """Finds the session that has the latest prediction, other than a challenger's."""
    starts = timeline.session_starts()
    if not len(starts):
        return None
    latest = np.maximum.reduceat(images["predicted_at"][timeline.rows], starts)
    sessions = zip(latest.tolist(), timeline.session[starts].tolist(), strict=True)
    return max((s for s in sessions if s[1] not in timeline.challengers), default=(0, None))[1]


def cut(starts: Ints, length: int, size: int) -> Ints:
    """Splits the runs that begin at `starts` into pieces of `size`, and returns their starts."""
    pieces = -(-np.diff(starts, append=length) // size)
    return np.repeat(starts, pieces) + ranges(np.zeros_like(starts), pieces) * size
