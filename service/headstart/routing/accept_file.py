"""Plans an accept for an export. It is a pure function of the tasks and a seed."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import DecodeError, Raw, Struct
from msgspec.json import Decoder

from headstart.analysis.labeling_time import working_times
from headstart.analysis.selection import Filters, select
from headstart.errors import InputError
from headstart.labelstudio.export import Export
from headstart.labelstudio.reading import Reading, measure_images, read_images
from headstart.labelstudio.tasks import Prediction, Task, decode_leniently, seconds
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
from headstart.scoring.arrays import Bools, Floats
from headstart.scoring.thresholds import Thresholds
from headstart.store.accept_records import AcceptPlan

AT_ONCE = 1000  # open tasks are decoded, of which only a few numbers are kept


def plan_for_export(
    export: Export, terms: Terms, version: str | None, reading: Reading, thresholds: Thresholds
) -> AcceptPlan:
    """Audits one version's predictions: by default, those that most open tasks have.

    A file does not say when the audit began. So it is drawn from every task that was open when its
    prediction was made, and one that has been labeled since needs no second look.
    """
    check_max_error(terms.max_error)
    export.require_tasks()
    rows, annotated = _read(export)
    version = rows.commonest_version() if version is None else version
    pool_rows = [row for row, own in enumerate(rows.versions) if own == version]
    labeled, earlier = [], []
    for task in annotated:
        if prediction := _prediction_while_open(task, version):
            labeled.append((task, prediction))
        else:
            earlier.append(task)
    if pool_rows:
        pool_rows += range(len(rows.tasks), len(rows.tasks) + len(labeled))
    rows.add(labeled)
    require_confidences(np.concatenate(rows.stated)[pool_rows])

    images = measure_images(read_images(annotated, reading)).graded(thresholds)
    selection = select(images, Filters(), None)
    grader = Grader(reading, thresholds, [flag.labeler for flag in selection.flags])
    ids = np.array(rows.tasks, np.int64)[pool_rows]
    state = np.where(np.isin(ids, rows.begun), State.BUSY, State.OPEN)
    state[len(ids) - len(labeled) :] = grader.states(labeled)
    earlier.sort(key=lambda task: (seconds((task.annotations or ())[-1].created_at), task.id))
    times = working_times(selection.trusted().column("lead_time")).seconds
    return make_plan(
        Pool(ids, np.concatenate(rows.features)[pool_rows], state),
        grader.past(earlier[-MOST_PAST:]),
        terms,
        [version] * len(ids),
        [rows.classes[row] for row in pool_rows],
        float(times.mean()) if len(times) else None,
    )[0]


class _Rows:
    """What a plan needs of predictions, with a row for each task and version."""

    def __init__(self) -> None:
        self.tasks: list[int | None] = []
        self.versions: list[str] = []
        self.classes: list[tuple[str, ...]] = []
        self.features: list[Floats] = []  # in batches, as is the next
        self.stated: list[Bools] = []
        self.begun: list[int] = []  # tasks with a draft
        self._first: dict[str, Prediction] = {}

    def add(self, pairs: Sequence[tuple[Task, Prediction]]) -> None:
        predictions = [prediction for _, prediction in pairs]
        versions = [prediction.version for prediction in predictions]
        features, stated = features_of(predictions)
        self.tasks += [task.id for task, _ in pairs]
        self.versions += versions
        self.classes += map(classes_of, predictions)
        self.features.append(features)
        self.stated.append(stated)
        self._first = dict(zip(versions[::-1], predictions[::-1], strict=True)) | self._first

    def commonest_version(self) -> str:
        """Of equals it takes the oldest, so that a retrained model does not end an audit."""
        counts, first = Counter(self.versions), self._first
        return max(counts, key=lambda v: (counts[v], -seconds(first[v].created_at)), default="")


def _read(export: Export) -> tuple[_Rows, list[Task]]:
    """Returns the open tasks' rows, and the annotated tasks."""
    rows, annotated, ids = _Rows(), list[Task](), set[int | None]()
    for start in range(0, len(export.raw_tasks), AT_ONCE):
        raws = export.raw_tasks[start : start + AT_ONCE]
        tasks = export.tasks(range(start, start + len(raws)))
        ids.update([task.id for task in tasks])
        annotated += [task for task in tasks if task.annotations]
        rows.begun += [t.id or 0 for t, raw in zip(tasks, raws, strict=True) if _has_draft(raw)]
        rows.add([(t, first) for t in tasks if not t.annotations for first in _firsts(t)])
        export.release()
    if None in ids or len(ids) < len(export.raw_tasks):
        raise InputError(f"Each task of {export.name} needs an id of its own.")
    return rows, annotated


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


class _Drafts(Struct, gc=False):
    drafts: list[Raw] | None = None


_decode_drafts = Decoder(_Drafts).decode


def _has_draft(raw: memoryview) -> bool:
    try:
        return bool(_decode_drafts(raw).drafts)
    except DecodeError:  # it has NaN, say
        return bool(decode_leniently(raw).get("drafts"))
