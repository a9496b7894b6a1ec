"""One short step of a project's work. Workers, `serve` and `connect` all take the same steps.

A project has one worker at a time, so an older fetch never overwrites a newer one. Steps are
short, so a long backfill holds up neither its own project's webhooks nor another's.
"""

import logging
import time

from headstart.errors import HeadstartError, NotFoundError
from headstart.labelstudio.client import LabelStudioError
from headstart.pipeline.batch import TASKS_AT_ONCE, score_entries
from headstart.pipeline.review import review
from headstart.pipeline.service import Service
from headstart.pipeline.sweep import refresh_details, sweep_of, sweep_page
from headstart.store import inbox, projects
from headstart.store.projects import StoredProject

log = logging.getLogger(__name__)

LONGEST_PAUSE_SECONDS = 10  # while Label Studio is down
REFUSED_PAUSE_SECONDS = 60  # while it refuses the token, or lacks the project


def project_lock(project_id: int) -> str:
    return f"project-{project_id}"


def step(service: Service, project_id: int) -> bool:
    """False if another worker has the project. A failure is stored, and then raised."""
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
    """A step in the background. Returns whether the project has more to do right away."""
    try:
        if not step(service, project_id):
            return False  # the worker that has it looks again when it is done
        with service.database.read() as connection:
            return project_id in projects.with_work(connection, time.time())
    except NotFoundError:
        return False  # forgotten since the job was queued
    except HeadstartError as error:
        log.warning("Project %d: %s", project_id, error)
    except Exception:
        log.exception("Project %d: the step failed", project_id)
    return False


def _work(service: Service, project: StoredProject) -> None:
    database, project_id = service.database, project.project_id
    sweep_due = project.sweep_at <= time.time()
    if project.failures or (sweep_due and sweep_of(project).after is None):
        project = refresh_details(service, project)

    with database.read() as connection:
        deletions = inbox.has_unplaced(connection, project_id)
    if deletions:
        with database.write() as connection:
            inbox.place_deletions(connection, project_id)

    for live in (True, False):
        with database.read() as connection:
            entries = inbox.due(connection, project_id, time.time(), TASKS_AT_ONCE, live=live)
        if entries:
            score_entries(service, project, entries)
    if sweep_due and not entries:
        sweep_page(service, project)
    if project.review_at is not None and project.review_at <= time.time():
        review(service, project_id)


def _pause(service: Service, project: StoredProject, error: Exception) -> None:
    pause = min(2 ** min(project.failures, 10) / 2, LONGEST_PAUSE_SECONDS)
    refused = isinstance(error, LabelStudioError) and error.status in (401, 403, 404)
    if refused and project.failures > 5:
        pause = REFUSED_PAUSE_SECONDS
    cause = str(error) if isinstance(error, HeadstartError) else f"{type(error).__name__}: {error}"
    with service.database.write() as connection:
        projects.update(
            connection,
            project.project_id,
            failures=project.failures + 1,
            retry_at=time.time() + pause,
            error=cause,
        )
