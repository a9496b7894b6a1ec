"""Reports on a connected project. They read only the store, never Label Studio."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from headstart.analysis.breakdowns import MOST_CORRECTED
from headstart.analysis.labelers import MOST_SHARED_TASKS, MatchCounts, match_labels
from headstart.analysis.scored import IMAGE, Images, Status
from headstart.analysis.selection import Filters, Selection
from headstart.core.projects import describe, reading_of, selections_of, settings_of
from headstart.core.service import Service
from headstart.errors import NotFoundError, Unreadable
from headstart.evalset.status import clean_score
from headstart.gateway.blind_sample_status import experiment_of
from headstart.labelstudio.memory import recall
from headstart.labelstudio.reading import Reading, compare
from headstart.report.building import Report, Source, build_report, thresholds_used
from headstart.report.gateway import GatewayReport
from headstart.report.staleness import sync_notices
from headstart.routing.accepting import status_of
from headstart.routing.next_tab import state_of
from headstart.scoring.arrays import Table, run_starts
from headstart.scoring.drawing import Panel, draw
from headstart.scoring.thresholds import Thresholds
from headstart.settings import Settings
from headstart.store import kept, tasks
from headstart.store.projects import StoredProject


def project_report(
    service: Service,
    project_id: int,
    overrides: Mapping[str, Any] | None = None,
    filters: Filters | None = None,
) -> tuple[Report, Selection]:
    project = service.project(project_id)
    settings = settings_of(project, overrides)
    selected = selections_of(service, project, settings, thresholds_used(settings), filters)
    selection = selected[settings.thresholds]
    images = selection.scored.images
    baseline, missing = baseline_of(service, settings)
    seen = replace(settings.thresholds, confidence_threshold=0.0)
    accept = status_of(service, project_id)
    source = Source(
        lambda row: _draw(service, project, images[row], settings.thresholds),
        selected.__getitem__,
        lambda pairs: _match_rows(service, project, images[np.array(pairs)], seen),
        describe(service, project),
        remaining=partial(remaining_of, service, project_id, images),
        baseline=baseline,
        notices=(*sync_notices(service, project), *missing),
        next=state_of(service, project_id).filled,
        accept=replace(accept, running=False, doing=None) if accept.words else None,
        clean_score=clean_score(service, project_id, selection),
        gateway=GatewayReport(service, project_id),
        experiment=experiment_of(service, project_id, selected[seen], seen),
    )
    return build_report(selection, settings, source), selection


def keep(service: Service, report: Report) -> bytes:
    assert report.project
    body = msgspec.json.encode(report)
    with service.database.write() as connection:
        kept.keep(connection, report.report_id, report.project.id, body, time.time())
    return body


def kept_json(service: Service, report_id: str) -> bytes:
    with service.database.read() as connection:
        return kept.get(connection, report_id)


def kept_report(service: Service, report_id: str) -> Report:
    return msgspec.json.decode(kept_json(service, report_id), type=Report)


def kept_reports(service: Service, project_id: int) -> list[tuple[str, datetime]]:
    with service.database.read() as connection:
        found = kept.of_project(connection, project_id)
    return [(report_id, datetime.fromtimestamp(at, UTC)) for report_id, at in found]


def baseline_of(service: Service, settings: Settings) -> tuple[Images | None, list[str]]:
    """Loads the images of `by_hand_project`, with a notice if that project is gone."""
    if not (project_id := settings.by_hand_project):
        return None, []
    try:
        thresholds = settings_of(service.project(project_id)).thresholds
    except NotFoundError as error:
        return Images.of(np.zeros(0, IMAGE)), [f"The by-hand baseline is missing. {error}"]
    return service.loader.load(project_id, thresholds).images, []


def remaining_of(service: Service, project_id: int, images: Images) -> int | None:
    """Counts the tasks that nobody has finished, if there are any."""
    finished = images["task"][images["status"] != Status.SKIPPED]
    with service.database.read() as connection:
        total = tasks.count(connection, project_id)
    return max(total - len(run_starts(finished)), 0) or None


def _match_rows(
    service: Service, project: StoredProject, pairs: Table, thresholds: Thresholds
) -> list[MatchCounts]:
    """Compares the two annotations in each row of `pairs`."""
    task_ids = pairs["task"][:, 0].tolist()
    with service.database.read() as connection:
        stored = tasks.regions(connection, project.project_id, task_ids)
    reading = reading_of(project)
    return [
        _matched(stored.get(task, {}).get(a), stored.get(task, {}).get(b), reading, thresholds)
        for task, (a, b) in zip(task_ids, pairs["annotation"].tolist(), strict=True)
    ]


@lru_cache(2 * MOST_SHARED_TASKS)
def _matched(
    first: bytes | None, second: bytes | None, reading: Reading, thresholds: Thresholds
) -> MatchCounts:
    """Nothing, if either annotation has gone since its score was loaded."""
    annotations = [recall(memory) for memory in (first, second) if memory]
    sides = [compare(a.paired, a, reading)[0] for a in annotations if a.paired]
    return match_labels([(sides[0], sides[1])], thresholds)[0] if len(sides) == 2 else (0, 0)


def _draw(
    service: Service, project: StoredProject, image: Table, thresholds: Thresholds
) -> list[Panel]:
    """Draws an image's regions, or nothing if its annotation has since become unreadable."""
    task = int(image["task"])
    with service.database.read() as connection:
        stored = tasks.regions(connection, project.project_id, [task]).get(task, {})
    memory = stored.get(int(image["annotation"]))
    return _drawn(memory, reading_of(project), thresholds) if memory else []


@lru_cache(4 * MOST_CORRECTED)  # from one report to the next they are mostly the same
def _drawn(memory: bytes, reading: Reading, thresholds: Thresholds) -> list[Panel]:
    annotation = recall(memory)
    if not annotation.paired:
        return []
    try:
        return draw(compare(annotation.paired, annotation, reading)[0], thresholds)
    except Unreadable:
        return []
