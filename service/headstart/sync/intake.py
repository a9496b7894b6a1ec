"""Takes in webhooks. A labeler's submit waits for the answer, so this calls nothing outside."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from headstart.errors import UnavailableError
from headstart.labelstudio.webhooks import Event, PayloadMissing, parse_webhook
from headstart.store import facts, inbox, projects
from headstart.store.database import Database
from headstart.store.facts import PAYLOAD_MISSING_AT

log = logging.getLogger(__name__)


@dataclass
class _Commit:
    events: list[Event] = field(default_factory=list)
    done: threading.Event = field(default_factory=threading.Event)
    error: Exception | None = None


class Intake:
    """Stores webhooks. Those that arrive during a write to disk share the next one."""

    def __init__(self, database: Database, wake: Callable[[], None]) -> None:
        self._database = database
        self._wake = wake
        self._next = _Commit()
        self._joining = threading.Lock()
        self._writing = threading.Lock()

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
            commit.events.append(event)
            first = len(commit.events) == 1
        if first:
            with self._writing:
                self._write(commit)
        commit.done.wait()
        if commit.error:
            raise UnavailableError(f"The webhook was not stored. {commit.error}")
        return len(event.changes)

    def _write(self, commit: _Commit) -> None:
        with self._joining:
            self._next = _Commit()
        now = time.time()
        arrivals = [(event.project, *change) for event in commit.events for change in event.changes]
        try:
            with self._database.write() as connection:
                projects.note_webhooks(connection, {e.project: e.title for e in commit.events}, now)
                inbox.add(connection, arrivals, now, live=True)
        except Exception as error:  # every request of this commit must learn of it
            log.error("Webhooks were not stored: %s", error)
            commit.error = error
        else:
            self._wake()
        finally:
            commit.done.set()

    def _look_everywhere(self, error: PayloadMissing) -> None:
        log.warning("%s", error)
        with self._database.write() as connection:
            facts.put(connection, PAYLOAD_MISSING_AT, str(time.time()))
            projects.sweep_all_now(connection, even_paused=False)
        self._wake()
