"""Takes in webhooks. A labeler's submit waits for the answer, so this calls nothing outside."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from headstart.core.service import Service
from headstart.errors import InputError, UnavailableError
from headstart.labelstudio.reads import is_same_project
from headstart.labelstudio.webhooks import MOST_CHANGES, Event, PayloadMissing, parse_webhook
from headstart.store import facts, inbox, projects
from headstart.store.facts import PAYLOAD_MISSING_AT

log = logging.getLogger(__name__)

# Label Studio gives up after a second. SQLite's waits end by themselves, and a late answer after
# which the webhook is stored costs a labeler nothing more.
POSTGRESQL_SECONDS = 0.8
SQLITE_SECONDS = 30
SECONDS_PER_CHANGE = 0.001  # more, for a bulk action's webhook


class ForeignWebhook(InputError):
    http_status = 409

    def __init__(self, project_id: int) -> None:
        super().__init__(
            f"This webhook is from another project {project_id} than the connected one. Give each "
            "Label Studio a Headstart of its own."
        )


@dataclass
class _Commit:
    events: list[Event] = field(default_factory=list)
    changes: int = 0
    done: threading.Event = field(default_factory=threading.Event)
    error: Exception | None = None
    foreign: list[Event] = field(default_factory=list)


class Intake:
    """Stores webhooks. Those that arrive during a write to disk share the next one.

    A loop does the writing, so that a request can be answered while the database hangs.
    """

    def __init__(self, service: Service, wake: Callable[[], None]) -> None:
        self._database = service.database
        self._wake = wake
        self._seconds = SQLITE_SECONDS if service.database.is_sqlite else POSTGRESQL_SECONDS
        self._next = _Commit()
        self._missed: set[int] = set()  # projects with a webhook that was not stored
        self._joining = threading.Lock()
        self._writer = service.start_loop("webhooks", self._write, 1)

    def receive(self, body: bytes | bytearray) -> int:
        """Stores a webhook's changes on disk, and returns how many it named."""
        try:
            event = parse_webhook(body)
        except PayloadMissing as error:
            self._look_everywhere(error)
            raise
        if event is None:
            return 0
        with self._joining:
            commit = self._next
            if commit.changes > MOST_CHANGES:
                self._missed.add(event.project)
                raise UnavailableError("The webhook was not stored: too many wait already.")
            commit.events.append(event)
            commit.changes += len(event.changes)
        self._writer.wake()
        if not commit.done.wait(self._seconds + SECONDS_PER_CHANGE * len(event.changes)):
            raise UnavailableError("The webhook was not stored in time: the database is slow.")
        if commit.error:
            raise UnavailableError(f"The webhook was not stored. {commit.error}")
        if event in commit.foreign:
            raise ForeignWebhook(event.project)
        return len(event.changes)

    def _write(self) -> None:
        with self._joining:
            commit, self._next = self._next, _Commit()
            missed, self._missed = self._missed, set()
        if not (commit.events or missed):
            return
        try:
            commit.foreign = self._store(commit.events, missed)
            self._wake()
        except Exception as error:  # every request of this commit must learn of it
            if commit.events:
                log.error("Webhooks were not stored: %s", error)
            commit.error = error
            with self._joining:
                self._missed |= missed | {event.project for event in commit.events}
        finally:
            commit.done.set()

    def _store(self, events: list[Event], missed: set[int]) -> list[Event]:
        """Stores the events, but for those of another Label Studio, which it returns."""
        now = time.time()
        ours: list[Event] = []
        foreign: list[Event] = []
        with self._database.write() as connection:
            known = projects.identities(connection, {event.project for event in events})
            for event in events:
                same = is_same_project(known.get(event.project), event.identity)
                (ours if same else foreign).append(event)
            projects.note_webhooks(
                connection, {e.project: (e.title, e.identity) for e in ours}, now
            )
            arrivals = [(event.project, *change) for event in ours for change in event.changes]
            inbox.add(connection, arrivals, now, live=True)
        for project_id in missed:
            with self._database.write() as connection:
                projects.update(connection, project_id, sweep_at=0)
        return foreign

    def _look_everywhere(self, error: PayloadMissing) -> None:
        log.warning("%s", error)
        with self._database.write() as connection:
            facts.put(connection, PAYLOAD_MISSING_AT, str(time.time()))
            projects.sweep_all_now(connection, even_paused=False)
        self._wake()
