"""Looks at a project after its scores changed, and raises the alerts that are due."""

import time

from headstart.alerts.labeler_flags import review_flags
from headstart.alerts.trend_changes import review_trend
from headstart.analysis.breakdowns import by_kind, unit
from headstart.analysis.outlook import outlook_of
from headstart.core.projects import selection_of, settings_of
from headstart.core.service import Service
from headstart.gateway.blind_sample_status import experiment_of, review_experiment
from headstart.gateway.challenger_status import review_comparison
from headstart.gateway.hold import review_hold
from headstart.store import inbox, projects
from headstart.sync.sweep import sweep_of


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
        session, trend, current, *_ = outlook_of(selection, settings)
        if session is not None:
            review_trend(service, project_id, session, trend, each, settings)
        review_flags(service, project_id, selection.flags, each)
        if experiment := experiment_of(service, project_id, selection, settings.thresholds):
            review_experiment(service, project_id, experiment, each)
        review_comparison(service, project_id, selection, each)
        review_hold(service, project_id, settings.prelabel_from, settings.thresholds, current, each)
    with service.database.write() as connection:
        projects.update(connection, project_id, review_at=None if caught_up else time.time() + 1)
