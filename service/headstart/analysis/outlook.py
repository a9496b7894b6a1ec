"""What looks ahead: the newest session's trend, its current model, and that model's images."""

from typing import NamedTuple

from msgspec import Struct

from headstart.analysis.counts import Level, credit_and_total, level_of
from headstart.analysis.points import summarize
from headstart.analysis.recent import latest
from headstart.analysis.selection import Selection, counts_by_image
from headstart.analysis.timeline import newest_session
from headstart.analysis.trend import Trend, assess
from headstart.scoring.arrays import Ints
from headstart.settings import Settings

RECENT_IMAGES, RECENT_SHARE = 200, 0.25  # of the session, whichever is more
FEWEST_RECENT = 50


class Current(Struct):
    """The model that labelers get now. `low` and `high` are the score's 95% interval."""

    version: str
    score: float
    low: float
    high: float
    efficiency_level: Level
    images: int
    representative: bool  # false when those images are unlike the rest


class Outlook(NamedTuple):
    session: int | None
    trend: Trend
    current: Current | None
    recent: Selection  # the current model's recent images


def outlook_of(selection: Selection, settings: Settings) -> Outlook:
    """Judge the newest training session, or the one that the filters name, on its sample."""
    whole, images = selection.whole, selection.scored.images
    number = selection.filters.session
    if number is None:
        number = newest_session(whole, images)
    session = whole.only(whole.session == number)
    counts = selection.scored.counts[session.rows] * selection.sample[session.rows, None]
    trend = assess(
        *credit_and_total(counts),
        session.iteration,
        images["labeler"][session.rows],
        horizon=settings.horizon,
        min_gain=settings.min_gain,
    )
    rows = session.rows[selection.sample[session.rows]]
    rows = rows[selection.filters.fits_labeler(images["labeler"][rows])]
    count = min(len(rows), max(RECENT_IMAGES, int(RECENT_SHARE * len(rows))))
    current = _pooled(selection, rows[-RECENT_IMAGES:])
    count = len(images) if selection.filters.names_period else max(count, FEWEST_RECENT)
    number = number if len(session.rows) else None
    return Outlook(number, trend, current, latest(selection, number, count))


def _pooled(selection: Selection, rows: Ints) -> Current | None:
    scored = selection.scored
    pooled = summarize(counts_by_image(scored, selection.filters)[rows])
    if pooled.score is None or pooled.low is None or pooled.high is None:
        return None
    version = scored.names[scored.images["version"][rows[-1]]]
    level = level_of(pooled.score)
    return Current(version, pooled.score, pooled.low, pooled.high, level, pooled.images, True)
