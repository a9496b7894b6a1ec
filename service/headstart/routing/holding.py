"""Holds a project's predictions fixed for an audit, and finds what has become of their tasks."""

from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b
from itertools import islice

import msgspec
import numpy as np
from msgspec import Struct

from headstart.analysis.labeling_time import working_times
from headstart.analysis.scored import Status
from headstart.core.projects import reading_of, selection_of, settings_of
from headstart.core.service import Service
from headstart.labelstudio import reads
from headstart.labelstudio.tasks import Prediction, Task
from headstart.progress import Progress
from headstart.routing.accept_plan import classes_of, require_confidences
from headstart.routing.audit import Pool, State
from headstart.routing.error_model import ErrorModel, features_of
from headstart.routing.grading import MOST_PAST, Grader
from headstart.routing.open_tasks import (
    locked_tasks,
    newest_prediction,
    open_tasks,
    tasks_with_drafts,
)
from headstart.store import evalsets, gateway

AT_ONCE = 1000


class HeldTask(Struct, array_like=True, gc=False):
    task: int
    prediction: int
    digest: int
    version: str
    classes: tuple[str, ...]
    features: list[float]

    def prediction_of(self, task: Task) -> Prediction | None:
        """Finds the held prediction, unless it was deleted or changed."""
        own = (p for p in task.predictions or () if isinstance(p, Prediction))
        return next((p for p in own if p.id == self.prediction and _digest(p) == self.digest), None)


class Held(Struct):
    tasks: list[HeldTask]
    past: tuple[list[float], list[list[float]]] | None  # an `ErrorModel`

    @property
    def past_model(self) -> ErrorModel | None:
        return self.past and ErrorModel(*map(np.array, self.past))


class ProjectTasks:
    """A connected project's tasks as they are now."""

    def __init__(self, service: Service, project_id: int, progress: Progress) -> None:
        project = service.project(project_id)
        settings = msgspec.structs.replace(settings_of(project), confidence_threshold=0.0)
        self._service, self._id, self._progress = service, project_id, progress
        self._api = service.label_studio.patient
        self._selection = selection_of(service, project, settings)
        flagged = [flag.labeler for flag in self._selection.flags]
        self._grader = Grader(reading_of(project), settings.thresholds, flagged)

    @property
    def seconds_each(self) -> float | None:
        """The mean time that recent tasks with prelabels took."""
        times = working_times(self._selection.trusted().column("lead_time")[-MOST_PAST:]).seconds
        return float(times.mean()) if len(times) else None

    def hold(self) -> Held:
        """Notes the newest prediction of each open task that could be accepted."""
        taken = self._untouchable() | tasks_with_drafts(self._api, self._id)
        held, stated = [], [np.zeros(0, bool)]
        pairs = (
            (id_, prediction)
            for id_, task in open_tasks(self._api, self._id, progress=self._progress)
            if id_ not in taken
            if (prediction := newest_prediction(task.predictions)) and not prediction.error
        )
        while batch := list(islice(pairs, AT_ONCE)):
            features, has_confidence = features_of([prediction for _, prediction in batch])
            stated.append(has_confidence)
            held += [
                HeldTask(task, p.id or 0, _digest(p), p.version, classes_of(p), row)
                for (task, p), row in zip(batch, features.tolist(), strict=True)
            ]
        require_confidences(np.concatenate(stated))
        images = self._selection.scored.images
        compared = images[images["status"] == Status.COMPARED]
        latest = set(compared["task"][np.argsort(compared["annotated_at"])[-MOST_PAST:]].tolist())
        past = self._grader.past([task for task in self._fetch(latest) if task.annotations])
        return Held(held, past and (past.weights.tolist(), past.covariance.tolist()))

    def pool(self, held: Held, pilot_errors: list[int] | None) -> Pool:
        """Guesses from the store which tasks are still open. `look` finds out about the rest."""
        ids = np.array([task.task for task in held.tasks], np.int64)
        features = np.array([task.features for task in held.tasks])
        pool = Pool(ids, features, np.zeros_like(ids), pilot_errors)
        labeled = np.isin(ids, self._selection.scored.images["task"])
        # A pilot's error can be a deleted task, of which the store knows nothing.
        self.look(held, pool, np.flatnonzero(labeled | np.isin(ids, pilot_errors or ())))
        return pool

    def look(self, held: Held, pool: Pool, rows: Iterable[int]) -> None:
        """Asks Label Studio about some rows of the pool, and sets their states."""
        row_of = {held.tasks[row].task: row for row in rows}
        pool.state[list(row_of.values())] = State.UNVOUCHED
        untouchable, labeled = self._untouchable(), []
        for task in self._fetch(row_of.keys() - untouchable):
            row = row_of[task.id or 0]
            if prediction := held.tasks[row].prediction_of(task):
                pool.state[row] = State.OPEN
                labeled += [(row, (task, prediction))] if task.annotations else []
        pool.state[[row for row, _ in labeled]] = self._grader.states([pair for _, pair in labeled])

    def free(self, wanted: Collection[HeldTask]) -> Iterator[HeldTask]:
        """Yields those that may be accepted right now: nobody has labeled, begun or locked them."""
        by_id = {task.task: task for task in wanted}
        found = dict(open_tasks(self._api, self._id, by_id))
        taken = tasks_with_drafts(self._api, self._id) | locked_tasks(self._api, self._id)
        for id_ in found.keys() - taken - self._untouchable():
            if by_id[id_].prediction_of(found[id_]):
                yield by_id[id_]

    def _fetch(self, ids: Collection[int]) -> Iterator[Task]:
        waiting = sorted(ids)
        for start in range(0, len(waiting), AT_ONCE):
            batch = set(waiting[start : start + AT_ONCE])
            yield from (task for _, task in reads.fetch_listed(self._api, self._id, batch))
            self._progress("Reading labeled tasks", start + len(batch), len(waiting))

    def _untouchable(self) -> set[int]:
        """Lists the eval set's tasks, and those that the gateway has kept blind."""
        with self._service.database.read() as connection:
            held_out = evalsets.held_out_tasks(connection, self._id)
            return held_out | {task for task, _ in gateway.blind_above(connection, self._id, -1)}


def _digest(prediction: Prediction) -> int:
    return int.from_bytes(blake2b(msgspec.json.encode(prediction.result), digest_size=6).digest())
