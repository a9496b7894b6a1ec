"""What looks ahead: the newest session's trend, its current model, and that model's images."""

from typing import NamedTuple

from msgspec import Struct

from headstart.analysis.counts import Level, credit_and_total, level_of
from headstart.analysis.points import summarize
from headstart.analysis.recent import as_served, last_of, latest
from headstart.analysis.selection import Selection, counts_by_image
from headstart.analysis.timeline import newest_session
from headstart.analysis.trend import Labeled, SessionScores, Trend, assess
from headstart.analysis.unscored import mostly_unscored
from headstart.scoring.arrays import Bools, Ints
from headstart.settings import Settings

FEWEST_RECENT = 50  # images; if the current model has fewer, earlier ones are added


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
    """Judges the newest training session, or the one that the filters name, on its sample.

    No other filter changes the trend. A class or labelers narrow `current`; a period does not.
    Nor does a what-if: labelers still get the whole prediction.
    """
    if selection.as_worked:
        seen = outlook_of(selection.as_worked, settings)
        count = int(seen.recent.of_any_class.sum())
        return seen._replace(recent=latest(selection, seen.session, count))
    images, filters = selection.scored.images, selection.filters
    number = filters.session
    if number is None:
        number = newest_session(selection.whole, images)
    session = as_served(selection, number)
    if session is selection.timeline and filters.label is None:
        credit, total = selection.credit_and_total
    else:
        credit, total = (each[session.rows] for each in credit_and_total(selection.scored.counts))
    sample, labeler = selection.sample[session.rows], images["labeler"][session.rows]
    if not sample.all():
        credit, total = credit * sample, total * sample
    changed_from = _first_since_change(selection, session.rows, total > 0)
    trend, now = assess(
        SessionScores(credit, total, session.iteration, labeler, changed_from),
        Labeled(selection.scored.outcomes, session.rows, images["annotated_at"]),
        horizon=settings.horizon,
        min_gain=settings.min_gain,
    )

    theirs = sample & filters.fits_labeler(labeler)
    start = now.recent_from if now else 0
    recent = session.rows[start:][theirs[start:]]
    if filters.label is None and (theirs == sample).all():
        estimate = now and (now.score, now.low, now.high, int(sample[now.start :].sum()))
    else:
        estimate = _pooled(counts_by_image(selection.scored, filters)[recent])
    current = None
    if estimate and not mostly_unscored(selection):
        score, low, high, count = estimate
        version = selection.scored.names[images["version"][session.rows[-1]]]
        representative = trend.state != "cannot_tell"
        current = Current(version, score, low, high, level_of(score), count, representative)

    number = number if len(session.rows) else None
    fewest, challenger = FEWEST_RECENT, selection.whole.challenger
    if changed_from:
        fewest = 0
    elif number and challenger and number > challenger:  # earlier sessions are the old champion's
        fewest = min(fewest, int(theirs.sum()))
    shown = len(images) if filters.names_period else max(len(recent), fewest)
    return Outlook(number, trend, current, last_of(selection, session.rows, shown))


def _first_since_change(selection: Selection, rows: Ints, scored: Bools) -> int:
    """Gives the position among a session's rows from which its score moved, or 0."""
    if not (selection.changed_at and len(rows)):
        return 0
    return int(
        (scored & (selection.scored.images["predicted_at"][rows] >= selection.changed_at)).argmax()
    )


def _pooled(counts: Ints) -> tuple[float, float, float, int] | None:
    pooled = summarize(counts[counts.any(axis=1)])
    if pooled.score is None or pooled.low is None or pooled.high is None:
        return None
    return pooled.score, pooled.low, pooled.high, pooled.images
