"""Takes in webhooks. A labeler's submit waits for the answer, so this calls nothing outside."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from headstart.core.service import Service
from headstart.errors import UnavailableError
from headstart.labelstudio.webhooks import MOST_CHANGES, Event, PayloadMissing, parse_webhook
from headstart.store import facts, inbox, projects
from headstart.store.facts import PAYLOAD_MISSING_AT

log = logging.getLogger(__name__)

# Label Studio gives up after a second. SQLite's waits end by themselves, and a late answer after
# which the webhook is stored costs a labeler nothing more.
POSTGRESQL_SECONDS = 0.8
SQLITE_SECONDS = 30
SECONDS_PER_CHANGE = 0.001  # more, for a bulk action's webhook


@dataclass
class _Commit:
    events: list[Event] = field(default_factory=list)
    changes: int = 0
    done: threading.Event = field(default_factory=threading.Event)
    error: Exception | None = None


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
        return len(event.changes)

    def _write(self) -> None:
        with self._joining:
            commit, self._next = self._next, _Commit()
            missed, self._missed = self._missed, set()
        if not (commit.events or missed):
            return
        try:
            self._store(commit.events, missed)
            self._wake()
        except Exception as error:  # every request of this commit must learn of it
            if commit.events:
                log.error("Webhooks were not stored: %s", error)
            commit.error = error
            with self._joining:
                self._missed |= missed | {event.project for event in commit.events}
        finally:
            commit.done.set()

    def _store(self, events: list[Event], missed: set[int]) -> None:
        now = time.time()
        arrivals = [(event.project, *change) for event in events for change in event.changes]
        with self._database.write() as connection:
            projects.note_webhooks(connection, {e.project: e.title for e in events}, now)
            inbox.add(connection, arrivals, now, live=True)
        for project_id in missed:
            with self._database.write() as connection:
                projects.update(connection, project_id, sweep_at=0)

    def _look_everywhere(self, error: PayloadMissing) -> None:
        log.warning("%s", error)
        with self._database.write() as connection:
            facts.put(connection, PAYLOAD_MISSING_AT, str(time.time()))
            projects.sweep_all_now(connection, even_paused=False)
        self._wake()
