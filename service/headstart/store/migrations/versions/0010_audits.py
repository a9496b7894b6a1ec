"""Audits of open tasks, and the records of what was accepted."""

import sqlalchemy as sql
from alembic import op
from sqlalchemy import Column

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "audits",
        Column("project_id", sql.Integer, primary_key=True, autoincrement=False),
        Column("number", sql.Integer, primary_key=True, autoincrement=False),
        Column("job", sql.Text),
        Column("info", sql.LargeBinary, nullable=False),
        *(Column(name, sql.LargeBinary) for name in ("held", "plan", "record")),
    )
