"""The list of projects."""

from datetime import datetime
from hashlib import sha256

from msgspec import Struct

from headstart.alerts.alert import recent_alerts
from headstart.analysis import points
from headstart.analysis.breakdowns import by_kind, unit
from headstart.analysis.counts import Level, level_of
from headstart.analysis.outlook import Current, outlook_of
from headstart.analysis.trend import Trend
from headstart.analysis.trend_words import describe_trend
from headstart.core.projects import describe, selection_of, settings_of
from headstart.core.service import Service
from headstart.evalset.status import clean_revision
from headstart.report.building import last_activity
from headstart.report.staleness import sync_notices
from headstart.store import gateway, projects, scores, tasks
from headstart.store.projects import StoredProject

SPARKLINE_POINTS = 40


class ProjectRow(Struct):
    id: int
    title: str
    efficiency_level: Level  # of the current model, as is `score`
    score: float | None
    current: Current | None
    images: int
    unit: str  # what one of those is called: an image or a task
    sparkline: list[float]
    trend: Trend
    trend_title: str
    last_activity: datetime | None
    notices: list[str]


def project_rows(service: Service) -> list[ProjectRow]:
    """The most recently active first."""
    with service.database.read() as connection:
        stored = projects.every(connection)
    rows = [project_row(service, project) for project in stored]
    return sorted(
        rows, key=lambda row: -(row.last_activity.timestamp() if row.last_activity else 0)
    )


def project_row(service: Service, project: StoredProject) -> ProjectRow:
    settings = settings_of(project)
    selection = selection_of(service, project, settings)
    _, trend, current, _ = outlook_of(selection, settings)
    score, images = current.score if current else None, len(selection.counts)
    size = max(settings.images_per_point, -(-images // SPARKLINE_POINTS))
    line = points.points(selection.timeline, selection.counts, size)[-2 * SPARKLINE_POINTS :]
    each = unit(by_kind(selection))
    return ProjectRow(
        id=project.project_id,
        title=describe(service, project).title,
        efficiency_level=level_of(score),
        score=score,
        current=current,
        images=images,
        unit=each,
        sparkline=[point.score for point in line if point.score is not None],
        trend=trend,
        trend_title=describe_trend(trend, each).title,
        last_activity=last_activity(selection.scored.images),
        notices=sync_notices(service, project),
    )


def revision(service: Service, project_id: int | None) -> str:
    """Changes when a page on the project, or on all, would. Cheap enough to ask for often."""
    with service.database.read() as connection:
        if project_id is None:
            stored = projects.every(connection)
        else:
            stored = [projects.get(connection, project_id)]
        state: list[object] = [
            read(connection, p.project_id)
            for p in stored
            for read in (scores.revisions, tasks.count, gateway.get)
        ]
    state += [(p.title, p.settings, p.people, sync_notices(service, p)) for p in stored]
    state += [clean_revision(service, p.project_id) for p in stored]
    state += recent_alerts(service, project_id)
    return sha256(repr(state).encode()).hexdigest()[:16]
