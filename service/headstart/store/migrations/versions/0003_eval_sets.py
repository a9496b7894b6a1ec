"""Eval sets: their tasks, files and scores."""

import sqlalchemy as sql
from alembic import op
from sqlalchemy import Column

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "eval_sets",
        Column("project_id", sql.Integer, primary_key=True, autoincrement=False),
        Column("number", sql.Integer, primary_key=True, autoincrement=False),
        Column("current", sql.Boolean, nullable=False),
        Column("info", sql.LargeBinary, nullable=False),
        Column("progress", sql.LargeBinary, nullable=False),
        Column("key", sql.Text, nullable=False),
        Column("fetched", sql.Boolean, nullable=False),
        Column("backend_error", sql.Text),
        Column("due_at", sql.Double, nullable=False),
        Column("contents", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "eval_tasks",
        Column("project_id", sql.Integer, primary_key=True, autoincrement=False),
        Column("number", sql.Integer, primary_key=True),
        Column("task_id", sql.BigInteger, primary_key=True),
        Column("in_training", sql.Boolean, nullable=False),
        Column("resolution", sql.LargeBinary),
    )
    op.create_table(
        "eval_files",
        Column("project_id", sql.Integer, primary_key=True, autoincrement=False),
        Column("sha256", sql.Text, primary_key=True),
        Column("content", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "eval_scores",
        Column("id", sql.BigInteger().with_variant(sql.Integer, "sqlite"), primary_key=True),
        Column("project_id", sql.Integer, nullable=False),
        Column("number", sql.Integer, nullable=False),
        Column("version", sql.Text, nullable=False),
        Column("source", sql.Text, nullable=False),
        Column("scored_at", sql.Double, nullable=False),
        Column("body", sql.LargeBinary, nullable=False),
    )
    op.create_index("eval_scores_set", "eval_scores", ["project_id", "number"])
