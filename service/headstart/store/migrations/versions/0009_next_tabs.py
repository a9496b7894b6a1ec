"""The tab of tasks to label next."""

import sqlalchemy as sql
from alembic import op
from sqlalchemy import Column

revision = "0009"
down_revision = "0008"


def _project() -> Column[int]:
    return Column("project_id", sql.Integer, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.create_table(
        "next_tabs",
        _project(),
        *(Column(name, sql.JSON) for name in ("options", "filled", "periods")),
        Column("requested", sql.Boolean),
        Column("progress", sql.JSON),
        Column("error", sql.Text),
        Column("due_at", sql.Double),
    )
    op.create_table(
        "next_ratings",
        _project(),
        Column("task_id", sql.BigInteger, primary_key=True, autoincrement=False),
        Column("confidence", sql.Double),
        Column("rated_at", sql.Double, nullable=False),
        Column("asked", sql.Boolean, nullable=False),
        sqlite_with_rowid=False,
    )
