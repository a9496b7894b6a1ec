"""One short step of a project's work. Workers, `serve` and `connect` all take the same steps.

A project has one worker at a time, so an older fetch never overwrites a newer one. Steps are
short, so a long backfill holds up neither its own project's webhooks nor another's.
"""

import logging
import time

from headstart.core.service import Service
from headstart.errors import HeadstartError, NotFoundError
from headstart.labelstudio import reads
from headstart.labelstudio.client import LabelStudioError
from headstart.store import inbox, projects
from headstart.store.projects import StoredProject, project_lock
from headstart.sync.batch import TASKS_AT_ONCE, score_entries
from headstart.sync.review import review
from headstart.sync.sweep import refresh_details, skip_if_idle, sweep_of, sweep_page, wake_if_idle
from headstart.text import error_line

log = logging.getLogger(__name__)

LONGEST_PAUSE_SECONDS = 10  # while Label Studio is down
REFUSED_PAUSE_SECONDS = 60  # while it refuses the token, or lacks the project
LONGEST_RETRY_AFTER = 3600


def step(service: Service, project_id: int) -> bool:
    """Takes a step, or returns False if another worker has the project. A failure is stored, and
    then raised."""
    with service.database.lock(project_lock(project_id)) as ours:
        if not ours:
            return False
        project = service.project(project_id)
        if project.retry_at > time.time():
            return True
        try:
            _work(service, project)
        except Exception as error:
            _pause(service, project, error)
            raise
        if project.failures:
            with service.database.write() as connection:
                projects.update(connection, project_id, failures=0, error=None)
        return True


def run_step(service: Service, project_id: int) -> bool:
    """Takes a step and logs its failure. Returns whether there is more to do right away."""
    try:
        if not step(service, project_id):
            return False  # the worker that has it looks again when it is done
        with service.database.read() as connection:
            return project_id in projects.with_work(connection, time.time())
    except NotFoundError:
        return False  # forgotten since the job was queued
    except HeadstartError as error:
        log.warning("%s", error, extra={"project": project_id})
    except Exception:
        log.exception("A step failed", extra={"project": project_id})
    return False


def retry_failures(service: Service, project_id: int) -> list[inbox.Failure]:
    """Tries the project's failed tasks now, here. Returns those that fail again."""
    database, asked = service.database, time.time()
    with database.lock(project_lock(project_id), wait=True):
        project = refresh_details(service, service.project(project_id))
        with database.write() as connection:
            inbox.retry(connection, project_id, asked)
            projects.update(connection, project_id, retry_at=0)
        while _score_due(service, project, asked, live=True) or _score_due(
            service, project, asked, live=False
        ):
            pass
    with database.read() as connection:
        return inbox.failures(connection, project_id)


def _score_due(service: Service, project: StoredProject, now: float, *, live: bool) -> bool:
    with service.database.read() as connection:
        entries = inbox.due(connection, project.project_id, now, TASKS_AT_ONCE, live=live)
    if entries:
        score_entries(service, project, entries)
    return bool(entries)


def _work(service: Service, project: StoredProject) -> None:
    database, project_id, api = service.database, project.project_id, service.label_studio
    if not project.confirmed and not reads.has_project(api, project_id, project.identity):
        log.warning("Dropped a webhook of another Label Studio", extra={"project": project_id})
        with database.write() as connection:
            projects.delete(connection, project_id)
        return
    unsure = project.failures or not project.confirmed
    if unsure:
        project = refresh_details(service, project)

    with database.read() as connection:
        deletions = inbox.has_unplaced(connection, project_id)
    if deletions:
        with database.write() as connection:
            inbox.place_deletions(connection, project_id)

    if _score_due(service, project, time.time(), live=True) or deletions:
        wake_if_idle(service, project)
    behind = _score_due(service, project, time.time(), live=False)
    if project.sweep_at <= time.time() and not behind:
        if sweep_of(project).after is not None or unsure:
            sweep_page(service, project)
        elif not skip_if_idle(service, project):
            sweep_page(service, refresh_details(service, project))
    if project.review_at is not None and project.review_at <= time.time():
        review(service, project_id)


def _pause(service: Service, project: StoredProject, error: Exception) -> None:
    pause = min(2 ** min(project.failures, 10) / 2, LONGEST_PAUSE_SECONDS)
    refused = isinstance(error, LabelStudioError) and error.status in (401, 403, 404)
    if refused and project.failures > 5:
        pause = REFUSED_PAUSE_SECONDS
    if isinstance(error, LabelStudioError):
        pause = max(pause, min(error.retry_after, LONGEST_RETRY_AFTER))
    with service.database.write() as connection:
        projects.update(
            connection,
            project.project_id,
            failures=project.failures + 1,
            retry_at=time.time() + pause,
            error=error_line(error),
        )
