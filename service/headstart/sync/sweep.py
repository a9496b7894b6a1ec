"""Finds the changes that no webhook announced, and puts their tasks in the inbox.

A sweep lists tasks by id, a page at a time and without their content. It usually lists only
those changed since the last one. A full sweep lists all, and so also finds deleted tasks; the
first one is the backfill. Its position is stored with each page, so it resumes after a crash.
"""

import time

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from headstart.core.projects import reading_of, slowdown
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.labelstudio import reads
from headstart.labelstudio.tasks import seconds
from headstart.store import inbox, projects, tasks
from headstart.store.projects import StoredProject

FULL_SWEEP_SECONDS = 6 * 3600  # for changes that no count shows, such as a restored Label Studio
SETTLED_SECONDS = 3 * 3600  # a full sweep so long after the last change is the last one
IDLE_PAUSE_SECONDS = 1200  # the longest to which an idle project's pause between sweeps grows
OVERLAP_SECONDS = 30  # a change can become visible some time after the moment it is stamped with


class Sweep(Struct, frozen=True):
    since: float | None = None  # None for a full sweep
    after: int | None = None  # the last id listed; None between sweeps
    began: float = 0
    full_at: float = 0  # when the last full sweep ended
    # The project when the sweep began:
    total: int = 0
    predictions: int = 0
    newest: float = 0  # its latest change, by Label Studio's clock
    newest_seen: float = 0  # since when that has been the latest, by ours
    changed_at: float = 0  # when a sweep last found that, or a count, changed
    uncounted: int = 0  # predictions that Label Studio counts for the project but for no task


def sweep_of(project: StoredProject) -> Sweep:
    return msgspec.convert(project.sweep or {}, Sweep)


def checked_info(service: Service, project: StoredProject) -> reads.ProjectInfo:
    """Refuses a project that has only the id of the connected one."""
    project_id = project.project_id
    info = reads.project_info(service.label_studio, project_id)
    if not reads.is_same_project(project.identity, info.created_at):
        raise InputError(
            f"Project {project_id} in Label Studio is not the one that was connected under this "
            f"id. Check LABEL_STUDIO_URL, or start over with `headstart forget {project_id}`."
        )
    return info


def refresh_details(service: Service, project: StoredProject) -> StoredProject:
    """Reads and stores the project's title, labeling config and people."""
    api, project_id = service.label_studio, project.project_id
    info = checked_info(service, project)
    people = {str(id_): name for id_, name in (reads.people(api) or {}).items()}
    controls = info.controls  # they decide what is scored
    with service.database.write() as connection:
        if project.confirmed and controls != reading_of(project).controls:
            tasks.mark_all_changed(connection, project_id)
            projects.update(connection, project_id, sweep=None, sweep_at=0)
        projects.update(
            connection,
            project_id,
            title=info.title or "",
            identity=info.created_at,
            controls=msgspec.to_builtins(controls),
            people=(project.people or {}) | people,
        )
        return projects.get(connection, project_id)


def longest_sweep_pause(service: Service) -> float:
    return max(service.environment.sweep_seconds, IDLE_PAUSE_SECONDS)


def _pause(service: Service, project: StoredProject) -> float:
    return min(service.environment.sweep_seconds * slowdown(project), longest_sweep_pause(service))


def skip_if_idle(service: Service, project: StoredProject) -> bool:
    """Puts off the sweep of an idle project, if one request shows that it has not changed."""
    sweep, now = sweep_of(project), time.time()
    asked_for = project.sweep_at == 0 or not 0 <= now - sweep.began < FULL_SWEEP_SECONDS
    if asked_for or slowdown(project) == 1:
        return False
    if _has_changed(sweep, reads.newest_change(service.label_studio, project.project_id)):
        return False
    next_at = now + _pause(service, project)
    with service.database.write() as connection:
        projects.update(connection, project.project_id, sweep_at=next_at, synced_at=now)
    return True


def wake_if_idle(service: Service, project: StoredProject) -> None:
    """Brings forward a sweep that was put off while the project was idle."""
    if project.sweep_at > time.time() + service.environment.sweep_seconds:
        with service.database.write() as connection:
            projects.update(connection, project.project_id, sweep_at=0)


def sweep_page(service: Service, project: StoredProject) -> None:
    """Lists the next page, beginning or ending the sweep as needed."""
    api, project_id, sweep = service.label_studio, project.project_id, sweep_of(project)
    if sweep.after is None:
        sweep = _begin(sweep, reads.newest_change(api, project_id))
    after = sweep.after or 0
    page = reads.list_tasks(api, project_id, reads.Listed, after, sweep.since)
    if after:  # the sweep may have been begun by another process, with another address
        checked_info(service, project)
    listed = {task.id: task for task in page.tasks if task.id > after}
    last = max(listed) if listed and page.total > len(page.tasks) else None

    with service.database.read() as connection:
        seen = tasks.seen(connection, project_id, listed)
        changed = {id_: task.stamp for id_, task in listed.items() if seen.get(id_) != task.stamp}
        queued = tasks.annotated(connection, project_id, changed)
        queued |= {id_ for id_ in changed if listed[id_].may_be_annotated}
        if sweep.since is None:
            queued |= tasks.between(connection, project_id, after, last) - listed.keys()

    with service.database.write() as connection:
        tasks.note(connection, project_id, changed)
        inbox.add_tasks(connection, project_id, sorted(queued), live=False)
        if last is not None:
            position = msgspec.to_builtins(replace(sweep, after=last))
            projects.update(connection, project_id, sweep=position)
    if last is None:
        _end(service, project_id, sweep)


def _begin(previous: Sweep, top: reads.TaskPage[reads.Listed]) -> Sweep:
    now, newest = time.time(), _newest(top)
    clock_went_back = now < previous.began - OVERLAP_SECONDS  # and maybe Label Studio's with it
    changed = clock_went_back or _has_changed(previous, top) or not previous.changed_at
    changed_at = now if changed else previous.changed_at
    settled = previous.full_at > changed_at + SETTLED_SECONDS
    stale = now >= previous.full_at + FULL_SWEEP_SECONDS and not settled
    return replace(
        previous,
        since=None if stale or clock_went_back else previous.since,
        changed_at=changed_at,
        after=0,
        began=now,
        total=top.total,
        predictions=top.total_predictions,
        newest=newest,
        newest_seen=min(previous.newest_seen, now) if newest == previous.newest else now,
    )


def _has_changed(previous: Sweep, top: reads.TaskPage[reads.Listed]) -> bool:
    before = previous.total, previous.predictions, previous.newest
    return before != (top.total, top.total_predictions, _newest(top))


def _newest(top: reads.TaskPage[reads.Listed]) -> float:
    return max((seconds(task.updated_at) for task in top.tasks), default=0)


def _end(service: Service, project: int, sweep: Sweep) -> None:
    now = time.time()
    with service.database.read() as connection:
        held = tasks.count(connection, project)
        uncounted = sweep.predictions - tasks.count_predictions(connection, project)
    if sweep.since is None:
        sweep = replace(sweep, full_at=now)
        if held == sweep.total:  # else the predictions of deleted tasks are still in the count
            sweep = replace(sweep, uncounted=uncounted)
    elif _missed_something(service, project, sweep, held, uncounted):
        with service.database.write() as connection:
            projects.update(connection, project, sweep=None, sweep_at=0)
        return
    since = sweep.newest
    if sweep.began - sweep.newest_seen < OVERLAP_SECONDS or since > sweep.began:
        # One stamp from the future must not hide every change until then.
        since = min(since, sweep.began) - OVERLAP_SECONDS
    finished = msgspec.to_builtins(replace(sweep, since=max(since, 0), after=None))
    next_at = now + _pause(service, service.project(project)._replace(sweep=finished))
    with service.database.write() as connection:
        projects.update(connection, project, sweep=finished, sweep_at=next_at, synced_at=now)


def _missed_something(
    service: Service, project: int, sweep: Sweep, held: int, uncounted: int
) -> bool:
    """Checks the counts, which alone show deleted tasks and predictions imported in bulk."""
    if (held, uncounted) == (sweep.total, sweep.uncounted):
        return False
    top = reads.newest_change(service.label_studio, project)
    if held != sweep.total:
        return not sweep.total < held <= top.total  # unless tasks were imported meanwhile
    return _newest(top) == sweep.newest  # else the labeling that goes on may explain it
