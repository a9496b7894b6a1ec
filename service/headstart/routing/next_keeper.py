"""The service's part in the Next tab: it fills it on request, and tops it up as it runs low."""

import time
from contextlib import suppress

from headstart.core.pool import ProjectPool
from headstart.core.projects import slowdown
from headstart.core.service import Service
from headstart.errors import HeadstartError, NotFoundError
from headstart.routing.accepting import audit_tasks
from headstart.routing.next_tab import fill, lacks_audit, runs_low, save_state, state_of
from headstart.routing.open_tasks import open_tasks, tasks_with_drafts
from headstart.store import next_tabs
from headstart.store.next_records import Filled
from headstart.store.next_tabs import NextOptions, NextState, Step
from headstart.text import error_line

BUSY_SECONDS, QUIET_SECONDS = 10.0, 60.0  # between looks at a tab, with and without submits
LABELING_SECONDS = 600.0  # after a submit, for which a project counts as busy
SHORT_SECONDS = 600.0  # before a tab that lacked tasks is filled again, since more may have come
PROGRESS_SECONDS = 2.0
MOST_THREADS = 8


class _Superseded(Exception):
    """The options changed during the fill, or the tab was switched off."""


def start_next_keeper(service: Service) -> None:
    """Works on each project that is due, in a pool, since a backend can hang."""

    def due() -> list[int]:
        with service.database.read() as connection:
            states = next_tabs.every(connection)
        return [id_ for id_, one in states.items() if _is_due(service, id_, one)]

    pool = ProjectPool(service, "next-threads", lambda id_: keep_filled(service, id_), MOST_THREADS)
    pool.submit_regularly("next-tabs", due, 1)


def request_fill(service: Service, project_id: int, options: NextOptions) -> None:
    save_state(service, project_id, options=options, requested=True, error=None)


def keep_filled(service: Service, project_id: int) -> None:
    """Fills a project's tabs if that is asked for or needed. A failure goes into its state."""
    with service.database.lock(f"next-{project_id}") as ours, suppress(NotFoundError):
        state = state_of(service, project_id)
        if not (ours and state.options and _is_due(service, project_id, state)):
            return
        options, last, error = state.options, state.filled, None
        try:
            if state.requested or not last or len(last.tabs) != options.labelers or state.error:
                fill(service, project_id, options, _Reporter(service, project_id, options))
            elif _needs_top_up(service, project_id, last, options):
                reporter = _Reporter(service, project_id, options)
                fill(service, project_id, options, reporter, top_up=True)
        except _Superseded:
            return
        except Exception as failure:
            error = str(failure) if isinstance(failure, HeadstartError) else error_line(failure)
        if state_of(service, project_id).options == options:
            pause = _pause(service, project_id, failed=bool(error))
            done = {"requested": False} if state.requested else {}
            save_state(
                service, project_id, error=error, progress=None, due_at=time.time() + pause, **done
            )


def _is_due(service: Service, project_id: int, state: NextState) -> bool:
    """A due time further off than the pause is from an idle time, or the clock has gone back."""
    if not state.options:
        return False
    if state.requested or not state.options.keep_filled:
        return state.requested
    pause = _pause(service, project_id, failed=bool(state.error))
    return not 0 < state.due_at - time.time() <= pause + 1


def _pause(service: Service, project_id: int, *, failed: bool) -> float:
    project = service.project(project_id)
    busy = time.time() - (project.webhook_at or 0) < LABELING_SECONDS
    return BUSY_SECONDS if busy and not failed else QUIET_SECONDS * slowdown(project)


def _needs_top_up(service: Service, project_id: int, last: Filled, options: NextOptions) -> bool:
    audit = audit_tasks(service, project_id)
    listed = [task for tab in last.tabs for task in tab.tasks]
    found = open_tasks(service.label_studio, project_id, {*listed, *audit})
    still_open = dict(found).keys() - tasks_with_drafts(service.label_studio, project_id)
    rested = time.time() - last.at.timestamp() > SHORT_SECONDS
    for number, tab in enumerate(last.tabs):
        own = [t for t in audit if t in still_open and t % len(last.tabs) == number]
        short = len(tab.tasks) < options.count
        if runs_low(tab, still_open) and (rested or not short):
            return True
        if lacks_audit(tab, own[: options.count], still_open):
            return True
    return False


class _Reporter:
    """Stores a fill's progress now and then, and ends the fill if it is no longer wanted."""

    def __init__(self, service: Service, project_id: int, options: NextOptions) -> None:
        self._service, self._project_id, self._options = service, project_id, options
        self._due = 0.0

    def __call__(self, step: str, done: int, total: int | None) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + PROGRESS_SECONDS
        if state_of(self._service, self._project_id).options != self._options:
            raise _Superseded
        save_state(self._service, self._project_id, progress=Step(step, done, total))
