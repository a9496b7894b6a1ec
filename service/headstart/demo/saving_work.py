"""The demo's audit, its accept of the sure tasks, and its tab of tasks to label next."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from headstart.core.service import Service
from headstart.demo import simulation
from headstart.demo.pictures import Album
from headstart.demo.stand_in import StandIn, StandInProject, stamp
from headstart.progress import Progress
from headstart.routing import accepting
from headstart.routing.next_tab import fill_now
from headstart.store.accept_records import AcceptJob, AcceptPlan
from headstart.store.next_tabs import NextOptions
from headstart.text import Json

AUDIT_BEFORE_END = 200  # tasks, so the model retrains between the audit and the accept
PREDICTED_TASKS = 1500
ASKED_TASKS = 300
SPREAD = 0.25  # the shape of the gamma distribution of difficulty: many frames are easy, a few hard
SEED = 1


@dataclass
class SavingWork:
    service: Service
    stand_in: StandIn
    project: StandInProject
    settle: Callable[[], None]  # waits until the service has scored everything
    progress: Progress

    def audit(self, album: Album, after: Json) -> None:
        """Has the model of the task `after` predict some open tasks, and people audit those."""
        rng, version = random.Random(SEED), after["predictions"][0]["model_version"]
        now = datetime.fromisoformat(after["annotations"][0]["created_at"])
        made = {"model_version": version, "created_at": stamp(now)}
        ids = list(self.project.tasks)[-PREDICTED_TASKS:]
        labeled = {id_: _labeled(rng, id_, made) for id_ in ids}
        self.project.put(task | {"annotations": []} for task in labeled.values())
        plan = self._run("plan", restart=True)
        while plan.audit:
            for done, task in enumerate((labeled[id_] for id_ in plan.audit), 1):
                now += timedelta(seconds=0.1)
                task["annotations"][0]["created_at"] = stamp(now)
                album.add(task, task["annotations"][0]["result"])
                self.stand_in.submit(self.project, task)
                self.progress("Simulated labelers do the audit", done, len(plan.audit))
            plan = self._run("plan")

    def finish(self) -> None:
        """Accepts what the audit allows, and lists the tasks to label next."""
        if accepting.plan_of(self.service, self.project.id).accept:
            self._run("apply")
        fill_now(self.service, self.project.id, NextOptions(ask=ASKED_TASKS), self.progress)
        self.settle()

    def _run(self, job: AcceptJob, *, restart: bool = False) -> AcceptPlan:
        self.settle()
        request = accepting.JobRequest(job, restart=restart, seed=SEED)
        accepting.run_now(self.service, self.project.id, request, self.progress)
        return accepting.plan_of(self.service, self.project.id)


def _labeled(rng: random.Random, task: int, made: Json) -> Json:
    """Simulates a frame whose difficulty the model roughly knows, and a labeler's work on it."""
    error = min((1 - simulation.RUNS[-1].end) * rng.gammavariate(SPREAD, 1 / SPREAD), 0.6)
    predicted, final, seconds = simulation.correct(rng, task, 1 - error)
    prediction = made | {
        "id": task,
        "score": round(1 / (1 + error * rng.lognormvariate(1, 0.5)), 4),
        "result": predicted,
    }
    labeler = rng.choice(list(simulation.LABELERS))
    annotation = {
        "id": task,
        "result": final,
        "completed_by": labeler,
        "lead_time": round(seconds * simulation.LABELERS[labeler] * rng.lognormvariate(0, 0.2), 1),
        "parent_prediction": task,
    }
    return {"id": task, "annotations": [annotation], "predictions": [prediction]}
