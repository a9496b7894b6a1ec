"""Works through an export a batch of tasks at a time, on every core if it may."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
import numpy as np

from headstart.labelstudio.export import Export
from headstart.labelstudio.slices import SLICE_BYTES, SlicedTasks, decode_slice
from headstart.labelstudio.tasks import Task
from headstart.progress import Progress, silent

BATCHES_PER_PROCESS = 8  # with fewer, starting a process costs more than it saves
MOST_PROCESSES = 8

Done = TypeVar("Done")


def map_batches(
    export: Export,
    work: Callable[[list[Task]], Done],
    progress: Progress = silent,
    may_fork: bool = False,
) -> list[Done]:
    """Gives the result of `work` for each batch, in order. It may be called twice for a task.

    Only the command line sets `may_fork`: a caller's process may have threads, or be a daemon.
    """

    def run(decode: Callable[[int], list[Task]], batches: int) -> tuple[list[int], list[Done]]:
        def job(number: int) -> tuple[int, Done]:
            tasks = decode(number)
            export.release()
            return len(tasks), work(tasks)

        counts, results = [], []
        for count, result in _on_every_core(job, batches) if may_fork else map(job, range(batches)):
            counts.append(count)
            results.append(result)
            progress("Reading batches of tasks", len(results), batches)
        return counts, results

    with suppress(msgspec.DecodeError):  # a wrong cut or a fault, which the exact way then names
        if slices := export.slices():
            counts, results = run(lambda number: decode_slice(slices[number]), len(slices))
            export.raw_tasks = SlicedTasks(slices, counts)
            return results

    export.require_tasks()
    ends = np.cumsum([len(raw) for raw in export.raw_tasks])
    cuts = [0, *(np.flatnonzero(np.diff(ends // SLICE_BYTES)) + 1).tolist(), len(ends)]
    return run(lambda number: export.tasks(range(*cuts[number : number + 2])), len(cuts) - 1)[1]


def _on_every_core(job: Callable[[int], Done], jobs: int) -> Iterator[Done]:
    """Forked processes share the open file. Only on Linux is forking safe enough for that."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    processes = min(cores, MOST_PROCESSES, jobs // BATCHES_PER_PROCESS)
    if processes < 2:
        yield from map(job, range(jobs))
        return

    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(processes, get_context("fork"), _inherited.append, (job,)) as pool:
        yield from pool.map(_run_inherited, range(jobs))


_inherited: list[Callable[[int], Any]] = []  # filled in the forked processes only


def _run_inherited(number: int) -> Any:
    return _inherited[0](number)
