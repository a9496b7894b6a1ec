"""The images that lie between the two thresholds, and so need a person's eye."""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from headstart.analysis.confidence.subjects import Subjects
from headstart.analysis.selection import Selection
from headstart.analysis.sorting import distinct
from headstart.scoring.arrays import run_starts
from headstart.scoring.thresholds import TOLERANCE

TaskUrl = Callable[[int], str | None]


class InterImage(Struct):
    task: int
    annotation: int
    confidence: float  # the lowest that it has between the thresholds
    url: str | None


class Inter(Struct):
    count: int  # of tasks
    images: list[InterImage]  # the least confident first


def find_inter(
    selection: Selection,
    subjects: Subjects,
    t1: float,
    t2: float,
    task_url: TaskUrl,
    most: int | None = None,
) -> Inter:
    score = subjects.score
    low, high = (t - TOLERANCE if t else -np.inf for t in (t1, t2))  # a logit is not below 0
    between = np.flatnonzero((score >= low) & (score < high))
    rows = subjects.image.take(between)
    starts = run_starts(rows)
    rows, lowest = rows[starts], np.minimum.reduceat(score.take(between), starts)
    task, annotation = (selection.scored.images[name][rows] for name in ("task", "annotation"))
    # Each task once, by its least confident annotation. Tasks with no id, 0 here, stay apart.
    count = len(distinct(task[task != 0])) + int((task == 0).sum())
    enough = len(task) if most is None else most + len(task) - count  # were all repeats among them
    order = np.flatnonzero(lowest <= np.sort(lowest)[:enough].max(initial=-np.inf))
    order = order[np.lexsort((annotation[order], lowest[order], task[order]))]
    order = order[(np.diff(task[order], prepend=-1) != 0) | (task[order] == 0)]
    order = order[np.argsort(lowest[order], kind="stable")[:most]]
    listed = zip(*(column[order].tolist() for column in (task, annotation, lowest)), strict=True)
    return Inter(count, [InterImage(t, a, c, task_url(t)) for t, a, c in listed])
