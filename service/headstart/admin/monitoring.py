"""Prometheus metrics. They come from the database, so every process gives the same."""

import time
from collections.abc import Iterator

from msgspec import Struct
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from headstart.core.service import Service
from headstart.store import alerts, inbox, projects
from headstart.store.database import Connection
from headstart.store.projects import StoredProject
from headstart.sync.queue import open_queue

_OF_A_PROJECT = {
    "queue_depth": "Changes that wait for their first try.",
    "oldest_event_age_seconds": "How long the oldest webhook has waited for its first try.",
    "failed_tasks": "Tasks that could not be scored, and wait for another try.",
    "consecutive_failures": "Steps in a row that failed, as when Label Studio is down.",
    "last_webhook_timestamp_seconds": "When the last webhook arrived, or 0.",
    "last_reconcile_timestamp_seconds": "When the last reconcile ended, or 0.",
}


class Readiness(Struct):
    status: str
    loops: dict[str, str | None]


def readiness(service: Service) -> Readiness:
    """Raises `UnavailableError` unless a webhook can be stored. A loop that fails is only named:
    a load balancer that dropped the process for it would lose webhooks."""
    service.check_writable()
    return Readiness("ready", service.loop_problems())


class Metrics:
    """A collector for prometheus-client."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        with self._service.database.read() as connection:
            stored = projects.every(connection)
            values = {str(p.project_id): _values(connection, p) for p in stored}
            undelivered = alerts.undelivered(connection)
        for name, meaning in _OF_A_PROJECT.items():
            gauge = GaugeMetricFamily(f"headstart_{name}", meaning, labels=["project"])
            for project_id, of_project in values.items():
                gauge.add_metric([project_id], of_project[name])
            yield gauge
        scored = CounterMetricFamily(
            "headstart_tasks_scored", "Times that a task was scored.", labels=["project"]
        )
        for project in stored:
            scored.add_metric([str(project.project_id)], project.scored)
        yield scored
        meaning = "Deliveries of alerts that have failed, or wait behind one that has."
        yield GaugeMetricFamily("headstart_undelivered_alerts", meaning, undelivered)
        if url := self._service.environment.redis_url:
            yield GaugeMetricFamily("headstart_redis_up", "Whether Redis answers.", _redis_up(url))


def _redis_up(url: str) -> bool:
    from redis import RedisError

    try:
        return bool(open_queue(url).connection.ping())
    except RedisError:
        return False


def _values(connection: Connection, project: StoredProject) -> dict[str, float]:
    id_, now = project.project_id, time.time()
    return {
        "queue_depth": sum(inbox.waiting(connection, id_, live=live) for live in (True, False)),
        "oldest_event_age_seconds": now - (inbox.oldest_waiting(connection, id_) or now),
        "failed_tasks": len(inbox.failures(connection, id_)),
        "consecutive_failures": project.failures,
        "last_webhook_timestamp_seconds": project.webhook_at or 0,
        "last_reconcile_timestamp_seconds": project.synced_at or 0,
    }
