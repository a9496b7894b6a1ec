"""Watches eval sets, and scores new model versions, on threads that nothing else waits for."""

import logging
import time
from collections.abc import Callable
from functools import partial

from headstart.core.backend import backend_of
from headstart.core.service import Service
from headstart.errors import HeadstartError
from headstart.evalset import sets
from headstart.evalset.alerting import review_set
from headstart.evalset.status import clean_revision
from headstart.store import evalsets, scores
from headstart.store.evalsets import StoredSet

log = logging.getLogger(__name__)

LOOK_SECONDS = 2.0
REST_FACTOR = 20  # a round is followed by a pause this many times as long, up to a minute
LABELING_SECONDS = 60.0
SLOW_SECONDS = 600.0  # between looks that nothing else calls for

Job = Callable[[Service, StoredSet], None]


def jobs() -> dict[str, Job]:
    """What is done for each eval set, by the name of its loop."""
    return {"eval-alerts": partial(_review, {}), "eval-scoring": look_if_due}


def look_if_due(service: Service, stored: StoredSet) -> None:
    info, project_id = stored.info, stored.project_id
    if stored.due_at > time.time() or info.eval_project is None:
        return
    pause = service.environment.eval_seconds
    rest = pause or SLOW_SECONDS
    if not info.frozen_at:
        rest = min(rest, LABELING_SECONDS)
    sets.save(service, stored, due_at=time.time() + rest)  # first, so that a fault cannot loop

    from headstart.evalset import labeling, versions  # most processes never need their libraries

    try:
        labeling.refresh(service, project_id)
    except HeadstartError as error:  # the set's status says so too, and scoring may still work
        log.warning("Project %s: %s", project_id, error)
    if not (info.frozen_at and pause):
        return
    problem = None
    try:
        if backend := backend_of(service, project_id):
            options = versions.options_of(service, project_id)
            versions.score_from_backend(service, stored, backend, options, only_new=True)
    except HeadstartError as error:
        problem = str(error)
    sets.save(service, stored, backend_error=problem, due_at=time.time() + rest)


def run_round(service: Service, name: str, job: Job) -> float:
    """Does the job for each eval set. Returns the seconds to rest before the next round."""
    began, failure = time.thread_time(), None
    with service.database.read() as connection:
        projects = {stored.project_id for stored in evalsets.every(connection)}
    for project_id in sorted(projects):
        try:
            with service.database.lock(f"{name}-{project_id}") as had:
                if had:
                    job(service, sets.find_set(service, project_id))
        except Exception as error:  # one project's trouble must not stop the others
            failure = error
    if failure:
        raise failure
    return min(max(LOOK_SECONDS, REST_FACTOR * (time.thread_time() - began)), 60)


def _review(seen: dict[int, object], service: Service, stored: StoredSet) -> None:
    """When something has changed, and now and then for the alerts that time brings."""
    project = service.project(stored.project_id)
    with service.database.read() as connection:
        scored = scores.revisions(connection, project.project_id)
    eval_set = clean_revision(service, project.project_id)
    state = scored, project.settings, eval_set, time.time() // SLOW_SECONDS
    if seen.get(stored.project_id) != state:
        review_set(service, stored)
        seen[stored.project_id] = state
