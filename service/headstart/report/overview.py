"""The list of projects."""

from datetime import datetime
from hashlib import sha256
from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import replace

from headstart.alerts.alert import recent_alerts
from headstart.analysis import points
from headstart.analysis.breakdowns import by_kind, unit
from headstart.analysis.counts import Level, level_of
from headstart.analysis.outlook import Current, outlook_of
from headstart.analysis.trend import Trend
from headstart.analysis.trend_words import describe_trend
from headstart.core.projects import describe, selection_of, settings_of
from headstart.core.sample import sample_states
from headstart.core.service import Service
from headstart.evalset.status import clean_revision
from headstart.report.building import last_activity
from headstart.report.staleness import notices_by_project, sync_notices
from headstart.store import audits, gateway, next_tabs, projects, scores, tasks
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


# Rows are small, so each project's last one is kept, whether or not its scores are in memory.
_kept_rows: WeakKeyDictionary[Service, dict[int, tuple[object, ProjectRow]]] = WeakKeyDictionary()


def project_rows(service: Service) -> list[ProjectRow]:
    """Lists the projects, the most recently active first."""
    stored, states = _row_states(service)
    known, kept = _kept_rows.get(service, {}), {}
    for project in stored:
        id_ = project.project_id
        unchanged = id_ in known and known[id_][0] == states[id_]
        kept[id_] = known[id_] if unchanged else (states[id_], _row(service, project))
    _kept_rows[service] = kept
    notices = notices_by_project(service, stored)
    rows = [replace(row, notices=notices[id_]) for id_, (_, row) in kept.items()]
    return sorted(
        rows, key=lambda row: -(row.last_activity.timestamp() if row.last_activity else 0)
    )


def _row_states(service: Service) -> tuple[list[StoredProject], dict[int, object]]:
    """Returns the projects, and for each all that its row is computed from, but the notices."""
    with service.database.read() as connection:
        stored, revised = projects.every(connection), scores.project_revisions(connection)
    sampled = sample_states(service)
    return stored, {
        p.project_id: (p.title, p.settings, revised.get(p.project_id), sampled.get(p.project_id))
        for p in stored
    }


def _row(service: Service, project: StoredProject) -> ProjectRow:
    settings = settings_of(project)
    selection = selection_of(service, project, settings)
    _, trend, current, _ = outlook_of(selection, settings)
    score, images = current.score if current else None, len(selection.counts)
    size = max(settings.images_per_point, -(-images // SPARKLINE_POINTS))
    line = points.points(selection, size)[-2 * SPARKLINE_POINTS :]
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
        notices=[],  # they change with the time
    )


def revision(service: Service, project_id: int | None) -> str:
    """Changes when a page on the project, or on all, would. Cheap enough to ask for often."""
    state: list[object]
    if project_id is None:
        stored, states = _row_states(service)
        state = [states, notices_by_project(service, stored)]
    else:
        with service.database.read() as connection:
            project = projects.get(connection, project_id)
            state = [
                read(connection, project_id)
                for read in (scores.revisions, tasks.count, gateway.get)
            ]
            state.append(replace(next_tabs.get(connection, project_id), due_at=0))
            state.append(audits.every(connection, project_id))
        state += project.title, project.settings, project.people, sync_notices(service, project)
        state.append(clean_revision(service, project_id))
    state += recent_alerts(service, project_id)
    return sha256(repr(state).encode()).hexdigest()[:16]
