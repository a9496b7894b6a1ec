"""Decides when a trend has changed enough to alert.

The trend does not flap as images are added. It can when one is edited, or arrives late and
shifts the rest, so here an announced state also stands until there is news.
"""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from headstart.alerts.alert import AlertType, News, announce, announced
from headstart.analysis.trend import Trend
from headstart.analysis.trend_words import describe_trend
from headstart.core.service import Service
from headstart.settings import Settings
from headstart.text import Advice

EVENTS = {
    "plateau": AlertType.PLATEAU,
    "regressed": AlertType.REGRESSION,
    "stalled": AlertType.STALL,
}
SETTLING_IMAGES = 200  # a state that the same images no longer show is taken back after this many
_UNKNOWN = ("cannot_tell", "too_early")  # these do not show that anything has ended
_SESSION = "session "


class Announced(Struct, frozen=True):
    """What the alerts have said so far about a training session."""

    event: str | None = None  # the one that is going on
    images: int = 0  # the session's size when it began or ended
    closed: bool = False  # a later session was said to have ended it
    basis: str | None = None  # the settings that it was judged under


def review_trend(
    service: Service, project_id: int, session: int, trend: Trend, unit: str, settings: Settings
) -> None:
    """Raises the alert that a session's trend calls for, if any."""
    states = announced(service, project_id, _SESSION)
    sessions = {int(number): msgspec.convert(state, Announced) for number, state in states.items()}
    basis = repr(
        (settings.thresholds, settings.horizon, settings.min_gain, settings.version_pattern)
    )
    last = sessions.get(session, Announced())
    other_settings = last.basis not in (None, basis)
    changed, news = trend_change(sessions, session, trend, unit, other_settings=other_settings)
    if changed or last.basis != basis:
        changed[session] = replace(changed.get(session, last), basis=basis)
    if changed:
        news = news and news._replace(session=session, trend=trend)
        announce(service, project_id, news, {f"{_SESSION}{n}": s for n, s in changed.items()})


def trend_change(
    sessions: dict[int, Announced],
    session: int,
    trend: Trend,
    unit: str,
    *,
    other_settings: bool = False,
) -> tuple[dict[int, Announced], News | None]:
    """Returns the sessions whose announced state changes, and the alert if there is one."""
    event, now = EVENTS.get(trend.state), describe_trend(trend, unit)
    if session not in sessions:
        going_on = {n: s for n, s in sorted(sessions.items()) if s.event and not s.closed}
        changed = {number: replace(state, closed=True) for number, state in going_on.items()}
        changed[session] = Announced(event, trend.images if event else 0)
        if event:
            return changed, News(event, now)
        ended = [state.event for state in going_on.values()]
        return changed, _ended(ended[-1], now, "A new training session began. ") if ended else None

    last = sessions[session]
    is_new = trend.since_image > last.images or abs(trend.images - last.images) >= SETTLING_IMAGES
    if event == last.event or not (other_settings or (is_new and trend.state not in _UNKNOWN)):
        return {}, None
    changed = {session: Announced(event, trend.images)}
    if event:
        return changed, News(event, now)
    why = "The settings were changed. " if other_settings else ""
    return changed, None if last.closed else _ended(last.event, now, why)


def _ended(event: str | None, now: Advice, why: str) -> News:
    words = Advice(f"The {event} has ended", f"{why}{now.title}. {now.evidence}", now.action)
    return News(AlertType(f"{event}_ended"), words)
