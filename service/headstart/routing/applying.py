"""Turns a plan's predictions into annotations, and takes them out again.

Label Studio itself says which are done, so either can be killed and begun again.
"""

import math
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial

from headstart.core.service import Service
from headstart.labelstudio import annotating
from headstart.progress import Progress
from headstart.routing.accept_plan import describe_bound, exact_percent
from headstart.routing.holding import Held, HeldTask, ProjectTasks
from headstart.routing.lull import Lull
from headstart.routing.open_tasks import tasks_with_drafts
from headstart.store.accept_records import AcceptPlan, AcceptRecord
from headstart.store.projects import project_lock
from headstart.text import Advice, counted

AT_ONCE = 20  # tasks are looked at again this many at a time, a few seconds before their turn
WAITING = "Waiting for labelers to pause"

_Batch = dict[int, HeldTask]
_Write = Callable[[], None]


class Applier:
    """Works on one record. With `wait`, it writes only while no labeler has a draft in use."""

    def __init__(
        self, service: Service, record: AcceptRecord, held: Held, progress: Progress, *, wait: bool
    ) -> None:
        self._service, self._record, self._progress = service, record, progress
        self._api, self._id = service.label_studio.patient, record.project
        self._held = {task.task: task for task in held.tasks}
        self._lull = Lull(self._api, self._id) if wait else None

    def apply(self, tasks: ProjectTasks) -> None:
        record, done = self._record, set[int]()

        def accept(task: int, prediction: annotating.Saved) -> None:
            annotating.accept_prediction(self._api, task, prediction)
            done.add(task)

        def writes(batch: _Batch) -> Iterator[_Write]:
            saved = list(annotating.saved_tasks(self._api, self._id, batch))
            free = {task.task for task in tasks.free(batch.values())}
            for task in saved:
                wanted = batch[task.id].prediction
                if task.made_from(wanted):
                    done.add(task.id)
                elif task.id in free:
                    (prediction,) = (one for one in task.predictions if one.id == wanted)
                    yield partial(accept, task.id, prediction)

        try:
            self._write("Accepting", writes)
        finally:
            record.tasks = sorted(done)  # so that one which is cut short says how far it came
        record.bound, record.finished = _bound(record.plan, len(done)) if done else None, True

    def undo(self) -> None:
        kept = set[int]()

        def writes(batch: _Batch) -> Iterator[_Write]:
            saved = list(annotating.saved_tasks(self._api, self._id, batch))
            begun = tasks_with_drafts(self._api, self._id)
            for task in saved:
                for made in task.made_from(batch[task.id].prediction):
                    if made.is_edited or task.id in begun:
                        kept.add(task.id)
                    else:
                        yield partial(annotating.delete_annotation, self._api, made.id)

        self._write("Undoing", writes)
        self._record.undone_at, self._record.kept_at_undo = datetime.now(UTC), sorted(kept)

    def _write(self, step: str, writes_of: Callable[[_Batch], Iterator[_Write]]) -> None:
        """Goes through the plan's tasks. After a wait, their batch is looked at again."""
        ids, lull, start = self._record.plan.accept, self._lull, 0
        while batch := {id_: self._held[id_] for id_ in ids[start : start + AT_ONCE]}:
            if lull:
                lull.wait(partial(self._progress, WAITING, start, len(ids)))
            writes = list(writes_of(batch))
            # The service then reads a batch at once. Else it would fetch each task on its webhook.
            with self._service.database.lock(project_lock(self._id), wait=True):
                for write in writes:
                    if lull and not lull.holds():
                        break
                    write()
                else:
                    start += len(batch)
            self._progress(step, start, len(ids))


def _bound(plan: AcceptPlan, accepted: int) -> float:
    """Bounds the errors in a part of a plan, whose other tasks may all have been right."""
    wrong = math.floor(plan.max_error * len(plan.accept) + 1e-9)
    if wrong <= plan.max_error * accepted + 1e-9:
        return plan.max_error
    return min(math.ceil(1000 * wrong / accepted) / 1000, 1.0)


def describe_record(record: AcceptRecord) -> Advice:
    planned = len(record.plan.accept)
    if record.undone_at:
        kept = counted(len(record.kept_at_undo), "annotation")
        evidence = f"It left {kept} that someone has edited or begun to."
        evidence = evidence if record.kept_at_undo else "None of its annotations is left."
        return Advice("The accept was undone", evidence, "Ask again to see what can be accepted.")
    if not record.finished:
        evidence = f"It is for {counted(planned, 'task')}, and makes none twice."
        return Advice("The accept is not finished", evidence, "Apply it again to finish it.")
    evidence = "" if record.bound is None else describe_bound(record.plan, record.bound)
    if left := planned - len(record.tasks):
        evidence += f" Left alone, since they changed meanwhile: {left:,}."
    if (record.bound or 0) > record.plan.max_error:
        asked = exact_percent(record.plan.max_error)
        evidence += f" The bound is above {asked} because those may all have been right."
    return Advice(
        f"Accepted {counted(len(record.tasks), 'task')}",
        evidence.strip(),
        f"In Label Studio their regions have the note “{annotating.NOTE}”.",
    )
