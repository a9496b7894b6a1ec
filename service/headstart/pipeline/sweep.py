"""Finds the changes that no webhook announced, and puts their tasks in the inbox.

A sweep lists tasks by id, a page at a time and without their content. It usually lists only
those changed since the last one. A full sweep lists all, and so also finds deleted tasks; the
first one is the backfill. Its position is stored with each page, so it resumes after a crash.
"""

import time

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from headstart.errors import InputError
from headstart.labelstudio import reads
from headstart.labelstudio.tasks import seconds
from headstart.pipeline.service import Service
from headstart.store import inbox, projects, tasks
from headstart.store.projects import StoredProject

SWEEP_SECONDS = 60
OVERLAP_SECONDS = 30  # a change can become visible some time after the moment it is stamped with


class Sweep(Struct, frozen=True):
    since: float | None = None  # None for a full sweep
    after: int | None = None  # the last id listed; None between sweeps
    newest: float = 0  # the project's latest change when the sweep began
    settled: bool = False  # the sweep before began with the same latest change
    total: int = 0  # tasks in Label Studio when it began


def sweep_of(project: StoredProject) -> Sweep:
    return msgspec.convert(project.sweep or {}, Sweep)


def refresh_details(service: Service, project: StoredProject) -> StoredProject:
    """The project's title, labeling config and people."""
    api, project_id = service.label_studio, project.project_id
    info = reads.project_info(api, project_id)
    if project.identity and info.created_at != project.identity:
        raise InputError(
            f"Project {project_id} in Label Studio is not the one that was connected under this "
            f"id. To start over with the new one, run `headstart forget {project_id}`."
        )
    people = {str(id_): name for id_, name in (reads.people(api) or {}).items()}
    with service.database.write() as connection:
        if project.identity and info.controls != project.controls:  # decides what is scored
            tasks.mark_all_changed(connection, project_id)
            projects.update(connection, project_id, sweep=None, sweep_at=0)
        projects.update(
            connection,
            project_id,
            title=info.title or "",
            identity=info.created_at,
            controls=info.controls,
            people=(project.people or {}) | people,
        )
        return projects.get(connection, project_id)


def sweep_page(service: Service, project: StoredProject) -> None:
    """Lists the next page, beginning or ending the sweep as needed."""
    api, project_id, sweep = service.label_studio, project.project_id, sweep_of(project)
    if sweep.after is None:
        sweep = _begin(sweep, reads.newest_change(api, project_id))
    after = sweep.after or 0
    page = reads.list_tasks(api, project_id, after, sweep.since)
    listed = {task.id: task for task in page.tasks if task.id > after}
    last = max(listed) if listed and page.total > len(page.tasks) else None

    with service.database.read() as connection:
        seen = tasks.seen(connection, project_id, listed)
        stamps = {id_: seconds(task.updated_at) for id_, task in listed.items()}
        changed = {id_: stamp for id_, stamp in stamps.items() if seen.get(id_) != stamp}
        queued = tasks.annotated(connection, project_id, changed)
        queued |= {id_ for id_ in changed if listed[id_].may_be_annotated}
        if sweep.since is None:
            queued |= tasks.between(connection, project_id, after, last) - listed.keys()
        held = tasks.count(connection, project_id) + len(listed.keys() - seen.keys())

    progress = {"sweep": msgspec.to_builtins(replace(sweep, after=last))}
    if last is None:
        progress = _end(service, project_id, sweep, held)
    with service.database.write() as connection:
        tasks.note(connection, project_id, changed)
        arrivals = [(project_id, task, None, None) for task in sorted(queued)]
        inbox.add(connection, arrivals, time.time(), live=False)
        projects.update(connection, project_id, **progress)


def _begin(previous: Sweep, top: reads.Page[reads.Listed]) -> Sweep:
    newest = max((seconds(task.updated_at) for task in top.tasks), default=0)
    return Sweep(previous.since, 0, newest, newest == previous.newest, top.total)


def _end(service: Service, project: int, sweep: Sweep, held: int) -> dict[str, object]:
    if sweep.since is not None and held != sweep.total:
        # Tasks imported meanwhile explain a count in between. Else some were deleted or missed.
        total_now = reads.newest_change(service.label_studio, project).total
        if not sweep.total < held <= total_now:
            return {"sweep": None, "sweep_at": 0}
    since = max(0, sweep.newest - (0 if sweep.settled else OVERLAP_SECONDS))
    now = time.time()
    pause = float(service.environment.get("HEADSTART_SWEEP_SECONDS") or SWEEP_SECONDS)
    finished = replace(sweep, since=since, after=None)
    return {"sweep": msgspec.to_builtins(finished), "sweep_at": now + pause, "synced_at": now}
