"""Projects, the inbox, scored annotations and kept reports."""

from typing import Any

import sqlalchemy as sql
from alembic import op
from sqlalchemy import Column

revision = "0001"
down_revision = None


def key(name: str, type_: Any = sql.BigInteger) -> Column[Any]:
    return Column(name, type_, primary_key=True, autoincrement=False)


def required(name: str, type_: Any, default: str | None = None) -> Column[Any]:
    return Column(name, type_, nullable=False, server_default=default)


def upgrade() -> None:
    op.create_table(
        "projects",
        key("project_id", sql.Integer),
        required("title", sql.Text, ""),
        Column("identity", sql.Text),
        *(Column(name, sql.JSON) for name in ("controls", "people", "settings", "sweep")),
        required("sweep_at", sql.Double, "0"),
        Column("synced_at", sql.Double),
        Column("webhook_at", sql.Double),
        required("failures", sql.Integer, "0"),
        required("retry_at", sql.Double, "0"),
        Column("error", sql.Text),
        required("scored", sql.BigInteger, "0"),
    )
    op.create_table(
        "inbox",
        Column("id", sql.BigInteger().with_variant(sql.Integer, "sqlite"), primary_key=True),
        required("project_id", sql.Integer),
        Column("task_id", sql.BigInteger),
        Column("annotation_id", sql.BigInteger),
        Column("hint", sql.LargeBinary),
        required("live", sql.Boolean),
        required("received_at", sql.Double),
        required("attempts", sql.Integer, "0"),
        required("due_at", sql.Double, "0"),
        Column("error", sql.Text),
    )
    op.create_index("inbox_due", "inbox", ["project_id", "live", "due_at", "id"])
    op.create_index("inbox_task", "inbox", ["project_id", "task_id"])
    op.create_table(
        "tasks",
        key("project_id", sql.Integer),
        key("task_id"),
        required("updated_at", sql.Double),
        required("predictions", sql.Integer, "0"),
        sqlite_with_rowid=False,
    )
    for table, blobs in {
        "annotations": ["regions"],
        "scores": ["image", "notes", "outcomes", "predicted", "final", "pairs"],
    }.items():
        op.create_table(
            table,
            key("project_id", sql.Integer),
            key("task_id"),
            key("annotation_id"),
            *(required(name, sql.LargeBinary) for name in blobs),
        )
    op.create_index("annotations_id", "annotations", ["project_id", "annotation_id"])
    op.create_table(
        "pages",
        key("project_id", sql.Integer),
        key("page"),
        required("revision", sql.BigInteger),
        required("names", sql.LargeBinary),
    )
    op.create_table(
        "reports",
        key("report_id", sql.Text),
        required("project_id", sql.Integer),
        required("kept_at", sql.Double),
        required("body", sql.LargeBinary),
    )
    op.create_table("facts", key("name", sql.Text), required("value", sql.Text))
