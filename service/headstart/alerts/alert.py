"""Every type of alert, the one way to raise one, and the list of those raised."""

import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field

from headstart.analysis.trend import Trend
from headstart.core.projects import describe
from headstart.core.service import Service
from headstart.store import alerts
from headstart.text import Advice, printable

MOST_LISTED = 100


class AlertType(StrEnum):
    """What an alert is about. docs/alerts.md has a row for each."""

    PLATEAU = auto()  # more labeling will not raise the score much
    PLATEAU_ENDED = auto()
    REGRESSION = auto()  # the score is clearly below its earlier level
    REGRESSION_ENDED = auto()
    STALL = auto()  # many images in, the score is still near zero
    STALL_ENDED = auto()
    SLOWDOWN = auto()  # prelabeled images take longer than blind ones
    SLOWDOWN_ENDED = auto()
    UNTOUCHED = auto()  # a labeler submits prelabels without checking them
    PRELABELS_SHOWN = auto()  # withheld prelabels have reached `prelabel_from`
    CHALLENGER_BETTER = auto()
    CHAMPION_BETTER = auto()
    EVAL_DIVERGED = auto()  # the assistance score rises, and the clean score does not
    EVAL_DROPPED = auto()  # a live version is clearly worse on the eval set
    EVAL_LABELED = auto()  # an eval task was labeled in the training project
    EVAL_SATURATED = auto()  # the eval set can no longer show a gain
    EVAL_OLD = auto()  # the eval set is over a year old
    TEST = auto()  # sent by `headstart alerts test`, and never stored


class News(NamedTuple):
    """What a feature has to announce."""

    type: AlertType
    words: Advice
    session: int | None = None
    trend: Trend | None = None


class Delivery(Struct):
    channel: str
    state: alerts.DeliveryState
    attempts: int
    error: str | None


class Alert(Struct, kw_only=True):
    """An alert as it is stored and sent. A field that is added later needs a default."""

    id: str = field(default_factory=lambda: f"msg_{uuid.uuid4().hex}")
    type: AlertType
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    project_id: int
    project: str
    title: str
    evidence: str
    action: str
    url: str
    score: float | None = None
    session: int | None = None
    trend: Trend | None = None
    deliveries: list[Delivery] = []

    @property
    def text(self) -> str:
        return f"{self.evidence}\nWhat to do: {self.action}\n{self.url}"


def announced(service: Service, project_id: int, prefix: str = "") -> dict[str, Any]:
    """Returns the states that `announce` remembered, for the subjects that start with `prefix`."""
    with service.database.read() as connection:
        states = alerts.watched(connection, project_id)
    return {s.removeprefix(prefix): state for s, state in states.items() if s.startswith(prefix)}


def announce(
    service: Service, project_id: int, news: News | None, remember: Mapping[str, Any]
) -> None:
    """Raises an alert, and remembers the state of each subject so that it is raised only once.

    Both are stored in one commit, so neither can be lost. With no news, only the states change.
    """
    alert = news and _alert(service, project_id, news)
    with service.database.write() as connection:
        for subject, state in remember.items():
            alerts.watch(connection, project_id, subject, msgspec.to_builtins(state))
        if alert:
            body = msgspec.json.encode(alert)
            alerts.add(connection, alert.id, project_id, alert.created_at.timestamp(), body)


def _alert(service: Service, project_id: int, news: News) -> Alert:
    project = describe(service, service.project(project_id))
    return Alert(
        type=news.type,
        project_id=project_id,
        project=project.title,
        title=f"{printable(project.title)}: {news.words.title}",
        evidence=news.words.evidence,
        action=news.words.action,
        url=f"{service.public_url}/projects/{project_id}",
        score=news.trend.level if news.trend else None,
        session=news.session,
        trend=news.trend,
    )


def recent_alerts(service: Service, project_id: int | None = None) -> list[Alert]:
    """Lists the latest alerts with their deliveries, the newest first."""
    with service.database.read() as connection:
        bodies = alerts.newest(connection, project_id, MOST_LISTED)
        found = {a.id: a for a in (msgspec.json.decode(body, type=Alert) for body in bodies)}
        for sent in alerts.attempts(connection, found):
            delivery = Delivery(sent.channel, sent.state, sent.attempts, sent.error)
            found[sent.alert_id].deliveries.append(delivery)
    return list(found.values())
