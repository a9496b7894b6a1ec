"""Fills a tab in Label Studio with the tasks to label next, and takes it away again."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from headstart.analysis.stream import Period, chosen_by_confidence
from headstart.core.projects import settings_of
from headstart.core.service import Service
from headstart.core.tabs import show_parts
from headstart.errors import InputError
from headstart.labelstudio.reads import untouched_tasks
from headstart.labelstudio.tabs import TASKS_PER_TAB
from headstart.progress import Progress, silent
from headstart.routing.accepting import audit_tasks
from headstart.routing.choosing import choose
from headstart.routing.rating import Rater
from headstart.store import next_tabs
from headstart.store.evalsets import held_out_tasks
from headstart.store.next_records import Filled, NextTab
from headstart.store.next_tabs import NextOptions, NextState

NAME = "Next"
LOW_SHARE = 0.1  # of a tab's tasks; with no more left it is topped up
MOST_READ_AGAIN = 5000  # stored predictions, for a top-up
NEGLIGIBLE_SHARE = 0.01  # of the open tasks; taking so few out leaves the rest a fair sample


def state_of(service: Service, project_id: int) -> NextState:
    service.project(project_id)
    with service.database.read() as connection:
        return next_tabs.get(connection, project_id)


def save_state(service: Service, project_id: int, **values: Any) -> None:
    with service.database.write() as connection:
        next_tabs.update(connection, project_id, **values)


def options_with(service: Service, project_id: int, changes: Any) -> NextOptions:
    """Returns the project's options after the changes. Those not named stay as they were."""
    if not isinstance(changes, Mapping):
        raise InputError('The options must be a JSON object, such as {"count": 100}.')
    saved = state_of(service, project_id).options or NextOptions()
    try:
        return msgspec.convert({**asdict(saved), **changes}, NextOptions)
    except msgspec.ValidationError as error:
        raise InputError(
            f"The options are count (1 to {TASKS_PER_TAB}), labelers (1 to 20), ask (0 or more) "
            f"and keep_filled: {error}."
        ) from None


def fill_now(
    service: Service,
    project_id: int,
    options: NextOptions,
    progress: Progress = silent,
    *,
    dry_run: bool = False,
) -> Filled:
    """Fills the tabs afresh, once any other fill has ended. A dry run only makes the list."""
    progress("Waiting for another fill to end", 0, None)
    with service.database.lock(f"next-{project_id}", wait=True):
        if dry_run:
            return _list_tasks(service, project_id, options, progress, top_up=False)
        filled = fill(service, project_id, options, progress)
        save_state(service, project_id, options=options, requested=False)
        return filled


def fill(
    service: Service,
    project_id: int,
    options: NextOptions,
    progress: Progress,
    *,
    top_up: bool = False,
) -> Filled:
    """Lists the tasks and shows them. The caller holds the project's lock `next`."""
    filled = _list_tasks(service, project_id, options, progress, top_up=top_up)
    periods = state_of(service, project_id).periods
    if any(tab.least_confident for tab in filled.tabs) and (not periods or periods[-1].until):
        # Before the tab exists, so that no task of it can get into the sample.
        save_state(service, project_id, periods=[*periods, Period(filled.at.timestamp())])
    shown = show_parts(service, project_id, NAME, [tab.tasks for tab in filled.tabs])
    for tab, link in zip(filled.tabs, shown.links, strict=True):
        tab.url = link.url
    save_state(service, project_id, filled=filled, error=None, progress=None)
    return filled


def runs_low(tab: NextTab, still_open: Collection[int]) -> bool:
    return sum(task in still_open for task in tab.tasks) <= LOW_SHARE * len(tab.tasks)


def lacks_audit(tab: NextTab, audit: Collection[int], still_open: Collection[int]) -> bool:
    """Tells whether the tab has other tasks while some of its open audit tasks wait outside."""
    others = any(task in still_open for task in (*tab.least_confident, *tab.random))
    return others and not set(audit) <= set(tab.tasks)


def switch_off(service: Service, project_id: int) -> NextState:
    """Removes the tabs. If they left the other open tasks a fair sample, all count again."""
    project = service.project(project_id)
    save_state(service, project_id, options=None, requested=False)  # which ends the service's fill
    with service.database.lock(f"next-{project_id}", wait=True):
        show_parts(service, project_id, NAME, [])
        state = state_of(service, project_id)
        periods = state.periods
        if state.filled and periods and not periods[-1].until:
            images = service.loader.load(project_id, settings_of(project).thresholds).images
            chosen = chosen_by_confidence(images, periods).sum()
            if chosen <= NEGLIGIBLE_SHARE * state.filled.open_tasks:
                periods[-1] = Period(periods[-1].since, datetime.now(UTC).timestamp())
        with service.database.write() as connection:
            next_tabs.update(connection, project_id, **asdict(NextState(periods=periods)))
            next_tabs.forget_ratings(connection, project_id)
    return state_of(service, project_id)


def _list_tasks(
    service: Service, project_id: int, options: NextOptions, progress: Progress, *, top_up: bool
) -> Filled:
    last = state_of(service, project_id).filled
    tasks = untouched_tasks(service.label_studio.patient, project_id, progress)
    with service.database.read() as connection:
        for task in held_out_tasks(connection, project_id):
            tasks.pop(task, None)
    if not (tasks or top_up):
        raise InputError(f"Project {project_id} has no open task to label next.")
    rater = Rater(service, project_id, last.at.timestamp() if last else 0, progress)
    rated = rater.rate(tasks, MOST_READ_AGAIN if top_up else None, options.ask)
    audit = [task for task in audit_tasks(service, project_id) if task in tasks]

    tabs = []
    for number in range(options.labelers):
        # By id, so that a task stays with one labeler, whichever lists their browsers still hold.
        own = {task for task in tasks if task % options.labelers == number}
        first = [task for task in audit if task in own][: options.count]
        tab = NextTab(first, [], [])
        if top_up and last:
            tab = last.tabs[number]
            if not runs_low(tab, own) and not lacks_audit(tab, first, own):
                tabs.append(tab)
                continue
            # A labeler may be at what is left, so that stays if there is room.
            others, room = own.difference(first), options.count - len(first)
            random = [task for task in tab.random if task in others][:room]
            least = [task for task in tab.least_confident if task in others][: room - len(random)]
            tab = NextTab(first, least, random)
        tabs.append(_made_up(tab, own, rated.confidence, options.count))
    stored = len(rated.confidence) - rated.asked
    return Filled(datetime.now(UTC), tabs, len(tasks), stored, rated.asked)


def _made_up(tab: NextTab, tasks: set[int], confidence: Mapping[int, float], count: int) -> NextTab:
    """Adds tasks to a tab until it has `count`."""
    ids = sorted(tasks.difference(tab.tasks))
    known = np.array([confidence.get(task, np.nan) for task in ids], float)
    least, random = choose(np.array(ids, np.int64), known, max(count - len(tab.tasks), 0))
    return replace(
        tab,
        least_confident=tab.least_confident + least.tolist(),
        random=tab.random + random.tolist(),
    )
