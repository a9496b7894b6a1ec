"""Ends the demo with a plan of what can be accepted, and the tab of tasks to label next."""

from headstart.core.service import Service
from headstart.demo.gateway import SimulatedBackend
from headstart.demo.stand_in import StandInProject, stamp
from headstart.progress import Progress
from headstart.routing import accepting
from headstart.routing.next_tab import fill_now
from headstart.store.next_tabs import NextOptions

PREDICTED_TASKS = 1000
ASKED_TASKS = 300


def play_saving_work(
    service: Service, project: StandInProject, backend: SimulatedBackend, progress: Progress
) -> None:
    waiting = [id_ for id_, task in project.tasks.items() if not task["annotations"]]
    made = {"model_version": backend.version, "created_at": stamp()}
    project.put(
        {"id": id_, "predictions": [made | {"id": id_, "result": backend.work(id_)[0]}]}
        for id_ in waiting[:PREDICTED_TASKS]
    )
    accepting.ask(service, project.id, "plan")
    accepting.run_job(service, project.id, progress)
    fill_now(service, project.id, NextOptions(ask=ASKED_TASKS), progress)
