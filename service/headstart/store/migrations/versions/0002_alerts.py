"""Alerts, the states that they announced, and their deliveries."""

import sqlalchemy as sql
from alembic import op
from sqlalchemy import Column

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("projects", Column("review_at", sql.Double))
    op.create_table(
        "watches",
        Column("project_id", sql.Integer, primary_key=True, autoincrement=False),
        Column("subject", sql.Text, primary_key=True),
        Column("state", sql.JSON, nullable=False),
    )
    op.create_table(
        "alerts",
        Column("alert_id", sql.Text, primary_key=True),
        Column("project_id", sql.Integer, nullable=False),
        Column("created_at", sql.Double, nullable=False),
        Column("body", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "deliveries",
        Column("alert_id", sql.Text, primary_key=True),
        Column("channel_key", sql.Text, primary_key=True),
        Column("project_id", sql.Integer, nullable=False),
        Column("channel", sql.Text, nullable=False),
        Column("state", sql.Text, nullable=False),
        Column("attempts", sql.Integer, nullable=False),
        Column("due_at", sql.Double, nullable=False),
        Column("error", sql.Text),
    )
