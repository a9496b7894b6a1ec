"""Scores gain edits to text, and a project's controls the conditions under which they show.

The scores themselves are made anew from the stored regions, by `rescoring.py`.
"""

import sqlalchemy as sql
from alembic import op
from sqlalchemy import Column

revision = "0007"
down_revision = "0006"

_OLD_PAIR = 21  # bytes


def upgrade() -> None:
    op.add_column("scores", Column("edits", sql.LargeBinary))
    connection = op.get_bind()
    projects, trials, tasks = (
        sql.Table(name, sql.MetaData(), autoload_with=connection)
        for name in ("projects", "gateway_trials", "tasks")
    )
    named = sql.select(projects.c.project_id, projects.c.controls)
    for project, names in connection.execute(named).all():
        changed = {"controls": names and {"names": names}, "sweep": None, "sweep_at": 0}
        connection.execute(projects.update().filter_by(project_id=project).values(changed))

    # A pair gains a last byte, for edited text. Fetching the task again fills it in.
    measured = sql.select(trials).where(sql.func.length(trials.c.pairs) > 0)
    for row in connection.execute(measured).all():
        task = {"project_id": row.project_id, "task_id": row.task_id}
        starts = range(0, len(row.pairs), _OLD_PAIR)
        pairs = b"".join(row.pairs[start : start + _OLD_PAIR] + b"\0" for start in starts)
        trial = trials.update().filter_by(**task, annotation_id=row.annotation_id)
        connection.execute(trial.values(pairs=pairs))
        connection.execute(tasks.update().filter_by(**task).values(updated_at=-1))
