"""The report's part on the blind sample, and its alert. They read only the store."""

from functools import lru_cache

import numpy as np

from headstart.alerts.alert import AlertType, News, announce, announced
from headstart.analysis.outcomes import tally
from headstart.analysis.selection import Selection
from headstart.core.service import Service
from headstart.gateway.blind_sample import TRIAL, Experiment, agreement, analyse_blind_sample
from headstart.gateway.findings import slowdown_change
from headstart.scoring.arrays import table
from headstart.scoring.matching import grade
from headstart.scoring.thresholds import Thresholds
from headstart.store import gateway, gateway_images, scores
from headstart.store.database import Connection, Database
from headstart.store.gateway import Route

MOST_CACHED_PAGES = 2048  # about 70 MB when all are full


def experiment_of(
    service: Service, project_id: int, selection: Selection, thresholds: Thresholds
) -> Experiment | None:
    database = service.database
    with database.read() as connection:
        route = gateway.get(connection, project_id)
        if not (route or gateway_images.has_trials(connection, project_id)):
            return None
        revisions = scores.revisions(connection, project_id)
        stopped = _why_it_stopped(connection, project_id, route)
    pages = [_page(database, project_id, *page, thresholds) for page in revisions.items()]
    trials = np.frombuffer(b"".join(pages), TRIAL)
    experiment = analyse_blind_sample(trials, selection, route.blind_share if route else None)
    if experiment and stopped:
        experiment.more_blind_images, experiment.note = 0, experiment.note or stopped
    return experiment


def _why_it_stopped(connection: Connection, project_id: int, route: Route | None) -> str | None:
    if not (route and route.blind_share):
        return "No more tasks are being made blind."
    if gateway.all_open_tasks_hold_predictions(connection, project_id):
        return (
            "Every open task already holds a prediction, so none can be blind. Import tasks with "
            "none, or delete the predictions of tasks that nobody has open."
        )
    return None


@lru_cache(MOST_CACHED_PAGES)
def _page(
    database: Database, project_id: int, page: int, _revision: int, thresholds: Thresholds
) -> bytes:
    with database.read() as connection:
        rows, overlaps = gateway_images.trials_on_page(connection, project_id, page)
    if not rows:
        return b""
    outcomes = grade(overlaps, thresholds)
    predicted, agreed = agreement(tally(outcomes["image"], outcomes["outcome"], len(rows)))
    columns = dict(
        zip(("task", "annotation", "blind", "share"), zip(*rows, strict=True), strict=True)
    )
    return table(TRIAL, len(rows), **columns, predicted=predicted, agreed=agreed).tobytes()


def review_experiment(service: Service, project_id: int, experiment: Experiment, unit: str) -> None:
    """Raises an alert when prelabels begin, or cease, to slow labelers down."""
    was_slow = bool(announced(service, project_id).get(AlertType.SLOWDOWN))
    if words := slowdown_change(experiment.time, was_slow, unit):
        news = News(AlertType.SLOWDOWN_ENDED if was_slow else AlertType.SLOWDOWN, words)
        announce(service, project_id, news, {AlertType.SLOWDOWN: not was_slow})
