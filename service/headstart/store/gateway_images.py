"""What the gateway adds to each annotation: its blind sample, cut-offs, hold and challenger."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import BigInteger, Boolean, Column, Connection, Double, Integer, LargeBinary

from headstart.scoring.overlaps import PAIR, REGION, Overlaps
from headstart.store.queries import exists, replace_rows
from headstart.store.scores import TASKS_PER_PAGE, joined
from headstart.store.tables import annotation_key, metadata

# The first columns are those of `gateway.Handling`. The overlaps are of a prediction that nobody
# saw: one that was on hold, or else one as it was before the cut-offs hid part of it.
images = sql.Table(
    "gateway_images",
    metadata,
    *annotation_key(),
    Column("cutoffs", BigInteger, nullable=False),
    Column("on_hold", Boolean, nullable=False),
    Column("challenger", BigInteger, nullable=False),
    Column("side", Integer, nullable=False),
    Column("share", Double, nullable=False),
    Column("annotated_at", Double, nullable=False),
    *(Column(name, LargeBinary) for name in Overlaps._fields),
    sql.Index("gateway_images_held", "project_id", "on_hold", "annotated_at"),
    sql.Index("gateway_images_challenger", "project_id", "challenger"),
)
_OVERLAPS = [images.c[name] for name in Overlaps._fields]

# One row for each annotation in either arm of the blind sample, with overlaps unless `scores` has.
trials = sql.Table(
    "gateway_trials",
    metadata,
    *annotation_key(),
    Column("blind", Boolean, nullable=False),
    Column("share", Double, nullable=False),
    *(Column(name, LargeBinary, nullable=False) for name in Overlaps._fields),
)

NewRows = Sequence[dict[str, Any]]
ImageKey = tuple[int, int]  # the task and the annotation


def replace(
    connection: Connection,
    project: int,
    tasks: Collection[int],
    handled: NewRows = (),
    enrolled: NewRows = (),
) -> None:
    """Replaces the tasks' rows. Call it where their scores are replaced: readers go by pages."""
    replace_rows(connection, images, project, tasks, handled)
    replace_rows(connection, trials, project, tasks, enrolled)


def has_trials(connection: Connection, project: int) -> bool:
    return exists(connection, trials.c.project_id == project)


def trials_on_page(
    connection: Connection, project: int, page: int
) -> tuple[list[tuple[Any, ...]], Overlaps]:
    """Lists each trial's task, annotation, arm and share, by task, and returns their overlaps."""
    select = sql.select(*trials.c.values()[1:]).where(*_on_page(trials, project, page))
    rows = connection.execute(select.order_by("task_id", "annotation_id")).all()
    return [row[:4] for row in rows], _overlaps([row[4:] for row in rows])


def on_page(connection: Connection, project: int, page: int) -> list[tuple[Any, ...]]:
    """Lists each annotation's task, id, cut-offs, challenger, side and share, by task."""
    wanted = images.c["task_id", "annotation_id", "cutoffs", "challenger", "side", "share"]
    select = sql.select(*wanted).where(*_on_page(images, project, page))
    return [tuple(row) for row in connection.execute(select.order_by("task_id", "annotation_id"))]


def uncut_on_page(
    connection: Connection, project: int, page: int
) -> tuple[list[ImageKey], Overlaps]:
    """Returns the annotations from which regions were hidden, and their whole predictions."""
    select = sql.select(images.c.task_id, images.c.annotation_id, images.c.on_hold, *_OVERLAPS)
    found = connection.execute(
        select.where(*_on_page(images, project, page), _OVERLAPS[0].is_not(None))
    )
    rows = [row for row in found if not row.on_hold]
    return [(row[0], row[1]) for row in rows], _overlaps([row[3:] for row in rows])


def has_cutoffs(connection: Connection, project: int) -> bool:
    return exists(connection, images.c.project_id == project, images.c.cutoffs != 0)


def latest_on_hold(connection: Connection, project: int, most: int) -> tuple[int, Overlaps]:
    """Returns the latest annotations whose prelabels were on hold: how many, and their overlaps."""
    held = images.c.on_hold == sql.true(), images.c.predicted.is_not(None)
    select = sql.select(*_OVERLAPS).where(images.c.project_id == project, *held)
    rows = connection.execute(select.order_by(images.c.annotated_at.desc()).limit(most)).all()
    return len(rows), _overlaps(rows)


def latest_challenger(connection: Connection, project: int) -> int:
    """Returns the id of the last challenger that had annotations, or 0."""
    select = sql.select(sql.func.max(images.c.challenger)).where(images.c.project_id == project)
    return connection.scalar(select) or 0


def _overlaps(rows: Sequence[Sequence[bytes]]) -> Overlaps:
    blobs = zip(*rows, strict=True) if rows else ((), (), ())
    return Overlaps(*map(joined, blobs, (REGION, REGION, PAIR)))


def _on_page(table: sql.Table, project: int, page: int) -> tuple[sql.ColumnElement[bool], ...]:
    first = page * TASKS_PER_PAGE
    return table.c.project_id == project, table.c.task_id.between(first, first + TASKS_PER_PAGE - 1)
