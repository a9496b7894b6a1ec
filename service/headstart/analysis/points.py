"""The score along the timeline: per point, per training session and per model version."""

from typing import Any

import numpy as np
from msgspec import Struct

from headstart.analysis.counts import Counts, count_fields, credit_and_total
from headstart.analysis.score_intervals import score_intervals
from headstart.analysis.timeline import Timeline, cut
from headstart.scoring.arrays import Ints, run_starts
from headstart.scoring.names import Names

MOST_CHART_POINTS = 1000
MOST_VERSION_ROWS = 20


class Summary(Counts, kw_only=True):
    images: int
    low: float | None  # the score's 95% interval
    high: float | None


class Point(Summary, kw_only=True):
    session: int
    first_iteration: int
    last_iteration: int


class VersionRow(Point, kw_only=True):
    first_version: str
    last_version: str
    versions: int
    last_session: int | None = None  # where sessions are too many to have rows of their own


class MergedChart(Struct):
    """What the charts draw in place of `points` when those are too many."""

    images_per_point: int
    points: list[Point]


def summarize(counts: Ints) -> Summary:
    """`counts` has one row for each image of the timeline, here and below."""
    if not len(counts):
        nothing = count_fields(counts.sum(axis=0, keepdims=True))[0]
        return Summary(**nothing, images=0, low=None, high=None)
    return Summary(**_summaries(counts, np.zeros(1, np.int64))[0])


def points(timeline: Timeline, counts: Ints, size: int) -> list[Point]:
    starts = cut(timeline.session_starts(), len(counts), size)
    return [Point(**fields) for fields in _stretches(timeline, counts, starts)]


def sessions(timeline: Timeline, counts: Ints) -> list[Point]:
    return points(timeline, counts, max(len(counts), 1))


def merged_chart(timeline: Timeline, counts: Ints, size: int) -> MergedChart | None:
    starts = timeline.session_starts()
    if len(cut(starts, len(counts), size)) <= MOST_CHART_POINTS:
        return None
    if len(starts) > MOST_CHART_POINTS // 2:
        starts = starts[:1]  # too many sessions to keep apart
    size *= -(-len(counts) // (size * (MOST_CHART_POINTS - len(starts))))
    merged = _stretches(timeline, counts, cut(starts, len(counts), size))
    return MergedChart(size, [Point(**fields) for fields in merged])


def by_version(timeline: Timeline, counts: Ints, versions: Ints, names: Names) -> list[VersionRow]:
    """Neighbours share a row when there are many: some backends name one per annotation."""
    new_session = np.diff(timeline.session, prepend=0) != 0
    each = np.flatnonzero(new_session | (np.diff(timeline.iteration, prepend=-1) != 0))
    of_sessions = np.flatnonzero(new_session[each])
    if len(of_sessions) > MOST_VERSION_ROWS:
        of_sessions = of_sessions[:1]
    firsts = cut(of_sessions, len(each), max(1, -(-len(each) // MOST_VERSION_ROWS)))
    starts = each[firsts]
    rows = []
    for fields, start in zip(_stretches(timeline, counts, starts), starts.tolist(), strict=True):
        end = start + fields["images"]
        # Several versions can have one iteration, and may take turns.
        own = versions[start:end]
        distinct = list(dict.fromkeys(own[run_starts(own)].tolist()))
        last_session = int(timeline.session[end - 1])
        rows.append(
            VersionRow(
                **fields,
                first_version=names[distinct[0]],
                last_version=names[distinct[-1]],
                versions=len(distinct),
                last_session=None if last_session == fields["session"] else last_session,
            )
        )
    return rows


def _stretches(timeline: Timeline, counts: Ints, starts: Ints) -> list[dict[str, Any]]:
    if not len(starts):
        return []
    lasts = np.append(starts[1:], len(counts)) - 1
    return [
        fields | {"session": session, "first_iteration": first, "last_iteration": last}
        for fields, session, first, last in zip(
            _summaries(counts, starts),
            timeline.session[starts].tolist(),
            timeline.iteration[starts].tolist(),
            timeline.iteration[lasts].tolist(),
            strict=True,
        )
    ]


def _summaries(counts: Ints, starts: Ints) -> list[dict[str, Any]]:
    lows, highs = score_intervals(*credit_and_total(counts), starts)
    rows = count_fields(np.add.reduceat(counts, starts))
    sizes = np.diff(starts, append=len(counts)).tolist()
    for row, images, low, high in zip(rows, sizes, lows.tolist(), highs.tolist(), strict=True):
        scored = row["score"] is not None
        row.update(images=images, low=low if scored else None, high=high if scored else None)
    return rows
