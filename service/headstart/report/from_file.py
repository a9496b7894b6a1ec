"""Scores an export file, with no server."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from headstart.analysis.labelers import match_labels
from headstart.analysis.scored import Scored, join
from headstart.analysis.selection import Filters, Selection, select
from headstart.analysis.stream import detect_periods, stream_alone
from headstart.errors import InputError
from headstart.labelstudio.batches import map_batches
from headstart.labelstudio.export import Export
from headstart.labelstudio.reading import Reading, measure_images, read_images
from headstart.labelstudio.tasks import Task
from headstart.progress import Progress, silent
from headstart.report.building import Report, Source, build_report, thresholds_used
from headstart.scoring.arrays import Ints, owners
from headstart.scoring.drawing import draw
from headstart.scoring.overlaps import Comparison
from headstart.scoring.thresholds import Thresholds
from headstart.settings import Settings

Tasks = Path | Iterable[Mapping[str, Any]]


class FileReport(NamedTuple):
    report: Report
    selection: Selection
    export: Export
    positions: Ints  # of each image's task in the file
    reading: Reading


def read_export(
    tasks: Tasks,
    settings: Settings,
    *,
    filters: Filters | None = None,
    reading: Reading | None = None,
    by_hand: Tasks | None = None,
    progress: Progress = silent,
    may_fork: bool = False,
) -> FileReport:
    """Scores an export, and keeps hold of its tasks. `map_batches` explains `may_fork`."""
    if settings.by_hand_project and by_hand is None:
        raise InputError("by_hand_project needs the service. For a file, give --by-hand EXPORT.")
    export, reading, thresholds = Export(tasks), reading or Reading(), settings.thresholds
    scored, positions = _score(export, reading, thresholds_used(settings), progress, may_fork)

    def comparison(row: int) -> Comparison:
        images = read_images(export.tasks([positions[row]]), reading)
        return images[row - int(np.searchsorted(positions, positions[row]))].comparison

    @cache
    def selected(under: Thresholds) -> Selection:
        pattern, fixed = settings.version_pattern, reading.model_version is not None
        unhidden, chosen = replace(under, confidence_threshold=0.0), filters or Filters()
        as_worked = None if under == unhidden else selected(unhidden)
        found = select(scored[under], chosen, pattern, fixed_model=fixed, as_worked=as_worked)
        return stream_alone(found, detect_periods(as_worked or found))

    baseline = None
    if by_hand is not None:
        unaided, _ = _score(Export(by_hand), Reading(), [thresholds], progress, may_fork)
        baseline = unaided[thresholds].images
    source = Source(
        lambda row: draw(comparison(row), thresholds),
        selected,
        lambda pairs: match_labels([(comparison(a), comparison(b)) for a, b in pairs], thresholds),
        baseline=baseline,
        model_version=reading.model_version,
    )
    selection = selected(thresholds)
    return FileReport(
        build_report(selection, settings, source), selection, export, positions, reading
    )


def report_on_export(tasks: Tasks, settings: Settings, **options: Any) -> tuple[Report, Selection]:
    """Scores an export. It takes the options of `read_export`."""
    return read_export(tasks, settings, **options)[:2]


def _score(
    export: Export, reading: Reading, under: list[Thresholds], progress: Progress, may_fork: bool
) -> tuple[dict[Thresholds, Scored], Ints]:
    """Grades the images under each of the thresholds, and gives the position of each one's task."""

    def score_batch(tasks: list[Task]) -> tuple[dict[Thresholds, Scored], Ints]:
        measured = measure_images(read_images(tasks, reading))
        annotations = np.array([len(task.annotations or ()) for task in tasks], np.int64)
        return {thresholds: measured.graded(thresholds) for thresholds in under}, annotations

    graded, annotations = zip(*map_batches(export, score_batch, progress, may_fork), strict=True)
    joined = {thresholds: join([batch[thresholds] for batch in graded]) for thresholds in under}
    return joined, owners(np.concatenate(annotations))
