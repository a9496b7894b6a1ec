"""Plans an accept for an export. It is a pure function of the tasks and a seed."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headstart.analysis.labeling_time import working_times
from headstart.analysis.selection import Filters, select
from headstart.errors import InputError
from headstart.labelstudio.batches import map_batches
from headstart.labelstudio.export import Export
from headstart.labelstudio.reading import Reading, measure_images, read_images
from headstart.labelstudio.tasks import Prediction, Task, seconds
from headstart.routing.accept_plan import (
    Terms,
    check_max_error,
    classes_of,
    make_plan,
    require_confidences,
)
from headstart.routing.audit import Pool, State
from headstart.routing.error_model import features_of
from headstart.routing.grading import MOST_PAST, Grader
from headstart.scoring.arrays import Bools, Floats, Ints
from headstart.scoring.thresholds import Thresholds
from headstart.store.accept_records import AcceptPlan


class _Rows(NamedTuple):
    """What a plan needs of predictions, with a row for each task and version."""

    tasks: Ints
    state: Ints
    features: Floats
    stated: Bools
    versions: NDArray[Any]
    classes: NDArray[Any]


class _Batch(NamedTuple):
    ids: list[int | None]
    annotated: list[Task]
    open: _Rows
    first_made: dict[str, float]  # by version


def plan_for_export(
    export: Export, terms: Terms, version: str | None, reading: Reading, thresholds: Thresholds
) -> AcceptPlan:
    """Audits one version's predictions: by default, those that most open tasks have.

    A file does not say when the audit began. So it is drawn from every task that was open when its
    prediction was made, and one that has been labeled since needs no second look.
    """
    check_max_error(terms.max_error)
    batches = map_batches(export, _read)
    ids = [id_ for batch in batches for id_ in batch.ids]
    if None in ids or len(set(ids)) < len(ids):
        raise InputError(f"Each task of {export.name} needs an id of its own.")
    rows = _joined([batch.open for batch in batches])
    if version is None:  # of equals the oldest, so that a retrained model does not end an audit
        counts = Counter(rows.versions.tolist())
        made = {v: at for batch in reversed(batches) for v, at in batch.first_made.items()}
        version = max(counts, key=lambda v: (counts[v], -made[v]), default="")
    own = rows.versions == version
    annotated, labeled, earlier = [task for batch in batches for task in batch.annotated], [], []
    for task in annotated:
        if prediction := _prediction_while_open(task, version):
            labeled.append((task, prediction))
        else:
            earlier.append(task)
    rows = _joined([_Rows(*(column[own] for column in rows)), _rows(labeled)])
    require_confidences(rows.stated if own.any() else rows.stated[:0])

    images = measure_images(read_images(annotated, reading)).graded(thresholds)
    selection = select(images, Filters(), None)
    grader = Grader(reading, thresholds, [flag.labeler for flag in selection.flags])
    rows.state[own.sum() :] = grader.states(labeled)
    earlier.sort(key=lambda task: (seconds((task.annotations or ())[-1].created_at), task.id))
    times = working_times(selection.trusted().column("lead_time")).seconds
    return make_plan(
        Pool(rows.tasks, rows.features, rows.state),
        grader.past(earlier[-MOST_PAST:]),
        terms,
        rows.versions.tolist(),
        rows.classes.tolist(),
        float(times.mean()) if len(times) else None,
    )[0]


def _read(tasks: list[Task]) -> _Batch:
    pairs = [(task, first) for task in tasks if not task.annotations for first in _firsts(task)]
    rows = _rows(pairs)
    firsts = dict(zip(rows.versions[::-1], reversed(pairs), strict=True))
    made = {version: seconds(pair[1].created_at) for version, pair in firsts.items()}
    return _Batch([t.id for t in tasks], [t for t in tasks if t.annotations], rows, made)


def _rows(pairs: Sequence[tuple[Task, Prediction]]) -> _Rows:
    predictions = [prediction for _, prediction in pairs]
    return _Rows(
        np.array([task.id or 0 for task, _ in pairs], np.int64),
        np.where([bool(task.drafts) for task, _ in pairs], State.BUSY, State.OPEN),
        *features_of(predictions),
        np.array([prediction.version for prediction in predictions], object),
        np.fromiter(map(classes_of, predictions), object),
    )


def _joined(parts: Sequence[_Rows]) -> _Rows:
    return _Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _firsts(task: Task) -> list[Prediction]:
    """Finds each version's first prediction: a later one could have learned the label."""
    own = [p for p in task.predictions or () if isinstance(p, Prediction) and not p.error]
    if len(own) < 2:
        return own
    own.sort(key=lambda p: (seconds(p.created_at), p.id or 0), reverse=True)
    return list({prediction.version: prediction for prediction in own}.values())


def _prediction_while_open(task: Task, version: str) -> Prediction | None:
    first = next((p for p in _firsts(task) if p.version == version), None)
    made = seconds(first.created_at) if first else 0
    times = (seconds(annotation.created_at) for annotation in task.annotations or ())
    return None if any(0 < time < made for time in times) else first
