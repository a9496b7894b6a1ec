"""Connects a project: registers the webhook, and scores the work that is already there."""

import time

from headstart.core.service import Service
from headstart.core.webhook import own_webhooks, register_webhook
from headstart.errors import HeadstartError, UnavailableError
from headstart.evalset.status import refuse_eval_project
from headstart.gateway.relay import Relay
from headstart.labelstudio import reads, webhooks
from headstart.labelstudio.client import LabelStudioError
from headstart.progress import Progress, silent
from headstart.store import facts, inbox, projects, tasks, upkeep
from headstart.store.projects import StoredProject, project_lock
from headstart.sync.step import step
from headstart.sync.sweep import checked_info, refresh_details, sweep_of

MOST_FAILURES = 5  # in a row, before `connect` leaves the rest to the service


def connect(service: Service, project_id: int) -> StoredProject:
    """Registers the webhook and schedules a backfill, in that order, so that nothing is missed."""
    with service.database.lock(project_lock(project_id), wait=True):
        with service.database.read() as connection:
            known = projects.identities(connection, [project_id])
        if known:
            checked_info(service, service.project(project_id))
        info = reads.project_info(service.label_studio, project_id)
        refuse_eval_project(service, info)
        register_webhook(service, project_id)
        with service.database.write() as connection:
            projects.add(connection, project_id)
            projects.update(connection, project_id, identity=info.created_at)
            facts.remove(connection, f"{facts.RESTORED}{project_id}")
        project = refresh_details(service, service.project(project_id))
        sweep = sweep_of(project)
        resumable = sweep.since is None and sweep.after is not None
        afresh = {"sweep_at": 0, "retry_at": 0, "failures": 0, "error": None}
        with service.database.write() as connection:
            position = project.sweep if resumable else None
            projects.update(connection, project_id, sweep=position, **afresh)
    return project


def forget(service: Service, project_id: int, *, keep_webhook: bool = False) -> None:
    """Deletes a project's history, after its webhook: a delivery would connect it again."""
    service.project(project_id)
    if not keep_webhook:
        try:
            for webhook in own_webhooks(service, project_id):
                webhooks.remove(service.label_studio, webhook)
        except HeadstartError as error:
            raise UnavailableError(
                f"Nothing was deleted, since the webhook could not be removed. {error} "
                "--keep-webhook deletes the history all the same."
            ) from None
        time.sleep(webhooks.IN_FLIGHT_SECONDS)
    lock = service.database.lock(project_lock(project_id), wait=True)
    with lock, service.database.write() as connection:
        projects.delete(connection, project_id)
        for fact in (facts.RESTORED, facts.BACKENDS):
            facts.remove(connection, f"{fact}{project_id}")
    service.media_cache.clear(project_id)
    relay = Relay(service.environment)  # its files hold the backend's login, and predictions
    relay.refresh(service.database)
    relay.journal.store(service.database)
    try:
        upkeep.erase_deleted(service.database)
    except UnavailableError as error:
        raise UnavailableError(
            f"Project {project_id} is forgotten, but its rows can still be recovered from "
            f"{service.database.file}. {error} Stop the service, and run VACUUM on that file."
        ) from None


def backfill(
    service: Service, project_id: int, started: float, progress: Progress = silent
) -> None:
    """Takes steps until a sweep has ended since `started` and its tasks are scored. A running
    service shares the steps."""
    while True:
        started = min(started, time.time())  # in case the clock goes back
        with service.database.read() as connection:
            project = projects.get(connection, project_id)
            waiting = inbox.waiting(connection, project_id, live=False)
            sweep = sweep_of(project)
            swept = (project.synced_at or 0) >= started and sweep.since is not None
            listed = sweep.total if swept else tasks.count(connection, project_id, sweep.after or 0)
        progress("Scoring past work", max(listed - waiting, 0), sweep.total)
        if swept and not waiting:
            return
        time.sleep(min(max(project.retry_at - time.time(), 0), 1))
        try:
            if not step(service, project_id):
                time.sleep(0.1)
        except LabelStudioError as error:
            if error.status in (401, 403, 404) or project.failures + 1 >= MOST_FAILURES:
                raise
