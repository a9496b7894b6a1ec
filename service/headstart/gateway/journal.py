"""Records predictions: in a file before they are served, and in the database when it can."""

import logging
import time
import uuid
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import msgspec

from headstart.gateway.protocol import AskedTask, Json, encode
from headstart.store import gateway, inbox, projects
from headstart.store.database import Connection, Database
from headstart.store.gateway import Arm, Recorded

log = logging.getLogger(__name__)

AT_ONCE = 500  # tasks in a file and in a transaction, since webhooks wait for the same writer

JournalRows = tuple[list[Arm], list[Recorded]]


class Answered(NamedTuple):
    project: int
    task: AskedTask
    blind: bool
    share: float
    predictions: list[Json]
    at: float


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, notes: list[Answered]) -> None:
        """Call it before answering, so that what was served outlives the process. There is no
        wait for the disk itself, and no error: prelabels flow even when it is full."""
        try:
            for first in range(0, len(notes), AT_ONCE):
                self._write_page(notes[first : first + AT_ONCE])
        except OSError as error:
            log.warning("Predictions were served but cannot be recorded: %s", error)

    def _write_page(self, notes: list[Answered]) -> None:
        page: JournalRows = [*map(_arm, notes)], [row for note in notes for row in _recorded(note)]
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self._folder / f"{time.time_ns()}-{uuid.uuid4().hex}.draft"
        try:
            draft.write_bytes(msgspec.msgpack.encode(page))
            draft.rename(draft.with_suffix(".page"))
        except OSError:
            draft.unlink(missing_ok=True)
            raise

    def store(self, database: Database) -> None:
        """Oldest first, since a task's first request decides its arm. Any process may do it."""
        files = sorted(self._folder.glob("*.page"), reverse=True)
        while files:
            taken: list[Path] = []
            arms: list[Arm] = []
            made: list[Recorded] = []
            while files and len(arms) < AT_ONCE:
                taken.append(files.pop())
                more_arms, more_made = _read(taken[-1])
                arms += more_arms
                made += more_made
            with database.write() as connection:
                _store(connection, arms, made)
            for path in taken:
                path.unlink(missing_ok=True)


def _arm(note: Answered) -> Arm:
    task = note.task
    enrolled = not task.predictions and task.labeled_at is None and note.share > 0
    return Arm(note.project, task.id, task.created_ms, note.blind, note.share, enrolled)


def _recorded(note: Answered) -> list[Recorded]:
    """Makes the rows for a task's predictions. Label Studio asks for a blind task at every
    opening, so a withheld answer replaces the one before, until the task is labeled."""
    task, rows = note.task, []
    if note.blind and task.labeled_at is not None:
        return []
    for position, prediction in enumerate(note.predictions):
        body = encode(prediction)
        digest = position if note.blind else int.from_bytes(blake2b(body, digest_size=7).digest())
        key = note.project, task.id, task.created_ms, digest
        rows.append(Recorded(*key, note.blind, note.at, task.labeled_at or 0, body))
    return rows


def _read(path: Path) -> JournalRows:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=JournalRows)
    except FileNotFoundError:
        return [], []  # another process has stored it
    except msgspec.DecodeError:
        log.warning("%s was cut short, as by a power cut. Its predictions are not recorded.", path)
        return [], []


def _store(connection: Connection, arms: list[Arm], made: list[Recorded]) -> None:
    followed = {project.project_id for project in projects.every(connection)}
    known = followed | gateway.every(connection).keys()  # the others were forgotten meanwhile
    for project in sorted(known.intersection(arm.project_id for arm in arms)):
        own = [arm for arm in arms if arm.project_id == project]
        gateway.record(connection, own, [row for row in made if row.project_id == project])
        # After an outage, a task's annotation can get here before its prediction.
        again = gateway.scored_or_waiting(connection, project, {arm.task_id for arm in own})
        inbox.add(connection, [(project, t, None, None) for t in again], time.time(), live=True)
