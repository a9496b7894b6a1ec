"""Scores a batch from the inbox: fetches its tasks as they are now, and stores the outcome.

A webhook only says which task changed, so duplicates and their order cannot matter.
"""

import logging
import time
from collections.abc import Sequence

from headstart.core.projects import reading_of
from headstart.core.service import Service
from headstart.errors import HeadstartError
from headstart.gateway.journal import Journal
from headstart.gateway.prediction_history import GatewayHistory
from headstart.labelstudio import memory, reads
from headstart.labelstudio.client import LabelStudioError
from headstart.labelstudio.reading import measure_images, read_images
from headstart.labelstudio.tasks import Task
from headstart.labelstudio.webhooks import read_hint
from headstart.scoring.names import Names
from headstart.store import gateway, gateway_images, inbox, projects, scores, tasks
from headstart.store.projects import StoredProject
from headstart.sync.sweep import checked_info, sweep_of
from headstart.text import error_line

log = logging.getLogger(__name__)

TASKS_AT_ONCE = 200
LONGEST_RETRY_SECONDS = 3600
REVIEWED_PER_SECOND = 50_000  # a review reads the whole project, so a large one has fewer
# No usable answer, or an error on Label Studio's side.
_MAY_BE_ONE_TASK = (None, 400, 500, 502, 504)


def score_entries(service: Service, project: StoredProject, entries: Sequence[inbox.Entry]) -> None:
    """Scores inbox entries. A batch that fails is halved, so one bad task blocks no other."""
    try:
        _score(service, project, entries)
        return
    except LabelStudioError as error:
        if error.status not in _MAY_BE_ONE_TASK or error.retry_after:
            raise
        reads.newest_change(service.label_studio, project.project_id)  # raises if all reads fail
        cause = str(error)
    except HeadstartError:
        raise
    except Exception as error:
        log.exception("Scoring failed", extra={"project": project.project_id})
        cause = error_line(error)

    ids = sorted({entry.task_id for entry in entries})
    if len(ids) > 1:
        middle = ids[len(ids) // 2]
        score_entries(service, project, [entry for entry in entries if entry.task_id < middle])
        score_entries(service, project, [entry for entry in entries if entry.task_id >= middle])
        return
    attempts = max(entry.attempts for entry in entries) + 1
    due_at = time.time() + min(2 ** min(attempts - 1, 20), LONGEST_RETRY_SECONDS)
    log.warning("A task failed: %s", cause, extra={"project": project.project_id, "task": ids[0]})
    with service.database.write() as connection:
        inbox.postpone(connection, [entry.id for entry in entries], attempts, due_at, cause)


def _score(service: Service, project: StoredProject, entries: Sequence[inbox.Entry]) -> None:
    project_id, ids = project.project_id, {entry.task_id for entry in entries}
    found = reads.fetch_listed(service.label_studio, project_id, ids)
    fetched = {listed.id: task for listed, task in found}
    stamps = {listed.id: listed.stamp for listed, _ in found}
    _confirm_source(service, project, stamps)
    # A quick submit gets here before the gateway's loop has stored what the task opened with.
    Journal(service.environment).store(service.database)
    with service.database.read() as connection:
        stored = tasks.regions(connection, project_id, ids)
        history = GatewayHistory(connection, project_id, [listed for listed, _ in found])
    hinted = {entry.task_id for entry in entries if entry.hint}
    if at_stake := sorted((stored.keys() | hinted) - fetched.keys()):
        _confirm_gone(service, project, at_stake)
    _add_remembered(fetched, stored, entries)
    history.add_served(fetched)

    images = history.name_versions(read_images(fetched.values(), reading_of(project)))
    regions = [(i.task.id or 0, i.annotation.id or 0, memory.memorize(i)) for i in images]
    measured = measure_images(images)
    rows = scores.pack(project_id, measured)
    trials = history.trials(images, reading_of(project))
    handled = history.handled(images, reading_of(project))
    with service.database.write() as connection:
        tasks.note(connection, project_id, stamps)
        tasks.remove(connection, project_id, ids - fetched.keys())
        tasks.replace_regions(connection, project_id, ids, regions)
        scores.replace(connection, project_id, ids, rows, Names(measured.names | history.names))
        gateway_images.replace(connection, project_id, ids, handled, trials)
        gateway.remove_tasks(connection, project_id, ids - fetched.keys())
        inbox.remove(connection, [entry.id for entry in entries])
        pause = 1 + sweep_of(project).total / REVIEWED_PER_SECOND
        projects.note_scored(connection, project_id, len(ids), time.time() + pause)
    log.debug("Scored %d tasks", len(ids), extra={"project": project_id})


def _confirm_source(
    service: Service, project: StoredProject, stamps: dict[int, tasks.Stamp]
) -> None:
    """Refuses another Label Studio, which answers for the same ids. A task that is as the sweep
    listed it, to the microsecond, spares the question."""
    with service.database.read() as connection:
        listed = tasks.seen(connection, project.project_id, stamps)
    if not listed.items() & stamps.items():
        checked_info(service, project)


def _confirm_gone(service: Service, project: StoredProject, absent: list[int]) -> None:
    """Checks absent tasks by other routes, since an empty reply must not erase history."""
    api = service.label_studio
    reads.newest_change(api, project.project_id)
    for task in {*absent[:2], *absent[-2:]}:
        if reads.has_annotations(api, project.project_id, task):
            raise LabelStudioError(f"Label Studio's task list left out task {task}, which exists.")


def _add_remembered(
    fetched: dict[int, Task], stored: dict[int, dict[int, bytes]], entries: Sequence[inbox.Entry]
) -> None:
    known = {task: [*map(memory.recall, stored.get(task, {}).values())] for task in fetched}
    for entry in entries:
        if entry.hint and entry.task_id in known:
            known[entry.task_id].append(read_hint(entry.hint))
    for id_, task in fetched.items():
        memory.remind(task, known[id_])
