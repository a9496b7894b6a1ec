"""What looks ahead: the newest session's trend, its current model, and that model's images."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from headstart.analysis.counts import Level, credit_and_total, level_of
from headstart.analysis.points import summarize
from headstart.analysis.selection import Selection
from headstart.analysis.timeline import newest_session
from headstart.analysis.trend import Trend, assess
from headstart.settings import Settings

RECENT_IMAGES = 200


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
    rows = session.rows[(selection.selected & selection.sample)[session.rows]]
    wanted = np.zeros(len(images), bool)
    wanted[rows[-RECENT_IMAGES:]] = True
    recent = selection.only(wanted)
    return Outlook(number if len(session.rows) else None, trend, _current(recent), recent)


def _current(recent: Selection) -> Current | None:
    pooled = summarize(recent.counts)
    if pooled.score is None or pooled.low is None or pooled.high is None:
        return None
    version = recent.scored.names[recent.column("version")[-1]]
    level = level_of(pooled.score)
    return Current(version, pooled.score, pooled.low, pooled.high, level, pooled.images, True)
