"""The gateway's routes, the predictions that passed through it, and the blind tasks."""

import time
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sql
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import BigInteger, Boolean, Column, Connection, Double, LargeBinary

from headstart.analysis.confidence.cutoffs import Cutoffs
from headstart.store.database import upsert
from headstart.store.gateway_records import Side
from headstart.store.queries import TaskIds, count_where, of_tasks, read_rows, replace_rows
from headstart.store.tables import annotations, inbox, metadata, project_key
from headstart.store.tables import tasks as all_tasks

MOST_CHANGES = 50

routes = sql.Table(
    "gateway_routes", metadata, project_key(), Column("route", LargeBinary, nullable=False)
)


def _task_key() -> list[Column[int]]:
    """Returns the key columns. Label Studio on SQLite reuses ids, so the time is part of them."""
    created = Column("born", BigInteger, key="created_ms", primary_key=True)
    return [project_key(), Column("task_id", BigInteger, primary_key=True), created]


predictions = sql.Table(
    "gateway_predictions",
    metadata,
    *_task_key(),
    Column("digest", BigInteger, primary_key=True),
    Column("withheld", Boolean, nullable=False),
    Column("asked_at", Double, nullable=False),
    Column("labeled_at", Double, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("handling", LargeBinary),
    Column("uncut", LargeBinary),
    sql.Index("gateway_predictions_time", "project_id", "asked_at"),
)

# The tasks on which a smart tool has called the backend.
smart_tasks = sql.Table(
    "gateway_smart_tasks", metadata, project_key(), Column("task_id", BigInteger, primary_key=True)
)

# What the first request for a task decided. Later ones change nothing.
arms = sql.Table(
    "gateway_arms",
    metadata,
    *_task_key(),
    Column("blind", Boolean, nullable=False),
    Column("share", Double, nullable=False),
    Column("enrolled", Boolean, nullable=False),
    sql.Index("gateway_arms_blind", "project_id", "blind", "share"),
)


class OriginalSetup(Struct, frozen=True):
    """The project as `connect` found it."""

    identity: str | None
    model_version: str
    backend_url: str | None  # None if it had no backend
    backend_login: tuple[str, str] | None
    training_hooks: list[dict[str, Any]]
    connected: bool  # it had Headstart's own webhook


class Challenger(Struct, frozen=True):
    url: str
    login: tuple[str, str] | None
    share: float  # of the tasks
    wait: float  # the seconds that it may take longer than the champion
    id: int  # when it was connected, in milliseconds


class Route(Struct, frozen=True):
    url: str  # of the real backend
    login: tuple[str, str] | None  # for the real backend
    hook_authorization: str | None  # the header with which its training events came
    password: str  # with which Label Studio calls the gateway
    blind_share: float
    salt: str
    before: OriginalSetup
    cutoffs: Cutoffs | None = None
    challenger: Challenger | None = None
    backend_number: int = 1  # see `analysis.versions.of_backend`
    changes: tuple[float, ...] = ()  # when the cut-offs or the backend last changed

    def changed_now(self) -> "Route":
        return replace(self, changes=(*self.changes, time.time())[-MOST_CHANGES:])


class Handling(Struct, frozen=True, omit_defaults=True):
    """The rules under which a prediction was answered."""

    cutoffs: int = 0  # their id
    on_hold: bool = False
    challenger: int = 0  # its id
    side: Side = Side.CHAMPION
    share: float = 0  # the challenger's
    version: str = ""  # the challenger's own name, which Label Studio is not told
    backend_number: int = 1  # the champion's


class Recorded(NamedTuple):
    project_id: int
    task_id: int
    created_ms: int
    digest: int
    withheld: bool
    asked_at: float
    labeled_at: float  # of the task's newest annotation then, by Label Studio's clock; or 0
    body: bytes  # the prediction, after the cut-offs
    handling: bytes | None = None
    uncut: bytes | None = None  # the prediction before the cut-offs, if they hid any of it


class Arm(NamedTuple):
    project_id: int
    task_id: int
    created_ms: int
    blind: bool
    share: float  # the chance that it had of being blind
    enrolled: bool  # it had no prediction and no annotation, and so counts in the experiment


def every(connection: Connection) -> dict[int, Route]:
    rows = connection.execute(sql.select(routes))
    return {project: msgspec.json.decode(route, type=Route) for project, route in rows}


def get(connection: Connection, project: int) -> Route | None:
    found = connection.scalar(sql.select(routes.c.route).where(routes.c.project_id == project))
    return msgspec.json.decode(found, type=Route) if found else None


def put(connection: Connection, project: int, route: Route | None) -> None:
    """Stores a route, or removes it if None. What it recorded stays."""
    if route is None:
        connection.execute(sql.delete(routes).where(routes.c.project_id == project))
    else:
        row = {"project_id": project, "route": msgspec.json.encode(route)}
        upsert(connection, routes, [row], update=["route"])


def blind_above(connection: Connection, project: int, share: float) -> set[tuple[int, int]]:
    """Gives the tasks that were made blind while the share was higher."""
    wanted = arms.c.project_id == project, arms.c.blind == sql.true(), arms.c.share > share
    rows = connection.execute(sql.select(arms.c.task_id, arms.c.created_ms).where(*wanted))
    return {(task, created_ms) for task, created_ms in rows}


def record(connection: Connection, decided: Sequence[Arm], made: Sequence[Recorded]) -> None:
    """Stores arms and predictions, oldest first. A withheld one replaces that with its key."""
    upsert(connection, arms, [arm._asdict() for arm in decided])
    upsert(connection, predictions, [row._asdict() for row in made if not row.withheld])
    latest = {row[:4]: row._asdict() for row in made if row.withheld}
    upsert(connection, predictions, [*latest.values()], update=Recorded._fields[4:])


def note_smart_tools(connection: Connection, tasks: Collection[tuple[int, int]]) -> None:
    upsert(connection, smart_tasks, [{"project_id": p, "task_id": task} for p, task in tasks])


def count_smart_tasks(connection: Connection, project: int) -> int:
    return count_where(connection, smart_tasks.c.project_id == project)


def all_open_tasks_hold_predictions(connection: Connection, project: int) -> bool:
    """Tells whether there are tasks with no annotation, and each of them has a prediction."""
    labeled = sql.exists().where(
        annotations.c.project_id == project, annotations.c.task_id == all_tasks.c.task_id
    )

    def any_open(which: sql.ColumnElement[bool]) -> bool:
        ids = sql.select(all_tasks.c.task_id).where(
            all_tasks.c.project_id == project, which, ~labeled
        )
        newest_first = ids.order_by(all_tasks.c.task_id.desc())  # the open ones are mostly those
        return connection.scalar(newest_first.limit(1)) is not None

    return not any_open(all_tasks.c.predictions == 0) and any_open(all_tasks.c.predictions > 0)


def scored_since(connection: Connection, project: int, moment: float) -> set[int]:
    """Returns the tasks that were predicted after `moment`, and have been scored or soon will."""
    asked = sql.select(predictions.c.task_id).where(
        predictions.c.project_id == project, predictions.c.asked_at > moment
    )
    return scored_or_waiting(connection, project, asked)


def scored_or_waiting(connection: Connection, project: int, tasks: TaskIds) -> set[int]:
    """Finds the tasks that are scored or in the inbox, in one statement so that none is missed."""
    both = (
        sql.select(t.c.task_id).where(of_tasks(t, project, tasks)) for t in (inbox, annotations)
    )
    return set(connection.scalars(sql.union(*both)))


def recorded(connection: Connection, project: int, tasks: Collection[int]) -> list[Recorded]:
    """Returns the recorded predictions, oldest first."""
    own = of_tasks(predictions, project, tasks)
    return read_rows(connection, Recorded, predictions, own, by=["asked_at", "digest"])


def arms_of(connection: Connection, project: int, tasks: Collection[int]) -> list[Arm]:
    return read_rows(connection, Arm, arms, of_tasks(arms, project, tasks))


def remove_tasks(connection: Connection, project: int, tasks: Collection[int]) -> None:
    for table in (predictions, arms, smart_tasks):
        replace_rows(connection, table, project, tasks)
