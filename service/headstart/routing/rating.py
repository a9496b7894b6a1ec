"""Finds out how confident the model is of open tasks: from stored predictions, else by asking."""

import time
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from headstart.analysis.stream import in_stream
from headstart.core.backend import backend_of, route_of, set_up
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.labelstudio import copying, reads
from headstart.labelstudio.backend import BackendClient, BackendError
from headstart.labelstudio.tasks import Prediction
from headstart.progress import Progress
from headstart.routing.choosing import confidence_of, rating_order
from headstart.routing.open_tasks import newest_prediction, open_tasks
from headstart.store import next_tabs
from headstart.store.next_tabs import TaskRating
from headstart.text import Json

RESUME_SECONDS = 6 * 3600  # for which the ratings of a fill that was cut short are used
MOST_FAILURES = 5  # in a row; a single one may be a broken file
SAVE_SECONDS = 1.0


class Rated(NamedTuple):
    confidence: dict[int, float]
    asked: int  # of these; the others are from stored predictions


class Rater:
    """Rates one project's tasks for one fill. What was rated after `since` is not rated again."""

    def __init__(self, service: Service, project_id: int, since: float, progress: Progress) -> None:
        self._service, self._project_id, self._progress = service, project_id, progress
        self._api = service.label_studio.patient
        self._since = max(since, time.time() - RESUME_SECONDS)

    def rate(self, tasks: Mapping[int, bool], most_read: int | None, most_asked: int) -> Rated:
        """Rates tasks, each given with whether it has a prediction. The stream needs no rating."""
        route = route_of(self._service, self._project_id)
        if route and route.blind_share and not most_asked:
            raise InputError(
                "Blind tasks have no stored prediction, so the blind sample stays random only if "
                "the backend is asked. Set ask above 0."
            )
        backend = backend_of(self._service, self._project_id) if most_asked else None
        setup = copying.project_setup(self._api, self._project_id)
        shown, client = {setup.model_version or ""}, None
        if backend:
            created_at = setup.created_at or ""
            client = BackendClient(backend, self._project_id, created_at, setup.label_config)
            shown.add(set_up(self._service, self._project_id, client))
        # What the gateway let through depends on the task's arm, and the choice must not.
        if not (client and route):
            predicted = [task for task in self._unrated(tasks) if tasks[task]]
            self._read_stored(predicted[:most_read], shown, or_newest=client is None)
        if client:
            left = most_asked - sum(rating.asked for rating in self._fresh())
            self._ask(client, self._unrated(tasks)[: max(left, 0)])
        fresh = [rating for rating in self._fresh() if rating.task_id in tasks]
        confidence = {r.task_id: r.confidence for r in fresh if r.confidence is not None}
        return Rated(confidence, sum(r.asked for r in fresh if r.task_id in confidence))

    def _known(self) -> list[TaskRating]:
        with self._service.database.read() as connection:
            return next_tabs.rated(connection, self._project_id)

    def _fresh(self) -> list[TaskRating]:
        return [rating for rating in self._known() if self._is_fresh(rating.rated_at)]

    def _is_fresh(self, rated_at: float) -> bool:
        return self._since < rated_at <= time.time()

    def _unrated(self, tasks: Mapping[int, bool]) -> list[int]:
        """Lists the tasks that this fill has yet to rate, the most useful first."""
        known = {r.task_id: (r.confidence, r.rated_at) for r in self._known()}
        ids = np.fromiter(tasks, np.int64)
        ids = ids[~in_stream(ids)]
        rows = np.array([known.get(task, (None, 0)) for task in ids.tolist()], float).reshape(-1, 2)
        order = rating_order(ids, rows[:, 0], rows[:, 1])
        return [int(ids[at]) for at in order if not self._is_fresh(rows[at, 1])]

    def _read_stored(self, tasks: list[int], shown: set[str], *, or_newest: bool) -> None:
        """Rates tasks by the prediction that a labeler would get."""
        for start in range(0, len(tasks), reads.FETCHED_AT_ONCE):
            self._progress("Reading predictions", start, len(tasks))
            batch, found = tasks[start : start + reads.FETCHED_AT_ONCE], {}
            for id_, task in open_tasks(self._api, self._project_id, batch):
                stored = [one for one in task.predictions or () if isinstance(one, Prediction)]
                served = [one for one in stored if one.version in shown]
                if served or or_newest:
                    found[id_] = confidence_of(newest_prediction(served or stored))
            self._save(found, asked=False)

    def _ask(self, client: BackendClient, tasks: list[int]) -> None:
        """Asks about one task at a time, and rests as long as each answer took. So the backend is
        free half of the time, and a labeler waits for one prediction at most."""
        unsaved: dict[int, float] = {}
        failures, saved_at, done = 0, time.monotonic(), 0
        try:
            for task in reads.tasks_by_id(self._api, self._project_id, Json, tasks):
                self._progress("Asking the backend", done, len(tasks))
                began, done = time.monotonic(), done + 1
                try:
                    prediction, failures = client.predict(self._as_sent(task)), 0
                except BackendError:
                    prediction, failures = Prediction(), failures + 1
                    if failures == min(MOST_FAILURES, len(tasks)):
                        raise
                unsaved[task["id"]] = confidence_of(prediction)
                time.sleep(time.monotonic() - began)
                if began - saved_at > SAVE_SECONDS:
                    self._save(unsaved, asked=True)
                    unsaved, saved_at = {}, began
        finally:
            self._save(unsaved, asked=True)

    def _as_sent(self, task: Json) -> Json:
        own = {name: task.get(name) for name in ("id", "data", "meta", "created_at", "updated_at")}
        return own | {"project": self._project_id, "annotations": [], "predictions": []}

    def _save(self, found: Mapping[int, float], *, asked: bool) -> None:
        with self._service.database.write() as connection:
            next_tabs.rate(connection, self._project_id, found, time.time(), asked=asked)
