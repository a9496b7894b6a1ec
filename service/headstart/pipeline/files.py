"""Scores an export file, with no server."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from headstart.analysis.report import Report, Source, build_report
from headstart.analysis.scored import Scored, join
from headstart.analysis.selection import Filters, Selection, select
from headstart.labelstudio.export import Export
from headstart.labelstudio.reading import Reading, measure_images, read_images
from headstart.scoring.arrays import Ints, owners
from headstart.scoring.drawing import Panel, draw
from headstart.scoring.thresholds import Thresholds
from headstart.settings import Settings

BATCH_BYTES = 1 << 21  # a batch's objects then fit the processor's cache
BATCHES_PER_PROCESS = 4  # with fewer, starting a process costs more than it saves
MOST_PROCESSES = 8


class _Batch(NamedTuple):
    scored: Scored
    positions: Ints  # of each image's task in the file


def report_on_export(
    path: Path,
    settings: Settings,
    *,
    filters: Filters | None = None,
    reading: Reading | None = None,
    by_hand: Path | None = None,
) -> tuple[Report, Selection]:
    export, reading, thresholds = Export(path), reading or Reading(), settings.thresholds
    scored, positions = _score(export, reading, thresholds)

    def draw_image(row: int) -> list[Panel]:
        images = read_images(export.tasks([positions[row]]), reading)
        return draw(images[row - np.searchsorted(positions, positions[row])].comparison, thresholds)

    baseline = _score(Export(by_hand), Reading(), thresholds).scored.images if by_hand else None
    selection = select(
        scored,
        filters or Filters(),
        settings.version_pattern,
        fixed_model=reading.model_version is not None,
    )
    source = Source(draw_image, baseline=baseline, model_version=reading.model_version)
    return build_report(selection, settings, source), selection


def _score(export: Export, reading: Reading, thresholds: Thresholds) -> _Batch:
    def score_batch(positions: range) -> _Batch:
        tasks = export.tasks(positions)
        export.release()
        scored = measure_images(read_images(tasks, reading)).graded(thresholds)
        return _Batch(scored, positions.start + owners([len(t.annotations or ()) for t in tasks]))

    ends = np.cumsum([len(raw) for raw in export.raw_tasks])
    cuts = [0, *(np.flatnonzero(np.diff(ends // BATCH_BYTES)) + 1).tolist(), len(ends)]
    batches = _on_every_core(score_batch, list(map(range, cuts, cuts[1:])))
    return _Batch(
        join([batch.scored for batch in batches]),
        np.concatenate([batch.positions for batch in batches]),
    )


def _on_every_core(score: Callable[[range], _Batch], jobs: list[range]) -> list[_Batch]:
    """Forked processes share the open file. Only on Linux is forking safe enough for that."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    processes = min(cores, MOST_PROCESSES, len(jobs) // BATCHES_PER_PROCESS)
    if processes < 2:
        return [score(job) for job in jobs]

    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(processes, get_context("fork"), _inherited.append, (score,)) as pool:
        return list(pool.map(_score_inherited, jobs))


_inherited: list[Callable[[range], _Batch]] = []  # filled in the forked processes only


def _score_inherited(job: range) -> _Batch:
    return _inherited[0](job)
