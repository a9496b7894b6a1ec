"""The jobs that RQ runs."""

from functools import cache, partial

from headstart.core.pool import ProjectPool
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.sync.queue import MOST_STEP_THREADS, WorkerState, enqueue, open_queue
from headstart.sync.step import run_step


@cache
def service() -> Service:
    """Returns the process's one service, so that jobs share its connections and its cache."""
    return Service(Environment())


@cache
def pool() -> ProjectPool:
    """Returns the process's threads for steps. RQ itself runs one job at a time, so a step that
    hung in a job would hold up every project."""
    to_any_worker = partial(enqueue, open_queue(service().environment.redis_url or ""))
    job = partial(run_step, service())
    return ProjectPool(service(), "steps", job, MOST_STEP_THREADS, again=to_any_worker)


def sync_project(project_id: int) -> None:
    """Starts a step of the project. A busy worker waits, and leaves the next job to others."""
    pool().submit([project_id])
    pool().wait_for_room()


def ping() -> WorkerState:
    """Tells `headstart doctor` that a worker runs, on which database, and how its loops do."""
    return WorkerState(service().installation, service().loop_problems())
