"""Says when a project's report may be behind Label Studio, and why."""

import shutil
import time
from collections.abc import Sequence
from typing import NamedTuple

from headstart.core.service import Service
from headstart.labelstudio.webhooks import PayloadMissing
from headstart.settings import pattern_fault
from headstart.store import facts, inbox
from headstart.store.database import Connection
from headstart.store.facts import PAYLOAD_MISSING_AT
from headstart.store.projects import StoredProject
from headstart.text import counted

LATE_SECONDS = 15
PAYLOAD_NOTICE_SECONDS = 3600
MOST_FAILURES_NAMED = 5
LEAST_FREE_BYTES = 16 << 20  # about what one batch of scores can need


def sync_notices(service: Service, project: StoredProject) -> list[str]:
    return notices_by_project(service, [project])[project.project_id]


def notices_by_project(service: Service, stored: list[StoredProject]) -> dict[int, list[str]]:
    """Returns each project's notices. Only one that has work waiting takes queries of its own."""
    unwritable = _why_unwritable(service)
    with service.database.read() as connection:
        busy = inbox.projects_with_entries(connection)
        payload_missing_at = float(facts.get(connection, PAYLOAD_MISSING_AT) or 0)
        queues = {
            p.project_id: _queue(connection, p.project_id) for p in stored if p.project_id in busy
        }
    return {
        p.project_id: _notices(
            p, queues.get(p.project_id, _Queue()), unwritable, payload_missing_at
        )
        for p in stored
    }


class _Queue(NamedTuple):
    backlog: int = 0
    oldest: float | None = None  # when the oldest webhook that waits arrived
    failures: Sequence[inbox.Failure] = ()


def _queue(connection: Connection, project_id: int) -> _Queue:
    return _Queue(
        inbox.waiting(connection, project_id, live=False),
        inbox.oldest_waiting(connection, project_id),
        inbox.failures(connection, project_id),
    )


def _notices(
    project: StoredProject, queue: _Queue, unwritable: str | None, payload_missing_at: float
) -> list[str]:
    project_id, now = project.project_id, time.time()
    backlog, oldest, failures = queue
    notices = []
    if unwritable:  # which could not be stored as the project's error
        notices.append(f"This report may be out of date: nothing can be stored. {unwritable}")
    elif project.error:
        notices.append(f"This report may be out of date. {project.error}")
    elif backlog or project.synced_at is None:
        notices.append("The project's past work is still being read, so this report is partial.")
    elif oldest and now - oldest > LATE_SECONDS:
        notices.append(
            "Changes are waiting to be scored. With REDIS_URL set, check that Redis and "
            "`headstart worker` run."
        )
    notices += [
        f"Task {task} could not be scored in {counted(attempts, 'try', 'tries')}: {error}"
        for task, attempts, error in failures[:MOST_FAILURES_NAMED]
    ]
    if failures:
        notices.append(
            f"This report is missing changes to {counted(len(failures), 'task')}. "
            f"`headstart retry {project_id}` tries again now."
        )
    if payload_missing_at > max(now - PAYLOAD_NOTICE_SECONDS, project.webhook_at or 0):
        notices.append(str(PayloadMissing()))
    if fault := pattern_fault((project.settings or {}).get("version_pattern")):
        notices.append(f"Sessions are found without the saved pattern. Its {fault}")
    return notices


def _why_unwritable(service: Service) -> str | None:
    database = service.database
    if database.file and (free := shutil.disk_usage(database.file.parent).free) < LEAST_FREE_BYTES:
        return f"The disk of Headstart's database is full: {free >> 20} MB are free."
    return database.write_problem
