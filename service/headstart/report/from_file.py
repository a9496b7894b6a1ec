"""Scores an export file, with no server."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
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
from headstart.labelstudio.export import Export
from headstart.labelstudio.reading import Reading, measure_images, read_images
from headstart.progress import Progress, silent
from headstart.report.building import Report, Source, build_report, thresholds_used
from headstart.scoring.arrays import Ints, owners
from headstart.scoring.drawing import draw
from headstart.scoring.overlaps import Comparison
from headstart.scoring.thresholds import Thresholds
from headstart.settings import Settings

BATCH_BYTES = 1 << 21  # smaller ones cost more calls, and larger ones more misses of the cache
BATCHES_PER_PROCESS = 4  # with fewer, starting a process costs more than it saves
MOST_PROCESSES = 8

Tasks = Path | Iterable[Mapping[str, Any]]


class FileReport(NamedTuple):
    report: Report
    selection: Selection
    export: Export
    positions: Ints  # of each image's task in the file
    reading: Reading


class _Batch(NamedTuple):
    scored: dict[Thresholds, Scored]
    positions: Ints  # of each image's task in the file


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
    """Scores an export, and keeps hold of its tasks for the examples.

    Only the command line sets `may_fork`: a caller's process may have threads, or be a daemon.
    """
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
        unaided = _score(Export(by_hand), Reading(), [thresholds], progress, may_fork)
        baseline = unaided.scored[thresholds].images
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
) -> _Batch:
    def score_batch(positions: range) -> _Batch:
        tasks = export.tasks(positions)
        export.release()
        measured = measure_images(read_images(tasks, reading))
        scored = {thresholds: measured.graded(thresholds) for thresholds in under}
        return _Batch(scored, positions.start + owners([len(t.annotations or ()) for t in tasks]))

    export.require_tasks()
    ends = np.cumsum([len(raw) for raw in export.raw_tasks])
    cuts = [0, *(np.flatnonzero(np.diff(ends // BATCH_BYTES)) + 1).tolist(), len(ends)]
    batches = []
    jobs = list(map(range, cuts, cuts[1:]))
    for batch in _on_every_core(score_batch, jobs) if may_fork else map(score_batch, jobs):
        batches.append(batch)
        progress("Scoring tasks", cuts[len(batches)], len(ends))
    return _Batch(
        {thresholds: join([batch.scored[thresholds] for batch in batches]) for thresholds in under},
        np.concatenate([batch.positions for batch in batches]),
    )


def _on_every_core(score: Callable[[range], _Batch], jobs: list[range]) -> Iterator[_Batch]:
    """Forked processes share the open file. Only on Linux is forking safe enough for that."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    processes = min(cores, MOST_PROCESSES, len(jobs) // BATCHES_PER_PROCESS)
    if processes < 2:
        yield from map(score, jobs)
        return

    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(processes, get_context("fork"), _inherited.append, (score,)) as pool:
        yield from pool.map(_score_inherited, jobs)


_inherited: list[Callable[[range], _Batch]] = []  # filled in the forked processes only


def _score_inherited(job: range) -> _Batch:
    return _inherited[0](job)
