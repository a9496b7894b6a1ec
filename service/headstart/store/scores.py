"""Each annotation's outcomes and overlaps, as packed records that load straight into arrays.

Outcomes are stored for the default thresholds. For any others they follow from the overlaps.
Tasks are grouped in pages by their ids, and a page's revision changes with any of its tasks, so
a reader keeps what it has loaded and reads only the pages that changed.
"""

import secrets
from collections.abc import Collection, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from headstart.analysis.scored import IMAGE, NOTE, Measured, Scored
from headstart.scoring.arrays import Table, owners, table
from headstart.scoring.edits import EDITS
from headstart.scoring.matching import OUTCOME, Outcome, grade, grade_edits
from headstart.scoring.names import Names
from headstart.scoring.overlaps import PAIR, REGION, Overlaps
from headstart.scoring.thresholds import Thresholds
from headstart.store.database import upsert
from headstart.store.tables import pages, scores

TASKS_PER_PAGE = 1024  # stored in `pages`: a change needs a migration

_COLUMNS = scores.c.keys()
_decode_names = msgspec.json.Decoder(dict[int, str]).decode
_SELECT_NAMES = sql.select(pages.c.names).where(
    pages.c.project_id == sql.bindparam("project"), pages.c.page == sql.bindparam("page")
)


def pack(project: int, measured: Measured) -> list[dict[str, Any]]:
    """Makes the rows for `replace`, beforehand, to keep its transaction short."""
    images, overlaps = measured.images, measured.overlaps
    tables = {
        "notes": measured.notes,
        "outcomes": grade(overlaps, Thresholds()),
        "edits": grade_edits(overlaps, measured.edits, Thresholds()),
    }
    columns = {name: _split(t, len(images)) for name, t in (tables | overlaps._asdict()).items()}
    return [
        {
            "project_id": project,
            "task_id": task,
            "annotation_id": annotation,
            "image": images[row : row + 1].tobytes(),
            **{name: blobs[row] for name, blobs in columns.items()},
        }
        for row, (task, annotation) in enumerate(images[["task", "annotation"]].tolist())
    ]


def replace(
    connection: Connection,
    project: int,
    tasks: Collection[int],
    rows: list[dict[str, Any]],
    names: Names,
) -> None:
    """Replaces all scores of the tasks with `rows`, and gives their pages a new revision."""
    connection.execute(
        sql.delete(scores).where(scores.c.project_id == project, scores.c.task_id.in_(tasks))
    )
    if rows:
        connection.execute(sql.insert(scores), [{c: row[c] for c in _COLUMNS} for row in rows])
    touched = {task // TASKS_PER_PAGE for task in tasks}
    known = _names(connection, project, touched)
    changed = [
        {
            "project_id": project,
            "page": page,
            "revision": secrets.randbits(63),  # a counter would repeat itself after a restore
            "names": msgspec.json.encode(known.get(page, {}) | names),
        }
        for page in touched
    ]
    upsert(connection, pages, changed, update=["revision", "names"])


def revisions(connection: Connection, project: int) -> dict[int, int]:
    select = sql.select(pages.c.page, pages.c.revision).where(pages.c.project_id == project)
    return dict(connection.execute(select.order_by("page")).all())


def on_page(project: int, page: int) -> sql.ColumnElement[bool]:
    first = page * TASKS_PER_PAGE
    within = scores.c.task_id.between(first, first + TASKS_PER_PAGE - 1)
    return sql.and_(scores.c.project_id == project, within)


def project_revisions(connection: Connection) -> dict[int, int]:
    """Returns a number for each project that changes with any of its pages."""
    combined = sql.func.sum(pages.c.revision % 2**40)  # of which millions fit in an integer
    select = sql.select(pages.c.project_id, combined).group_by(pages.c.project_id)
    return {project: int(revision) for project, revision in connection.execute(select)}


def load_page(connection: Connection, project: int, page: int, thresholds: Thresholds) -> Scored:
    stored = thresholds == Thresholds()
    wanted = ("image", "notes", "edits", "outcomes", *(() if stored else ("final", "pairs")))
    first = page * TASKS_PER_PAGE
    where = {"project": project, "page": page, "first": first, "last": first + TASKS_PER_PAGE - 1}
    rows = connection.execute(_select_page(wanted), where).all()
    names = Names(_decode_names(connection.scalar(_SELECT_NAMES, where) or b"{}"))
    image, notes, edited, graded, *rest = zip(*rows, strict=True) if rows else [()] * len(wanted)
    edits, outcomes = joined(edited, EDITS), joined(graded, OUTCOME)
    if not stored:
        overlaps = Overlaps(_predicted(outcomes), *map(joined, rest, (REGION, PAIR)))
        outcomes, edits = grade(overlaps, thresholds), grade_edits(overlaps, edits, thresholds)
    images = np.frombuffer(b"".join(image), IMAGE)
    return Scored.of(images, outcomes, joined(notes, NOTE), names, edits)


@cache  # building a statement takes as long as reading a hundred rows
def _select_page(columns: tuple[str, ...]) -> sql.Select[Any]:
    within = scores.c.task_id.between(sql.bindparam("first"), sql.bindparam("last"))
    return (
        sql.select(*(scores.c[name] for name in columns))
        .where(scores.c.project_id == sql.bindparam("project"), within)
        .order_by(scores.c.task_id, scores.c.annotation_id)
    )


def _predicted(outcomes: Table) -> Table:
    """Rebuilds the predicted regions, which are not stored: each has a row among the outcomes."""
    rows = outcomes.compress(outcomes["outcome"] != Outcome.MISSED)
    return table(REGION, len(rows), **{name: rows[name] for name in REGION.names or ()})


def _names(connection: Connection, project: int, ids: Collection[int]) -> dict[int, dict[int, str]]:
    select = sql.select(pages.c.page, pages.c.names)
    rows = connection.execute(select.where(pages.c.project_id == project, pages.c.page.in_(ids)))
    return {page: _decode_names(names) for page, names in rows}


def _split(records: Table, images: int) -> list[bytes]:
    data = records.tobytes()
    edges = np.searchsorted(records["image"], np.arange(images + 1)) * records.itemsize
    return [data[start:end] for start, end in pairwise(edges.tolist())]


def joined(blobs: Sequence[bytes], dtype: np.dtype[np.void]) -> Table:
    records = np.frombuffer(bytearray().join(blobs), dtype)
    if len(records):
        sizes = np.fromiter(map(len, blobs), np.int64, len(blobs))
        records["image"] = owners(sizes // dtype.itemsize)
    return records
