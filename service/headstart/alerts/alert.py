"""What an alert is, and how one is stored and listed."""

import uuid
from datetime import UTC, datetime

import msgspec
from msgspec import Struct, field

from headstart.analysis.trend import Trend
from headstart.core.links import Project
from headstart.core.service import Service
from headstart.store import alerts
from headstart.store.database import Connection
from headstart.text import Advice, printable

MOST_LISTED = 100


class Delivery(Struct):
    channel: str
    state: alerts.DeliveryState
    attempts: int
    error: str | None


class Alert(Struct, kw_only=True):
    """Stored as JSON, so a field added later needs a default."""

    id: str = field(default_factory=lambda: f"msg_{uuid.uuid4().hex}")
    type: str  # such as "plateau" or "plateau_ended"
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


def new_alert(service: Service, project: Project, type_: str, words: Advice) -> Alert:
    return Alert(
        type=type_,
        project_id=project.id,
        project=project.title,
        title=f"{printable(project.title)}: {words.title}",
        evidence=words.evidence,
        action=words.action,
        url=f"{service.public_url}/projects/{project.id}",
    )


def store_alert(connection: Connection, alert: Alert) -> None:
    """Call it in the transaction that stores the change of state, so that neither can be lost."""
    body = msgspec.json.encode(alert)
    alerts.add(connection, alert.id, alert.project_id, alert.created_at.timestamp(), body)


def recent_alerts(service: Service, project_id: int | None = None) -> list[Alert]:
    """The newest first."""
    with service.database.read() as connection:
        bodies = alerts.newest(connection, project_id, MOST_LISTED)
        found = {a.id: a for a in (msgspec.json.decode(body, type=Alert) for body in bodies)}
        for sent in alerts.attempts(connection, found):
            delivery = Delivery(sent.channel, sent.state, sent.attempts, sent.error)
            found[sent.alert_id].deliveries.append(delivery)
    return list(found.values())
