"""A connected project's settings, and its scored images under them."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from headstart.analysis.selection import Filters, Selection, select
from headstart.core.links import Project
from headstart.core.sample import model_sample
from headstart.core.service import Service
from headstart.errors import InputError, NotFoundError
from headstart.labelstudio.config import Controls
from headstart.labelstudio.reading import Reading
from headstart.scoring.thresholds import Thresholds
from headstart.settings import Settings, explicit, overridden, resolve, usable
from headstart.store import projects
from headstart.store.projects import StoredProject

QUIET_SECONDS = 3600  # with no change, before a project is polled less often
MOST_SLOWDOWN = 20


def settings_of(project: StoredProject, overrides: Mapping[str, Any] | None = None) -> Settings:
    return overridden(project.settings or {}, overrides or {})


def selection_of(
    service: Service, project: StoredProject, settings: Settings, filters: Filters | None = None
) -> Selection:
    thresholds = settings.thresholds
    return selections_of(service, project, settings, [thresholds], filters)[thresholds]


def selections_of(
    service: Service,
    project: StoredProject,
    settings: Settings,
    wanted: Iterable[Thresholds],
    filters: Filters | None = None,
) -> dict[Thresholds, Selection]:
    """Selects the same images under several confidence thresholds, and under none."""
    id_, pattern, filters = project.project_id, settings.version_pattern, filters or Filters()
    people = {int(person): name for person, name in (project.people or {}).items()}
    unhidden = replace(settings.thresholds, confidence_threshold=0.0)
    under = list(dict.fromkeys([unhidden, *wanted]))
    loaded, ordered = service.loader.load_in_order(id_, under, people, pattern)
    found: dict[Thresholds, Selection] = {}
    for thresholds, scored in zip(under, loaded, strict=True):
        chosen = select(scored, filters, pattern, as_worked=found.get(unhidden), ordered=ordered)
        found[thresholds] = model_sample(service, id_, chosen)
    return found


def describe(service: Service, project: StoredProject) -> Project:
    base, id_ = service.environment.label_studio_link, project.project_id
    return Project(id_, project.title or f"Project {id_}", base and f"{base}/projects/{id_}")


def save_settings(
    service: Service, project_id: int, values: Mapping[str, Any], *, merge: bool
) -> Settings:
    """Stores settings. Those not named stay with `merge`, and else return to their defaults."""
    saved = usable(service.project(project_id).settings)
    baseline = resolve(values).by_hand_project
    values = explicit({**saved, **values} if merge else values)
    if baseline:
        try:
            service.project(baseline)
        except NotFoundError as error:
            raise InputError(f"by_hand_project: {error}") from None
    with service.database.write() as connection:
        projects.update(connection, project_id, settings=values, review_at=0)
    return resolve(values)


def slowdown(project: StoredProject) -> float:
    """Returns how many times less often to poll Label Studio for a project: once more for each
    hour in which nothing has changed."""
    changed_at = (project.sweep or {}).get("changed_at")
    quiet = time.time() - max(changed_at, project.webhook_at or 0) if changed_at else 0
    return min(max(quiet / QUIET_SECONDS, 1), MOST_SLOWDOWN)


def reading_of(project: StoredProject) -> Reading:
    return Reading(controls=msgspec.convert(project.controls, Controls | None))
