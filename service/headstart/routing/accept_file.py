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
from headstart.scoring.thresholds import Thresholds
from headstart.store.accept_records import AcceptPlan


def plan_for_export(
    export: Export, terms: Terms, version: str | None, reading: Reading, thresholds: Thresholds
) -> AcceptPlan:
    """Audits one version's predictions: by default, those that most open tasks have.

    A file does not say when the audit began. So it is drawn from every task that was open when its
    prediction was made, and one that has been labeled since needs no second look.
    """
    check_max_error(terms.max_error)
    export.require_tasks()
    tasks = export.tasks(range(len(export.raw_tasks)))
    ids = {task.id for task in tasks}
    if None in ids or len(ids) < len(tasks):
        raise InputError(f"Each task of {export.name} needs an id of its own.")
    version = _commonest_version(tasks) if version is None else version
    members: list[tuple[Task, Prediction]] = []
    earlier = []
    for task in tasks:
        if prediction := _prediction_while_open(task, version):
            members.append((task, prediction))
        elif task.annotations:
            earlier.append(task)
    features, stated = features_of([prediction for _, prediction in members])
    labeled = np.array([bool(task.annotations) for task, _ in members], bool)
    require_confidences(stated if not labeled.all() else stated[:0])

    annotated = [task for task in tasks if task.annotations]
    images = measure_images(read_images(annotated, reading)).graded(thresholds)
    selection = select(images, Filters(), None)
    grader = Grader(reading, thresholds, [flag.labeler for flag in selection.flags])
    begun = _with_drafts(export, tasks)
    state = np.array(
        [State.BUSY if task.id in begun else State.OPEN for task, _ in members], np.int64
    )
    state[labeled] = grader.states([members[row] for row in np.flatnonzero(labeled)])
    earlier.sort(key=lambda task: (seconds((task.annotations or ())[-1].created_at), task.id))
    times = working_times(selection.trusted().column("lead_time")).seconds
    return make_plan(
        Pool(np.array([task.id for task, _ in members], np.int64), features, state),
        grader.past(earlier[-MOST_PAST:]),
        terms,
        lambda row: (version, classes_of(members[row][1])),
        float(times.mean()) if len(times) else None,
    )[0]


def _commonest_version(tasks: Sequence[Task]) -> str:
    """Of equals it takes the oldest, so that a retrained model does not end an audit."""
    counts, first = Counter[str](), dict[str, float]()
    for task in tasks:
        if not task.annotations:
            own = {p.version: p for p in task.predictions or () if isinstance(p, Prediction)}
            for version, prediction in own.items():
                counts[version] += 1
                first.setdefault(version, seconds(prediction.created_at))
    return max(counts, key=lambda version: (counts[version], -first[version]), default="")


def _prediction_while_open(task: Task, version: str) -> Prediction | None:
    """Finds the first prediction of the version: a later one could have learned the label."""
    own = [p for p in task.predictions or () if isinstance(p, Prediction) and p.version == version]
    if not own or own[0].error:
        return None
    first = min(own, key=lambda p: (seconds(p.created_at), p.id or 0)) if own[1:] else own[0]
    times = (seconds(annotation.created_at) for annotation in task.annotations or ())
    return None if any(0 < time < seconds(first.created_at) for time in times) else first


class _Drafts(Struct, gc=False):
    drafts: list[Raw] | None = None


def _with_drafts(export: Export, tasks: Sequence[Task]) -> set[int | None]:
    decode = Decoder(_Drafts).decode
    begun = set()
    for task, raw in zip(tasks, export.raw_tasks, strict=True):
        try:
            drafts = decode(raw).drafts
        except DecodeError:  # it has NaN, say
            drafts = decode_leniently(raw).get("drafts")
        if drafts:
            begun.add(task.id)
    return begun
