"""Grades a fixed model version on a connected project.

The store holds only the predictions that labelers opened, so the others are fetched. That read
neither runs a model nor locks Label Studio.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from msgspec.structs import replace

from headstart.analysis.labelers import match_labels
from headstart.analysis.scored import Images
from headstart.analysis.selection import Filters, Selection, select
from headstart.core.projects import describe, reading_of, selection_of, settings_of
from headstart.core.service import Service
from headstart.evalset.status import clean_score
from headstart.gateway.prediction_history import GatewayHistory
from headstart.labelstudio import memory, reads
from headstart.labelstudio.reading import Image, Reading, measure_images, read_images
from headstart.labelstudio.tasks import Task
from headstart.progress import Progress, silent
from headstart.report.building import Report, Source, build_report
from headstart.report.corrections.source import Work
from headstart.report.corrections.stored import StoredTasks
from headstart.report.from_store import baseline_of, remaining_of
from headstart.report.staleness import sync_notices
from headstart.scoring.drawing import draw
from headstart.scoring.thresholds import Thresholds
from headstart.store import tasks
from headstart.store.projects import StoredProject


def fetch_tasks(
    service: Service, project_id: int, ids: Sequence[int], progress: Progress = silent
) -> list[Task]:
    """Fetches tasks with all their predictions, each under the version that really made it."""
    fetched = []
    for start in range(0, len(ids), reads.FETCHED_AT_ONCE):
        batch = set(ids[start : start + reads.FETCHED_AT_ONCE])
        found = reads.fetch_listed(service.label_studio, project_id, batch)
        by_id = {listed.id: task for listed, task in found}
        with service.database.read() as connection:
            stored = tasks.regions(connection, project_id, batch)
            history = GatewayHistory(connection, project_id, [listed for listed, _ in found])
        for id_, task in by_id.items():
            memory.remind(task, map(memory.recall, stored.get(id_, {}).values()))
        history.add_served(by_id)
        history.name_all(by_id)
        fetched += [by_id[id_] for id_ in sorted(by_id)]
        progress("Reading predictions", start + len(batch), len(ids))
    return fetched


class GradedTasks(StoredTasks):
    """A project's images, compared with predictions that need not be the stored ones."""

    def __init__(self, service: Service, project: StoredProject, images: list[Image]) -> None:
        self.measured = measure_images(images)
        self.measured.names.update({int(i): name for i, name in (project.people or {}).items()})
        self.images = images
        super().__init__(service, project, Images.of(self.measured.images))

    def work(self, rows: Sequence[int]) -> list[Work | None]:
        images = (self.images[row] for row in rows)
        return [Work(one.annotation, one.prediction or one.opened.prediction) for one in images]

    def selection(self, thresholds: Thresholds, filters: Filters, pattern: str | None) -> Selection:
        unhidden = replace(thresholds, confidence_threshold=0.0)
        as_worked = None if thresholds == unhidden else self.selection(unhidden, filters, pattern)
        scored = self.measured.graded(thresholds)
        return select(scored, filters, pattern, fixed_model=True, as_worked=as_worked)


def fixed_model_report(
    service: Service,
    project_id: int,
    version: str,
    overrides: Mapping[str, Any] | None = None,
    filters: Filters | None = None,
    progress: Progress = silent,
) -> tuple[Report, Selection, GradedTasks]:
    """Compares every annotation with its task's newest prediction of `version`, opened or not."""
    project = service.project(project_id)
    settings, reading = settings_of(project, overrides), reading_of(project)
    stored = selection_of(service, project, settings)
    ids = np.unique(stored.scored.images["task"]).tolist()
    fetched = fetch_tasks(service, project_id, ids, progress)
    graded = GradedTasks(service, project, read_images(fetched, Reading(version, reading.controls)))

    @cache
    def selected(under: Thresholds) -> Selection:
        return graded.selection(under, filters or Filters(), settings.version_pattern)

    both, thresholds = [image.comparison for image in graded.images], settings.thresholds
    baseline, missing = baseline_of(service, settings)
    source = Source(
        lambda row: draw(both[row], thresholds),
        selected,
        lambda pairs: match_labels([(both[a], both[b]) for a, b in pairs], thresholds),
        describe(service, project),
        remaining=lambda: remaining_of(service, project_id, stored.scored.images),
        baseline=baseline,
        model_version=version,
        notices=(*sync_notices(service, project), *missing),
        clean_score=clean_score(service, project_id, stored),
    )
    return build_report(selected(thresholds), settings, source), selected(thresholds), graded
