"""Threads that projects share, where one project that hangs holds up no other."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from headstart.core.service import Service
from headstart.errors import UnavailableError

AT_ONCE = 4  # jobs, not counting those that are overtaken
SHORTEST_PATIENCE_SECONDS = 1.0
LONGEST_PATIENCE_SECONDS = 20.0
LOOK_SECONDS = 0.05  # while a project waits for its turn
LEFT_FREE = 4  # a project gets another thread only while this many times its own are free


class ProjectPool:
    """Runs a job for each project that is submitted, in turns, and one at a time for a project.

    A waiting project overtakes a running job once that has taken longer than the project's own
    last job. So quick projects get past one that hangs within a second, while those that are
    slow themselves, as under a busy Label Studio, add no more load.

    A job that returns True has more to do, and its project goes to the back of the line, or
    to `again`.
    """

    def __init__(
        self,
        service: Service,
        name: str,
        job: Callable[[int], bool | None],
        most_threads: int,
        again: Callable[[list[int]], None] | None = None,
    ) -> None:
        self._name, self._job, self._most_threads = name, job, most_threads
        self._service, self._again = service, again or self.submit
        self._waiting: dict[int, None] = {}  # in order of arrival
        self._running: dict[int, float] = {}  # since when
        self._patience: dict[int, float] = {}
        self._failure: BaseException | None = None
        self._lock = threading.Lock()
        self._loop = service.start_loop(name, self._start_jobs, 1)

    def submit(self, project_ids: Iterable[int]) -> None:
        """Puts in line the projects that are neither waiting nor running."""
        with self._lock:
            self._waiting |= {id_: None for id_ in project_ids if id_ not in self._running}
        self._loop.wake()

    def submit_regularly(self, name: str, due: Callable[[], Iterable[int]], seconds: float) -> None:
        """Starts a loop that submits the projects that are `due`, and reports the jobs' errors."""

        def submit_due() -> None:
            self.submit(due())
            self.raise_failure()

        self._service.start_loop(name, submit_due, seconds)

    def wait_for_room(self) -> None:
        """Returns once a quick project could start, or has waited as long as one would."""
        deadline = time.monotonic() + SHORTEST_PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with self._lock:
                if self._has_room(SHORTEST_PATIENCE_SECONDS):
                    return
            time.sleep(LOOK_SECONDS / 10)

    def raise_failure(self) -> None:
        """Raises what a job has raised since the last call, for the caller's loop to report."""
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _has_room(self, patience: float) -> bool:
        recent = time.monotonic() - patience
        counted = sum(began > recent for began in self._running.values())
        return counted < AT_ONCE and len(self._running) < self._most_threads

    def _start_jobs(self) -> float | None:
        with self._lock:
            for id_ in list(self._waiting):
                if self._has_room(self._patience.get(id_, SHORTEST_PATIENCE_SECONDS)):
                    name = f"{self._name}-{id_}"
                    threading.Thread(target=self._run, args=(id_,), name=name, daemon=True).start()
                    self._running[id_] = time.monotonic()
                    del self._waiting[id_]
            return LOOK_SECONDS if self._waiting else None

    def _run(self, project_id: int) -> None:
        more = None
        try:
            more = self._job(project_id)
        except BaseException as error:
            self._failure = error
        with self._lock:
            took = max(time.monotonic() - self._running.pop(project_id), SHORTEST_PATIENCE_SECONDS)
            self._patience[project_id] = min(took, LONGEST_PATIENCE_SECONDS)
        self._loop.wake()
        if more:
            with suppress(Exception):  # the caller's loop submits it again, and reports the cause
                self._again([project_id])


class ThreadShares:
    """Counts the server's threads that each project holds, and refuses one that has its share.

    A project whose calls hang ends up with a fifth of the threads that were free. So it takes
    over twenty such projects to use them all.
    """

    def __init__(self, threads: int, waiting_for: str) -> None:
        self._threads, self._waiting_for = threads, waiting_for
        self._lock = threading.Lock()
        self.held = Counter[int]()

    @contextmanager
    def one_more(self, project_id: int) -> Iterator[None]:
        """Counts a thread for as long as the block runs, or raises `UnavailableError`."""
        with self._lock:
            held = self.held[project_id]
            if held * LEFT_FREE >= self._threads - self.held.total():
                raise UnavailableError(f"{held} such calls already wait for {self._waiting_for}.")
            self.held[project_id] += 1
        try:
            yield
        finally:
            with self._lock:
                self.held -= Counter([project_id])  # which drops the projects that hold none
