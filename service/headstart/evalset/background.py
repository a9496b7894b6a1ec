"""Watches eval sets, and scores new model versions, on threads that nothing else waits for."""

import logging
import time
from collections.abc import Callable
from functools import partial

from headstart.core.backend import backend_of
from headstart.core.pool import ProjectPool
from headstart.core.projects import slowdown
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
MOST_THREADS = 8
IDLE_SECONDS = 7200.0  # the longest to which an idle project's pause between looks grows


def start_eval_scoring(service: Service) -> None:
    """Looks at each eval set whenever it is due, in a pool, since a backend can hang."""

    def due() -> list[int]:
        return [id_ for id_, stored in _current_sets(service).items() if _is_due(service, stored)]

    job = partial(_with_lock, service, "eval-scoring", look_if_due)
    pool = ProjectPool(service, "eval-threads", job, MOST_THREADS)
    pool.submit_regularly("eval-scoring", due, LOOK_SECONDS)


def look_if_due(service: Service, stored: StoredSet) -> None:
    """Reads how the set's labeling stands, and scores the backend's version if it is new."""
    if not _is_due(service, stored):
        return
    project_id, pause = stored.project_id, _pause(service, stored)
    sets.save(service, stored, due_at=time.time() + pause)  # first, so that a fault cannot loop

    from headstart.evalset import labeling, versions  # most processes never need their libraries

    try:
        labeling.refresh(service, project_id)
    except HeadstartError as error:  # the set's status says so too, and scoring may still work
        log.warning("Project %s: %s", project_id, error)
    if not (stored.info.frozen_at and service.environment.eval_seconds):
        return
    problem = None
    try:
        if backend := backend_of(service, project_id):
            options = versions.options_of(service, project_id)
            versions.score_from_backend(service, stored, backend, options, only_new=True)
    except HeadstartError as error:
        problem = str(error)
    sets.save(service, stored, backend_error=problem, due_at=time.time() + pause)


def _is_due(service: Service, stored: StoredSet) -> bool:
    """Tells whether to look at a set now. A due time further off than the pause is from an idle
    time, or the clock has gone back."""
    if stored.info.eval_project is None:
        return False
    return not 0 < stored.due_at - time.time() <= _pause(service, stored) + 1


def _pause(service: Service, stored: StoredSet) -> float:
    usual = service.environment.eval_seconds or SLOW_SECONDS
    if not stored.info.frozen_at:
        return min(usual, LABELING_SECONDS)
    return min(usual * slowdown(service.project(stored.project_id)), max(usual, IDLE_SECONDS))


def review_sets(service: Service, seen: dict[int, object]) -> float:
    """Raises the alerts of every set. Returns the seconds to rest before the next round."""
    began, failure = time.thread_time(), None
    for project_id in _current_sets(service):
        try:
            _with_lock(service, "eval-alerts", partial(_review, seen), project_id)
        except Exception as error:  # one project's trouble must not stop the others
            failure = error
    if failure:
        raise failure
    return min(max(LOOK_SECONDS, REST_FACTOR * (time.thread_time() - began)), 60)


def _current_sets(service: Service) -> dict[int, StoredSet]:
    with service.database.read() as connection:
        return {stored.project_id: stored for stored in evalsets.every(connection)}


def _with_lock(
    service: Service, name: str, job: Callable[[Service, StoredSet], None], project_id: int
) -> None:
    with service.database.lock(f"{name}-{project_id}") as ours:
        if ours:
            job(service, sets.find_set(service, project_id))


def _review(seen: dict[int, object], service: Service, stored: StoredSet) -> None:
    """Reviews a set when something has changed, and now and then for what time brings."""
    project = service.project(stored.project_id)
    with service.database.read() as connection:
        scored = scores.revisions(connection, project.project_id)
    eval_set = clean_revision(service, project.project_id)
    state = scored, project.settings, eval_set, time.time() // SLOW_SECONDS
    if seen.get(stored.project_id) != state:
        review_set(service, stored)
        seen[stored.project_id] = state
