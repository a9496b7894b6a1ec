"""Gets projects that have work to a worker: through RQ, or to threads of this process.

The work itself is in the database. A job only names a project, so a lost job costs a second.
"""

import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from headstart.core.loop import Loop
from headstart.core.pool import ProjectPool
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.store import projects
from headstart.sync.clock import make_all_due
from headstart.sync.step import run_step

if TYPE_CHECKING:
    from rq import Queue

QUEUE_NAME = "headstart"
SYNC_JOB = "headstart_workers.jobs.sync_project"
PING_JOB = "headstart_workers.jobs.ping"
JOB_TIMEOUT_SECONDS = 60
LOOK_SECONDS = 1.0  # between looks at the database when nothing wakes the dispatcher
GATHER_SECONDS = 0.02  # a burst of webhooks makes one job
MOST_STEP_THREADS = 24
# Back to back, steps of a few tasks each would take the interpreter away from the webhooks.
SHORTEST_STEP_SECONDS = 0.2


class WorkerState(NamedTuple):
    """A worker's answer to `headstart doctor`."""

    installation: str
    loops: dict[str, str | None]


def start_dispatcher(service: Service) -> Loop:
    """Starts the loop that hands out the projects that have work."""
    make_all_due(service)  # while the service was down, webhooks were lost and the clock moved
    url = service.environment.redis_url
    send = partial(enqueue, open_queue(url)) if url else _local_pool(service).submit

    def dispatch() -> None:
        with service.database.read() as connection:
            due = projects.with_work(connection, time.time())
        if due:
            send(due)
        time.sleep(GATHER_SECONDS)

    return service.start_loop("dispatcher", dispatch, LOOK_SECONDS)


def _local_pool(service: Service) -> ProjectPool:
    """Makes the pool that takes the steps in this process, so that a first run needs no Redis."""

    def preload() -> None:
        with suppress(InputError):  # `serve` has said which variables are missing
            service.label_studio.preload()

    def take_step(project_id: int) -> bool:
        began = time.monotonic()
        if more := run_step(service, project_id):
            time.sleep(max(began + SHORTEST_STEP_SECONDS - time.monotonic(), 0))
        return more

    threading.Thread(target=preload, daemon=True).start()
    return ProjectPool(service, "steps", take_step, MOST_STEP_THREADS)


def open_queue(url: str) -> "Queue":
    from redis import Redis
    from rq import Queue
    from rq.serializers import JSONSerializer

    try:
        connection = Redis.from_url(url, socket_connect_timeout=2, socket_timeout=5)
    except ValueError:
        raise InputError("REDIS_URL must look like redis://HOST:6379/0.") from None
    # RQ's default is pickle, which would let whoever can write to Redis run code here.
    return Queue(QUEUE_NAME, connection=connection, serializer=JSONSerializer)


def enqueue(queue: "Queue", project_ids: Sequence[int]) -> None:
    """Adds a job for each project that has none waiting. RQ's `unique` would refuse for minutes."""
    waiting = {job_id.rpartition("-")[0] for job_id in queue.get_job_ids()}
    for project_id in project_ids:
        if f"sync-{project_id}" not in waiting:
            queue.enqueue_call(
                SYNC_JOB,
                args=(project_id,),
                job_id=f"sync-{project_id}-{uuid.uuid4().hex}",
                timeout=JOB_TIMEOUT_SECONDS,
                result_ttl=0,
                failure_ttl=3600,
            )


def ping_worker(queue: "Queue", seconds: int) -> WorkerState | None:
    """Asks a worker for its state. RQ's own list of workers keeps a killed one for minutes."""
    job = queue.enqueue_call(PING_JOB, at_front=True, ttl=600, result_ttl=60, failure_ttl=60)
    deadline = time.monotonic() + seconds
    while (answer := job.return_value(refresh=True)) is None and time.monotonic() < deadline:
        time.sleep(0.05)
    if answer is None:
        job.delete()
    return WorkerState(*answer) if answer else None
