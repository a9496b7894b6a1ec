"""The score along the timeline: per point, per training session and per model version."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct, convert
from msgspec.structs import asdict

from headstart.analysis.counts import Counts, count_fields, credit_and_total, reported
from headstart.analysis.score_intervals import score_intervals
from headstart.analysis.selection import Selection
from headstart.analysis.timeline import cut, version_span
from headstart.scoring.arrays import Ints, run_starts

MOST_CHART_POINTS = 1000
MOST_VERSION_ROWS = 20


class Summary(Counts, kw_only=True):
    images: int
    low: float | None  # the score's 95% interval
    high: float | None


class Point(Summary, kw_only=True, gc=False):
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


class Series(NamedTuple):
    """The whole timeline, cut in each of the report's ways."""

    summary: Summary
    sessions: list[Point]
    points: list[Point]
    merged_chart: MergedChart | None
    by_version: list[VersionRow]


def series(selection: Selection, size: int) -> Series:
    sessions = _stretches(selection, selection.timeline.session_starts())
    if len(sessions) == 1:
        summary = convert(asdict(sessions[0]), Summary)
    else:
        summary = summarize(selection.counts)
    return Series(
        summary,
        sessions,
        points(selection, size),
        _merged_chart(selection, size),
        _by_version(selection),
    )


def summarize(counts: Ints) -> Summary:
    """`counts` has one row for each image."""
    (low,), (high,) = score_intervals(*credit_and_total(counts), [0])
    (fields,) = count_fields(counts.sum(axis=0, keepdims=True))
    bounds = (None, None) if fields["score"] is None else (float(low), float(high))
    return Summary(**fields, images=len(counts), low=bounds[0], high=bounds[1])


def points(selection: Selection, size: int) -> list[Point]:
    return _stretches(
        selection, cut(selection.timeline.session_starts(), len(selection.counts), size)
    )


def _merged_chart(selection: Selection, size: int) -> MergedChart | None:
    starts, images = selection.timeline.session_starts(), len(selection.counts)
    if len(cut(starts, images, size)) <= MOST_CHART_POINTS:
        return None
    if len(starts) > MOST_CHART_POINTS // 2:
        starts = starts[:1]  # too many sessions to keep apart
    size *= -(-images // (size * (MOST_CHART_POINTS - len(starts))))
    return MergedChart(size, _stretches(selection, cut(starts, images, size)))


def _by_version(selection: Selection) -> list[VersionRow]:
    """Neighbours share a row when there are many: some backends name one per annotation."""
    timeline, versions = selection.timeline, selection.column("version")
    each = timeline.version_starts()
    of_sessions = run_starts(timeline.session[each])
    if len(of_sessions) > MOST_VERSION_ROWS:
        of_sessions = of_sessions[:1]
    starts = each[cut(of_sessions, len(each), max(1, -(-len(each) // MOST_VERSION_ROWS)))]
    rows = []
    for point, start in zip(_stretches(selection, starts), starts.tolist(), strict=True):
        end = start + point.images
        first, last, count = version_span(versions[start:end], selection.scored.names)
        last_session = int(timeline.session[end - 1])
        rows.append(
            VersionRow(
                **asdict(point),
                first_version=first,
                last_version=last,
                versions=count,
                last_session=None if last_session == point.session else last_session,
            )
        )
    return rows


def _stretches(selection: Selection, starts: Ints) -> list[Point]:
    """Sums up the timeline from each start to the next."""
    if not len(starts):
        return []
    timeline, counts = selection.timeline, selection.counts
    images = np.diff(starts, append=len(counts))
    sums = np.add.reduceat(counts, starts, dtype=counts.dtype)
    columns = (
        *credit_and_total(sums),
        *score_intervals(*selection.credit_and_total, starts),
        images,
        timeline.session[starts],
        timeline.iteration[starts],
        timeline.iteration[starts + images - 1],
    )
    fives = zip(*reported(sums).T.tolist(), strict=True)
    # Spelled out, since there can be a hundred thousand: dicts would take four times as long.
    return [
        Point(
            score=credit / total if total else None,
            low=low if total else None,
            high=high if total else None,
            images=size,
            session=session,
            first_iteration=first,
            last_iteration=last,
            kept=five[0],
            adjusted=five[1],
            class_changed=five[2],
            deleted=five[3],
            missed=five[4],
        )
        for credit, total, low, high, size, session, first, last, five in zip(
            *(column.tolist() for column in columns), fives, strict=True
        )
    ]
