"""Says when a project's report may be behind Label Studio, and why."""

import shutil
import time

from headstart.core.service import Service
from headstart.labelstudio.webhooks import PayloadMissing
from headstart.settings import pattern_fault
from headstart.store import facts, inbox
from headstart.store.facts import PAYLOAD_MISSING_AT
from headstart.store.projects import StoredProject
from headstart.text import counted

LATE_SECONDS = 15
PAYLOAD_NOTICE_SECONDS = 3600
MOST_FAILURES_NAMED = 5
LEAST_FREE_BYTES = 16 << 20  # about what one batch of scores can need


def sync_notices(service: Service, project: StoredProject) -> list[str]:
    project_id, now = project.project_id, time.time()
    with service.database.read() as connection:
        backlog = inbox.waiting(connection, project_id, live=False)
        oldest = inbox.oldest_waiting(connection, project_id)
        failures = inbox.failures(connection, project_id)
        payload_missing_at = float(facts.get(connection, PAYLOAD_MISSING_AT) or 0)

    notices = []
    if cause := _why_unwritable(service):  # which could not be stored as the project's error
        notices.append(f"This report may be out of date, since new work cannot be stored. {cause}")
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
