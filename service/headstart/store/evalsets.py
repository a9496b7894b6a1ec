"""Eval sets: their tasks, files and scores. All of it is in the database, and so in its backups."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sql
from sqlalchemy import BigInteger, Boolean, Column, Connection, Double, Integer, LargeBinary, Text

from headstart.metrics.evaluation import Resampled
from headstart.store.database import upsert
from headstart.store.eval_records import BackendOwner, EvalSet, LabelingStatus, Origin, StoredScore
from headstart.store.queries import read_rows
from headstart.store.tables import Serial, metadata, project_key

sets = sql.Table(
    "eval_sets",
    metadata,
    project_key(),  # of the training project, here and below
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("current", Boolean, nullable=False),
    Column("info", LargeBinary, nullable=False),
    Column("progress", LargeBinary, nullable=False),
    Column("key", Text, nullable=False),  # lets a backend fetch the files
    Column("fetched", Boolean, nullable=False),  # whether one ever did
    Column("backend_error", Text),
    Column("due_at", Double, nullable=False),  # when to look at Label Studio and the backend
    Column("contents", LargeBinary, nullable=False),
)

members = sql.Table(
    "eval_tasks",
    metadata,
    project_key(),
    Column("number", Integer, primary_key=True),
    Column("task_id", BigInteger, primary_key=True),  # in the training project
    Column("in_training", Boolean, nullable=False),
    Column("resolution", LargeBinary),
)

files = sql.Table(
    "eval_files",
    metadata,
    project_key(),
    Column("sha256", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

scores = sql.Table(
    "eval_scores",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("project_id", Integer, nullable=False),
    Column("number", Integer, nullable=False),
    Column("version", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("scored_at", Double, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("backend", Text),
    sql.Index("eval_scores_set", "project_id", "number"),
)


class StoredSet(NamedTuple):
    project_id: int
    info: EvalSet
    progress: LabelingStatus
    key: str
    fetched: bool
    backend_error: str | None
    due_at: float


def held_out_tasks(connection: Connection, project: int) -> set[int]:
    """Gives the tasks of a training project that belong to its current eval set."""
    current = sql.select(sets.c.number).where(sets.c.project_id == project, sets.c.current)
    wanted = members.c.project_id == project, members.c.in_training, members.c.number.in_(current)
    return set(connection.scalars(sql.select(members.c.task_id).where(*wanted)))


def every(connection: Connection, project: int | None = None) -> list[StoredSet]:
    """Lists the sets of one project or all, archived ones too. A project's last is current."""
    select = sql.select(*(sets.c[name] for name in StoredSet._fields)).order_by(sets.c.number)
    rows = connection.execute(select.where(sets.c.project_id == project) if project else select)
    decode = msgspec.json.decode
    return [
        StoredSet(id_, decode(info, type=EvalSet), decode(progress, type=LabelingStatus), *rest)
        for id_, info, progress, *rest in rows
    ]


def add(
    connection: Connection, project: int, info: EvalSet, key: str, body: bytes, tasks: list[int]
) -> None:
    own = {"project_id": project, "number": info.number}
    row = {
        "current": True,
        "info": msgspec.json.encode(info),
        "progress": msgspec.json.encode(LabelingStatus(unlabeled=info.frames)),
        "key": key,
        "fetched": False,
        "due_at": 0,
        "contents": body,
    }
    connection.execute(sql.insert(sets), own | row)
    upsert(connection, members, [own | {"task_id": t, "in_training": True} for t in tasks])


def update(connection: Connection, of: StoredSet, **values: Any) -> None:
    plain = {
        name: msgspec.json.encode(value) if isinstance(value, msgspec.Struct) else value
        for name, value in values.items()
    }
    connection.execute(sql.update(sets).where(_of(sets, of)).values(plain))


def contents(connection: Connection, of: StoredSet) -> bytes:
    found: bytes = connection.execute(sql.select(sets.c.contents).where(_of(sets, of))).scalar_one()
    return found


def left_training(connection: Connection, of: StoredSet, tasks: Collection[int]) -> None:
    those = sql.update(members).where(_of(members, of), members.c.task_id.in_(tasks))
    connection.execute(those.values(in_training=False))


def resolutions(connection: Connection, of: StoredSet) -> dict[int, bytes]:
    select = sql.select(members.c.task_id, members.c.resolution)
    rows = connection.execute(select.where(_of(members, of), members.c.resolution.is_not(None)))
    return dict(rows.all())


def resolve(connection: Connection, of: StoredSet, decided: Mapping[int, bytes]) -> None:
    for task, resolution in decided.items():
        that = sql.update(members).where(_of(members, of), members.c.task_id == task)
        connection.execute(that.values(resolution=resolution))


def put_file(connection: Connection, project: int, sha256: str, content: bytes) -> None:
    upsert(connection, files, [{"project_id": project, "sha256": sha256, "content": content}])


def keep_only_files(connection: Connection, project: int, wanted: Collection[str]) -> None:
    own = files.c.project_id == project
    for sha256 in set(connection.scalars(sql.select(files.c.sha256).where(own))) - set(wanted):
        connection.execute(sql.delete(files).where(own, files.c.sha256 == sha256))


def file(connection: Connection, project: int, sha256: str) -> bytes | None:
    select = sql.select(files.c.content).where(files.c.project_id == project)
    found: bytes | None = connection.scalar(select.where(files.c.sha256 == sha256))
    return found


def add_score(
    connection: Connection,
    of: StoredSet,
    version: str,
    source: Origin,
    backend: BackendOwner,
    now: float,
    body: Resampled,
) -> int:
    row = {"project_id": of.project_id, "number": of.info.number, "version": version}
    more = {"source": source, "backend": backend, "scored_at": now}
    insert = sql.insert(scores).values(**row, **more, body=msgspec.json.encode(body))
    id_: int = connection.execute(insert.returning(scores.c.id)).scalar_one()
    return id_


def confirm_score(connection: Connection, id_: int, backend: BackendOwner, body: Resampled) -> None:
    """Stores the same scores again, with what an older Headstart did not record."""
    that = sql.update(scores).where(scores.c.id == id_)
    connection.execute(that.values(backend=backend, body=msgspec.json.encode(body)))


def delete_scores(connection: Connection, of: StoredSet, ids: Collection[int]) -> None:
    connection.execute(sql.delete(scores).where(_of(scores, of), scores.c.id.in_(ids)))


def list_scores(connection: Connection, of: StoredSet) -> list[StoredScore]:
    """Lists a set's scores in the order of scoring."""
    return read_rows(connection, StoredScore, scores, _of(scores, of), by=["id"])


def score_bodies(connection: Connection, ids: Collection[int]) -> dict[int, Resampled]:
    rows = connection.execute(sql.select(scores.c.id, scores.c.body).where(scores.c.id.in_(ids)))
    return {id_: msgspec.json.decode(body, type=Resampled) for id_, body in rows}


def score_stamp(connection: Connection, project: int) -> tuple[Any, ...]:
    """Gives a value that changes when a score is added, confirmed or removed."""
    sizes = sql.func.sum(sql.func.length(scores.c.body))
    stamp = sql.select(sql.func.max(scores.c.scored_at), sql.func.count(), sizes)
    return tuple(connection.execute(stamp.where(scores.c.project_id == project)).one())


def _of(table: sql.Table, of: StoredSet) -> sql.ColumnElement[bool]:
    return sql.and_(table.c.project_id == of.project_id, table.c.number == of.info.number)
