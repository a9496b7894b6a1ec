"""The jobs that RQ runs."""

from functools import cache

from rq import Queue, get_current_job

from headstart.core.service import Service
from headstart.sync.queue import WorkerState, enqueue
from headstart.sync.step import run_step


@cache
def service() -> Service:
    """Returns the process's one service, so that jobs share its connections and its cache."""
    return Service()


def sync_project(project_id: int) -> None:
    """Takes one step. If there is more to do, the project goes to the back of the queue."""
    if run_step(service(), project_id) and (job := get_current_job()):
        enqueue(Queue(job.origin, job.connection, serializer=job.serializer), [project_id])


def ping() -> WorkerState:
    """Tells `headstart doctor` that a worker runs, on which database, and how its loops do."""
    return WorkerState(service().installation, service().loop_problems())
