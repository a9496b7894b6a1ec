"""Ends the demo behind the real gateway, with the suggested cut-offs and a better challenger."""

import random
from typing import Any

import httpx

from headstart.core.backend import route_of
from headstart.core.service import Service
from headstart.demo import simulation, team
from headstart.demo.pictures import Album
from headstart.demo.stand_in import StandIn, StandInProject, StatusAndBody, stamp
from headstart.demo.waiting import wait_until
from headstart.gateway.connecting import gateway_url
from headstart.gateway.cutoffs import CutoffChange, set_cutoffs
from headstart.gateway.protocol import AskedTask
from headstart.gateway.relay import Relay
from headstart.gateway.route import store_route
from headstart.gateway.rules import USER, Rules
from headstart.progress import Progress
from headstart.report.cutoffs import with_suggested
from headstart.store.gateway import Challenger, OriginalSetup, Route
from headstart.text import Json

TASKS = 300
CHALLENGER_NAME, CHALLENGER_SKILL = "larger-v1", 0.93
PASSWORD = "demo"
SECONDS_TO_DRAW, SECONDS_TO_DELETE = 6, 1.5


class SimulatedBackend(StandIn):
    """An ML backend that gives one answer to each task."""

    def __init__(self, version: str, skill: float, sign: int) -> None:
        super().__init__()
        self.version, self._skill, self._sign = version, skill, sign

    def work(self, task: int) -> tuple[list[Json], list[Json], float]:
        """Returns its boxes, the right ones, and the seconds that correcting takes."""
        rng = random.Random(f"{self.version} {task}")
        predicted, final, seconds = simulation.correct(rng, self._sign * task, self._skill)
        return predicted + (team.glare(rng, task) if self._sign > 0 else []), final, seconds

    def answer(self, method: str, path: str, query: dict[str, str], body: Any) -> StatusAndBody:
        tasks = body["tasks"] if path == "/predict" else []
        results = [{"result": self.work(task["id"])[0]} for task in tasks]
        return 200, {"model_version": self.version, "results": results}


def play_gateway(
    service: Service,
    stand_in: StandIn,
    project: StandInProject,
    album: Album,
    first: int,
    progress: Progress,
) -> None:
    """Labels the tasks from `first` on, each with what the gateway answers for it. The backends
    run as long as the stand-in does."""
    run, rng = simulation.RUNS[-1], random.Random(3)
    version = f"v{run.images // simulation.IMAGES_PER_VERSION}"
    start = stand_in.backends_running.enter_context
    champion = start(SimulatedBackend(version, run.skill(run.images - 1), 1))
    challenger = start(SimulatedBackend(CHALLENGER_NAME, CHALLENGER_SKILL, -1))
    with httpx.Client(auth=(USER, PASSWORD), trust_env=False, timeout=60) as label_studio:
        before = OriginalSetup(project.created_at, "", None, None, [], connected=True)
        rival = Challenger(challenger.url, None, share=0.5, wait=30, id=1)
        route = Route(champion.url, None, None, PASSWORD, 0.05, "demo", before, challenger=rival)
        store_route(service, project.id, route)
        set_cutoffs(service, project.id, with_suggested(service, project.id, CutoffChange())[0])
        rules = Rules(route, set(), set())
        wait_until(lambda: _gateway_has_the_route(service, project.id))

        for done, task in enumerate(range(first, first + TASKS), 1):
            url = f"{gateway_url(service, project.id)}/predict"
            (served,) = label_studio.post(url, json={"tasks": [{"id": task}]}).json()["results"]
            shown = served["result"] if served else []
            model = challenger if rules.is_challenged(AskedTask(task)) else champion
            prediction = {
                "id": task,
                "model_version": version,
                "created_at": stamp(),
                "result": shown,
            }
            annotation = _corrected(rng, shown, *model.work(task))
            annotation |= {"id": task, "parent_prediction": task if served else None}
            held = [prediction] if served else []
            labeled = {"id": task, "annotations": [annotation], "predictions": held}
            album.add(labeled, annotation["result"])
            stand_in.submit(project, labeled)
            progress("Simulated labelers work behind the gateway", done, TASKS)


def _gateway_has_the_route(service: Service, project_id: int) -> bool:
    rules = Relay(service.environment).rules.get(project_id)  # from the gateway's copy on disk
    return rules is not None and rules.route == route_of(service, project_id)


def _corrected(
    rng: random.Random, shown: list[Json], predicted: list[Json], final: list[Json], seconds: float
) -> Json:
    """Makes the annotation of a labeler who got only some of the predicted boxes."""
    hidden = {box["id"] for box in predicted} - {box["id"] for box in shown}
    drawn = [box["id"] for box in final if box["id"] in hidden]
    wrong = [id_ for id_ in hidden.difference(drawn) if not id_.endswith("glare")]
    seconds += (SECONDS_TO_DRAW - 1) * len(drawn) - SECONDS_TO_DELETE * len(wrong)
    labeler = rng.choice(list(simulation.LABELERS))
    return {
        "result": [box | {"origin": "manual"} if box["id"] in hidden else box for box in final],
        "completed_by": labeler,
        "lead_time": round(seconds * simulation.LABELERS[labeler] * rng.lognormvariate(0, 0.2), 1),
        "created_at": stamp(),
    }
