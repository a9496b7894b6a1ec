"""Records predictions: in a file before they are served, and in the database when it can."""

import logging
import time
import uuid
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from headstart.environment import Environment
from headstart.gateway.protocol import AskedTask, encode
from headstart.store import gateway, inbox, projects
from headstart.store.database import Connection, Database
from headstart.store.gateway import Arm, Handling, Recorded
from headstart.text import Json

log = logging.getLogger(__name__)

AT_ONCE = 500  # tasks in a file and in a transaction, since webhooks wait for the same writer


class JournalFile(NamedTuple):
    """The rows in one file."""

    arms: list[Arm]
    predictions: list[Recorded]
    smart_tasks: tuple[tuple[int, int], ...] = ()  # by project and task


class ServedPrediction(NamedTuple):
    prediction: Json  # after the cut-offs
    uncut: list[Any] | None  # its results before them, if they hid any


class AnsweredTask(NamedTuple):
    project: int
    task: AskedTask
    blind: bool
    share: float
    made: list[ServedPrediction]
    at: float
    handling: Handling

    @property
    def withheld(self) -> bool:
        return self.blind or self.handling.on_hold


class Journal:
    def __init__(self, environment: Environment) -> None:
        self._folder = environment.data_path / "gateway" / "journal"

    def write(self, notes: list[AnsweredTask]) -> None:
        """Records answers. Call it before they are sent, so that they outlive the process."""
        for first in range(0, len(notes), AT_ONCE):
            part = notes[first : first + AT_ONCE]
            self._write(
                JournalFile([*map(_arm, part)], [row for note in part for row in _recorded(note)])
            )

    def write_smart_tool(self, project: int, tasks: list[int]) -> None:
        self._write(JournalFile([], [], tuple((project, task) for task in tasks)))

    def _write(self, page: JournalFile) -> None:
        """Writes a file with no wait for the disk, and no error: prelabels flow when it is full."""
        draft = self._folder / f"{time.time_ns()}-{uuid.uuid4().hex}.draft"
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.write_bytes(msgspec.msgpack.encode(page))
            draft.rename(draft.with_suffix(".page"))
        except OSError as error:
            log.warning("Predictions were served but cannot be recorded: %s", error)
            with suppress(OSError):
                draft.unlink()

    def store(self, database: Database) -> None:
        """Moves the files into the database. Any process may do it. The oldest go first, since
        a task's first request decides its arm."""
        files = sorted(self._folder.glob("*.page"), reverse=True)
        while files:
            pages: dict[Path, JournalFile] = {}
            tasks = 0
            while files and tasks < AT_ONCE:
                path = files.pop()
                pages[path] = _read(path)
                tasks += len(pages[path].arms) or 1
            with database.write() as connection:
                _store(connection, list(pages.values()))
            for path in pages:
                path.unlink(missing_ok=True)


def _arm(note: AnsweredTask) -> Arm:
    task = note.task
    enrolled = not task.predictions and task.labeled_at is None and note.share > 0
    return Arm(note.project, task.id, task.created_ms, note.blind, note.share, enrolled)


def _recorded(note: AnsweredTask) -> list[Recorded]:
    """Makes the rows for a task's predictions. Label Studio asks for a blind task at every
    opening, so a withheld answer replaces the one before, until the task is labeled."""
    task, rows = note.task, []
    if note.withheld and task.labeled_at is not None:
        return []
    handling = None if note.handling == Handling() else msgspec.json.encode(note.handling)
    for position, (prediction, uncut) in enumerate(note.made):
        body = encode(prediction)
        digest = int.from_bytes(blake2b(body + (handling or b""), digest_size=7).digest())
        key = note.project, task.id, task.created_ms, position if note.withheld else digest
        whole = None if uncut is None else encode(prediction | {"result": uncut})
        rows.append(
            Recorded(*key, note.withheld, note.at, task.labeled_at or 0, body, handling, whole)
        )
    return rows


def _read(path: Path) -> JournalFile:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=JournalFile)
    except FileNotFoundError:
        return JournalFile([], [])  # another process has stored it
    except msgspec.DecodeError:
        log.warning("%s was cut short, as by a power cut. Its predictions are not recorded.", path)
        return JournalFile([], [])


def _store(connection: Connection, pages: list[JournalFile]) -> None:
    followed = {project.project_id for project in projects.every(connection)}
    known = followed | gateway.every(connection).keys()  # the others were forgotten meanwhile
    arms = [arm for page in pages for arm in page.arms if arm.project_id in known]
    made = [row for page in pages for row in page.predictions if row.project_id in known]
    gateway.record(connection, arms, made)
    smart = [key for page in pages for key in page.smart_tasks if key[0] in known]
    gateway.note_smart_tools(connection, smart)
    for project in sorted({arm.project_id for arm in arms}):
        # After an outage, a task's annotation can get here before its prediction.
        tasks = {arm.task_id for arm in arms if arm.project_id == project}
        inbox.add_tasks(connection, project, gateway.scored_or_waiting(connection, project, tasks))
