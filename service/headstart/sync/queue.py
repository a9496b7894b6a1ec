"""Gets projects that have work to a worker: through RQ, or to threads of this process.

The work itself is in the database. A job only names a project, so a lost job costs a second.
"""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import TYPE_CHECKING

from headstart.alerts.delivery import start_couriers
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.store import projects
from headstart.sync.step import run_step

if TYPE_CHECKING:
    from rq import Queue

log = logging.getLogger(__name__)

QUEUE_NAME = "headstart"
SYNC_JOB = "headstart_workers.jobs.sync_project"
PING_JOB = "headstart_workers.jobs.ping"
JOB_TIMEOUT_SECONDS = 1800
LOOK_SECONDS = 1.0  # between looks at the database when nothing wakes the dispatcher
GATHER_SECONDS = 0.02  # a burst of webhooks makes one job
LOCAL_THREADS = 4
# Back to back, steps of a few tasks each would take the interpreter away from the webhooks.
SHORTEST_STEP_SECONDS = 0.2


class Dispatcher:
    def __init__(self, service: Service, send: Callable[[Sequence[int]], None]) -> None:
        self._service = service
        self._send = send
        self._woken = threading.Event()

    def start(self) -> "Dispatcher":
        with self._service.database.write() as connection:
            projects.sweep_all_now(connection)  # webhooks were lost while the service was down
        threading.Thread(target=self._run, name="dispatcher", daemon=True).start()
        return self

    def wake(self) -> None:
        self._woken.set()

    def _run(self) -> None:
        last_problem = ""
        while True:
            self._woken.clear()
            try:
                with self._service.database.read() as connection:
                    due = projects.with_work(connection, time.time())
                if due:
                    self._send(due)
                last_problem = ""
            except Exception as error:  # Redis or the database is down; the work waits
                if str(error) != last_problem:
                    log.warning("Work cannot be handed out: %s", error)
                last_problem = str(error)
            time.sleep(LOOK_SECONDS if last_problem else GATHER_SECONDS)
            self._woken.wait(LOOK_SECONDS)


def start_background(service: Service) -> Dispatcher:
    """What every web and worker process runs beside its own job."""
    start_couriers(service)
    if url := service.environment.redis_url:
        queue = open_queue(url)
        return Dispatcher(service, lambda due: enqueue(queue, due)).start()
    return Dispatcher(service, _Threads(service).run).start()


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
    """One waiting job a project is enough. RQ's own `unique` would refuse it for minutes."""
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


def ping_worker(queue: "Queue", seconds: int) -> str | None:
    """The installation of a worker that answers in time. RQ lists a killed one for minutes."""
    job = queue.enqueue_call(PING_JOB, at_front=True, ttl=600, result_ttl=60, failure_ttl=60)
    deadline = time.monotonic() + seconds
    while (answer := job.return_value(refresh=True)) is None and time.monotonic() < deadline:
        time.sleep(0.05)
    if answer is None:
        job.delete()
    return answer and str(answer)


class _Threads:
    """Takes the steps itself, so that a first run needs no Redis. Projects take turns."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._line: SimpleQueue[int] = SimpleQueue()
        self._in_line: set[int] = set()  # or being worked on
        self._lock = threading.Lock()
        threading.Thread(target=self._preload, daemon=True).start()
        for _ in range(LOCAL_THREADS):
            threading.Thread(target=self._work, daemon=True).start()

    def run(self, project_ids: Sequence[int]) -> None:
        with self._lock:
            for project_id in set(project_ids) - self._in_line:
                self._in_line.add(project_id)
                self._line.put(project_id)

    def _preload(self) -> None:
        with suppress(InputError):  # `serve` has said which variables are missing
            self._service.label_studio.preload()

    def _work(self) -> None:
        while True:
            project_id, began = self._line.get(), time.monotonic()
            more = run_step(self._service, project_id)
            if more and self._line.empty():
                time.sleep(max(began + SHORTEST_STEP_SECONDS - time.monotonic(), 0))
            with self._lock:
                self._in_line.remove(project_id)
            if more:
                self.run([project_id])
