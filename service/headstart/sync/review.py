"""Looks at a project after its scores changed, and raises the alerts that are due."""

import time

import msgspec

from headstart.alerts.alert import new_alert, store_alert
from headstart.alerts.trend_changes import Announced, trend_change
from headstart.analysis.breakdowns import by_kind, unit
from headstart.analysis.outlook import outlook_of
from headstart.analysis.selection import Selection
from headstart.core.projects import describe, selection_of, settings_of
from headstart.core.service import Service
from headstart.gateway.experiment_status import experiment_of, review_experiment
from headstart.store import alerts, inbox, projects
from headstart.store.projects import StoredProject
from headstart.sync.sweep import sweep_of

_SESSION = "session "


def review(service: Service, project_id: int) -> None:
    """Runs under the project's lock."""
    with service.database.read() as connection:
        project = projects.get(connection, project_id)
        behind = inbox.waiting(connection, project_id, live=False)
    # Half a backfill would announce states that are long past.
    caught_up = not behind and sweep_of(project).since is not None
    if caught_up:
        settings = settings_of(project)
        selection = selection_of(service, project, settings)
        each = unit(by_kind(selection))
        _review_trend(service, project, selection, each)
        if experiment := experiment_of(service, project_id, selection, settings.thresholds):
            review_experiment(service, describe(service, project), experiment, each)
    with service.database.write() as connection:
        projects.update(connection, project_id, review_at=None if caught_up else time.time() + 1)


def _review_trend(
    service: Service, project: StoredProject, selection: Selection, each: str
) -> None:
    session, trend, *_ = outlook_of(selection, settings_of(project))
    if session is None:
        return
    with service.database.read() as connection:
        announced = {
            int(subject.removeprefix(_SESSION)): msgspec.convert(state, Announced)
            for subject, state in alerts.watched(connection, project.project_id).items()
            if subject.startswith(_SESSION)
        }
    changed, change = trend_change(announced, session, trend, each)
    alert = change and new_alert(service, describe(service, project), *change)
    if not changed:
        return
    with service.database.write() as connection:
        for number, state in changed.items():
            subject = f"{_SESSION}{number}"
            alerts.watch(connection, project.project_id, subject, msgspec.to_builtins(state))
        if alert:
            alert.score, alert.session, alert.trend = trend.level, session, trend
            store_alert(connection, alert)
